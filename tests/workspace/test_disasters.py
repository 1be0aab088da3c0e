"""A kill or a full disk loses nothing earlier, and leaves no half file under a final name."""

import signal
import subprocess
import sys

import pytest

import recsys
from recsys.core.files import UNFINISHED
from recsys.workspace import datasets, home, runs
from tests.logs import frame_of

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and a file size limit")

# Each work is run in a fork, which the kernel kills (or refuses more bytes, as a full disk does)
# when any one file grows past a limit. Rising limits strike at ever later points of the writing.
SCRIPT = """
import os, resource, signal, sys
from pathlib import Path
import recsys
from recsys.fm.api import train_fm
from recsys.workspace import datasets, runs

folder, mode = Path(sys.argv[1]), sys.argv[2]
log = recsys.demo_shop(600, seed=9)
imported, machine = recsys.import_log(folder / "log.csv"), train_fm(log)
made, [earlier] = recsys.submit(recsys.fit(log), log), runs.list_runs()
works = [
    lambda: datasets.add_dataset("new", recsys.Reading(), imported),
    lambda: runs.update_run(earlier, name="renamed"),
    lambda: runs.record_run(
        "fm", "new", datasets.list_datasets()[0], machine.settings, {}, files={"m": machine.save}
    ),
    lambda: machine.save(folder / "out" / "old.npz"),
    lambda: made.write(folder / "out" / "old.csv"),
    lambda: made.write(folder / "out" / "new.csv.gz"),
]
for at, work in enumerate(works):
    for limit in (0, 200, 1000) + (5000, 15_000) * (at != 1):
        if not os.fork():
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL if mode == "kill" else signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
            try:
                work()
            except recsys.RecsysError:
                os._exit(2)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.mark.parametrize("mode", ["kill", "full"])
def test_nothing_earlier_is_lost(tmp_path, mode):
    frame_of(recsys.demo_shop(600)).to_csv(tmp_path / "log.csv", index=False)
    old = recsys.import_log(frame_of(recsys.demo_shop(50)))
    dataset = datasets.open_dataset(datasets.add_dataset("old", recsys.Reading(), old))
    run = runs.record_run("recipe", "old", dataset.listing, recsys.load_recipe(), {"score": 0.5})
    (tmp_path / "out").mkdir()
    for name in ("old.npz", "old.csv"):
        (tmp_path / "out" / name).write_text("old")

    command = [sys.executable, "-W", "ignore", "-c", SCRIPT, tmp_path, mode]
    ends = subprocess.run(command, capture_output=True, text=True, check=True, timeout=600)
    assert ends.stdout.split() == [str(-signal.SIGXFSZ if mode == "kill" else 2)] * 28, ends.stderr

    assert runs.list_runs() == [run]
    assert [each.id for each in datasets.list_datasets()] == ["demo", dataset.id]
    assert len(datasets.open_dataset(dataset.id).log) == len(old.log)
    finished = {p.name: p.read_text() for p in (tmp_path / "out").glob("[!.]*")}
    assert finished == {"old.npz": "old", "old.csv": "old"}
    assert bool(list(home.home().rglob(f"{UNFINISHED}*"))) == (mode == "kill")
