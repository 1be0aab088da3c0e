"""However a command is cut short, it prints no traceback."""

import os
import signal
import subprocess
import sys

import pyarrow as pa
import pytest

from recsys.cli import recipes
from recsys.core.threads import thread_count

PROGRAM = [sys.executable, "-m", "recsys.cli"]


@pytest.mark.parametrize(("asked", "count"), [("", 7), ("0", 7), (" Auto", 7), ("3", 3)])
def test_threads_are_a_number_or_every_core(monkeypatch, asked, count):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 7)
    monkeypatch.setenv("RECSYS_THREADS", asked)
    assert thread_count() == count


@pytest.mark.parametrize("asked", ["many", "-1", "2.5", "100000"])
def test_any_other_thread_count_is_refused_at_the_start(cli, monkeypatch, asked):
    monkeypatch.setenv("RECSYS_THREADS", asked)
    assert f"RECSYS_THREADS is '{asked}'" in cli("inspect", "absent.csv", code=2).err


@pytest.mark.parametrize("error", [MemoryError, pa.ArrowMemoryError])
def test_running_out_of_memory_is_an_error_message(cli, monkeypatch, error):
    def exhaust(*_, **__):
        raise error

    monkeypatch.setattr(recipes, "load_recipe", exhaust)
    assert cli("recipe", code=2).err.startswith("Error: Out of memory.")


@pytest.mark.parametrize("word", ["recipe", "--help"])
def test_a_closed_pipe_ends_it_quietly(word, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([*PROGRAM, word], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (1, b"")


def test_ctrl_c_ends_it_quietly(tmp_path):
    os.mkfifo(mapping := tmp_path / "mapping.toml")
    running = subprocess.Popen(
        [*PROGRAM, "inspect", "log.csv", "--mapping", mapping],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with mapping.open("w"):  # This returns once the command is waiting to read.
        running.send_signal(signal.SIGINT)
        assert (running.communicate()[1], running.returncode) == (b"", 130)


def test_ctrl_c_while_the_commands_are_imported_ends_it_quietly():
    script = """import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(event, details):
    if event == "import" and details[0] == "typer":
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
import recsys.cli
recsys.cli.main()"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (ended.returncode, ended.stderr) == (130, b"")
