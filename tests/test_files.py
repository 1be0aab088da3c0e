"""Replacing a file changes its content and nothing else."""

import os
import stat
import sys

import pytest

from recsys.core.errors import RecsysError
from recsys.core.files import atomic

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and links")


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444, 0o666])
def test_a_replaced_file_keeps_its_mode_and_its_draft_is_private(mode, tmp_path):
    (target := tmp_path / "a").write_text("old")
    target.chmod(mode)
    with atomic(target) as draft:
        draft.write_text("new")
        assert mode_of(draft) == 0o600
    assert (target.read_text(), mode_of(target)) == ("new", mode)


def test_a_new_file_has_the_usual_mode_and_may_have_the_longest_name(tmp_path):
    (tmp_path / "usual").touch()
    with atomic(target := tmp_path / ("a" * 255)) as draft:
        draft.write_text("new")
    assert mode_of(target) == mode_of(tmp_path / "usual")


@pytest.mark.parametrize("is_dangling", [False, True])
def test_a_link_is_written_through(is_dangling, tmp_path):
    real, link = tmp_path / "elsewhere" / "real", tmp_path / "link"
    real.parent.mkdir()
    if not is_dangling:
        real.write_text("old")
    link.symlink_to("elsewhere/real")
    with atomic(link) as draft:
        draft.write_text("new")
        assert draft.parent == real.parent  # A rename cannot cross file systems.
    assert (link.is_symlink(), real.read_text()) == (True, "new")


def test_a_link_to_itself_is_refused(tmp_path):
    (tmp_path / "a").symlink_to("a")
    with pytest.raises(RecsysError, match="Cannot write"), atomic(tmp_path / "a"):
        pass


def test_a_pipe_is_written_to_and_stays(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with atomic(pipe) as draft:
        draft.write_text("new")
    assert (os.read(reader, 9), pipe.is_fifo()) == (b"new", True)
    os.close(reader)


def test_a_folder_is_synced_whole_before_its_rename_and_its_parent_after(tmp_path, monkeypatch):
    target, synced = tmp_path / "a", {}

    def note(file):
        descriptor = file if isinstance(file, int) else file.fileno()
        synced[os.fstat(descriptor).st_ino] = target.exists()

    monkeypatch.setattr(os, "fsync", note)
    with atomic(target) as draft:
        (draft / "log").mkdir(parents=True)
        (draft / "log" / "item.npy").touch()
    inner = {path.stat().st_ino: False for path in [target, *target.rglob("*")]}
    assert synced == inner | {tmp_path.stat().st_ino: True}
