"""Ctrl-C as a request to stop, so that long work can keep what it has."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from recsys.core.errors import Cancelled
from recsys.core.progress import Progress, Step

INTERRUPTED = 128 + signal.SIGINT
"""The exit code of a command that Ctrl-C cut short."""


@contextmanager
def stoppable(progress: Progress) -> Iterator[Progress]:
    """A callback that raises `Cancelled` after the first Ctrl-C. The second acts as usual."""
    is_asked = threading.Event()

    def ask(*_: object) -> None:
        is_asked.set()
        signal.signal(signal.SIGINT, usual)

    def report(step: Step) -> None:
        if is_asked.is_set():
            raise Cancelled
        progress(step)

    usual = signal.signal(signal.SIGINT, ask)
    try:
        yield report
    finally:
        signal.signal(signal.SIGINT, usual)
