"""Refuse work that cannot fit in memory, and measure what work takes."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from recsys.errors import RecsysError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def format_bytes(size: float) -> str:
    """
    >>> format_bytes(1_500), format_bytes(2_340_000), format_bytes(8e9)
    ('2 kB', '2.3 MB', '8.0 GB')
    """
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def available_memory() -> int:
    free = int(psutil.virtual_memory().available)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    if limit.isdigit():
        return min(free, int(limit) - int(psutil.Process().memory_info().rss))
    return free


def require_memory(size: float, work: str, advice: str) -> None:
    """Raise before `work` starts if its estimated `size` in bytes is more than is free."""
    if size > (free := available_memory()):
        raise RecsysError(
            f"{work} needs about {format_bytes(size)} of memory, and "
            f"{format_bytes(max(free, 0))} is free. {advice}"
        )


@dataclass
class Cost:
    """Wall time, and the most that the process's resident memory grew meanwhile."""

    seconds: float = 0.0
    peak_bytes: int = 0


@contextmanager
def measured() -> Iterator[Cost]:
    """Yield a `Cost` that is complete when the block ends."""
    cost, process, finished = Cost(), psutil.Process(), threading.Event()
    before = process.memory_info().rss

    def watch() -> None:
        is_last = False
        while not is_last:
            is_last = finished.wait(0.005)
            cost.peak_bytes = max(cost.peak_bytes, process.memory_info().rss - before)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start = time.perf_counter()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - start
        finished.set()
        watcher.join()
