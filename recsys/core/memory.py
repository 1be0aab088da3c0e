"""Refuse work that cannot fit in memory, and measure what work takes."""

import ctypes
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
lazy import pyarrow as pa

from recsys.core.errors import RecsysError

_PROCESS = Path("/proc/self")
_GROUP_FILES = frozendict(  # The limit, the use, and the prefix of the totals in memory.stat.
    cgroup=("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    cgroup2=("memory.max", "memory.current", ""),
)

reclaimers: list[Callable[[float], None]] = []
"""Each is asked to free so many bytes before work is refused."""


def format_bytes(size: float) -> str:
    """
    >>> format_bytes(1_500), format_bytes(2_340_000), format_bytes(8e9)
    ('2 kB', '2.3 MB', '8.0 GB')
    """
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def available_memory() -> int:
    """The least that the machine, the control groups and the process's own limits leave."""
    free = [int(psutil.virtual_memory().available)]
    if sys.platform == "linux":
        free += [*_free_in_groups(), *_free_under_limits()]
    return max(0, min(free))


def require_memory(size: float, work: str, advice: str) -> None:
    """Raise before `work` starts if its estimated `size` in bytes is more than is free."""
    if (lacking := size - available_memory()) <= 0:
        return
    for reclaim in reclaimers:
        reclaim(lacking)
    if size > (free := available_memory()):
        raise RecsysError(
            f"{work} needs about {format_bytes(size)} of memory, and "
            f"{format_bytes(free)} is free. {advice}"
        )


def release_memory() -> None:
    """Hand freed memory back to the system. The allocators would keep it for later."""
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _free_in_groups() -> Iterator[int]:
    """What each control group above this process leaves. Cached files give way, so are free."""
    for group, version in _groups():
        limit_file, use_file, prefix = _GROUP_FILES[version]
        with suppress(OSError, ValueError):  # A group without a limit has no file, or says "max".
            limit, use = (int((group / name).read_text()) for name in (limit_file, use_file))
            counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
            cached = (counts.get(f"{prefix}{age}_file", 0) for age in ("active", "inactive"))
            yield limit - use + sum(map(int, cached))


def _groups() -> Iterator[tuple[Path, str]]:
    """The folders of this process's memory groups and their ancestors, with their version."""
    with suppress(OSError):
        paths = {}
        for line in (_PROCESS / "cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                paths["cgroup" if controllers else "cgroup2"] = Path(path)
        for line in (_PROCESS / "mountinfo").read_text(errors="replace").splitlines():
            mount, _, kind = line.partition(" - ")
            (root, top), version = mount.split()[3:5], kind.split()[0]
            if version in paths and (version == "cgroup2" or "memory" in kind):
                # A container sees its own group mounted as the top.
                own = paths[version]
                inner = own.relative_to(root) if own.is_relative_to(root) else Path()
                yield from ((top / level, version) for level in (inner, *inner.parents))


def _free_under_limits() -> Iterator[int]:
    process = psutil.Process()
    used = process.memory_info()
    for kind, use in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
        if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
            yield limit - use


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
