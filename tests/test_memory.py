"""How much memory is free, and the budget that the caches share."""

import gc
import random
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pytest

from recsys.core import memo, memory
from recsys.core.errors import RecsysError
from recsys.core.memo import Memo, bytes_held, cache_budget

MB = 1_000_000
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's own accounts")


def cached_bytes():
    return sum(shelf.size for each in list(memo._memos) for shelf in each._shelves)


@pytest.fixture
def budget(monkeypatch):
    """budget("10") sets RECSYS_CACHE_MB, for caches that start empty."""
    monkeypatch.setattr(memo, "_memos", weakref.WeakSet())

    def set_to(text):
        monkeypatch.setenv("RECSYS_CACHE_MB", text)
        cache_budget.cache_clear()

    yield set_to
    cache_budget.cache_clear()


def block(size):
    return np.ones(size, np.int8)


def test_memos_share_one_budget_and_the_stalest_value_goes(budget):
    budget("10")
    one, other = Memo(), Memo()
    one.keep("a", block(4 * MB))
    other.keep("b", block(4 * MB))
    one.get("a", pytest.fail)
    other.keep("c", block(4 * MB))
    assert len(one.get("too large", lambda: block(11 * MB))) == 11 * MB
    kept = [one.find("a"), other.find("b"), other.find("c"), one.find("too large")]
    assert [value is not None for value in kept] == [True, False, True, False]


def test_no_number_of_look_ups_evicts_a_matrix(budget):
    budget("1")
    cache = Memo()
    matrix = cache.keep("matrix", block(960_000))
    for number in range(5000):
        assert cache.get(("code", number), number.__neg__) == -number
    assert cache.find("matrix") is matrix
    assert cached_bytes() <= MB


def test_what_is_alive_stays_within_the_budget(budget):
    budget("2")
    memos, draws, made = [Memo() for _ in range(5)], random.Random(0), []
    for _ in range(500):
        made.append(weakref.ref(value := block(int(10 ** draws.uniform(1, 6.4)))))
        draws.choice(memos).keep(draws.randrange(40), {"inside": [value]})
        del value
        assert sum(each().nbytes for each in made if each() is not None) <= cached_bytes() <= 2 * MB
    assert cached_bytes() > MB / 2
    memos.clear()
    assert cached_bytes() == 0


def test_values_are_weighed_whatever_holds_them(tmp_path):
    class Holder:
        def __init__(self, part):
            self.part = part

    for value in (pa.table({"x": block(MB)}), pd.DataFrame({"x": block(MB)}), "x" * MB, block(MB)):
        assert bytes_held(Holder((value, value))) == pytest.approx(MB, rel=0.01)
    assert bytes_held(np.broadcast_to(block(MB), (3, MB))) == MB
    np.save(tmp_path / "a.npy", block(MB))
    assert bytes_held(np.asarray(np.load(tmp_path / "a.npy", mmap_mode="r"))[5:]) == 0


def test_the_budget_follows_the_memory_unless_it_is_set(budget, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 900 * MB)
    budget("")
    assert cache_budget() == 300 * MB
    budget("2GB")
    with pytest.raises(RecsysError, match="whole megabytes"):
        cache_budget()


def test_caches_give_way_to_work_that_needs_their_memory(budget, monkeypatch):
    budget("10")
    monkeypatch.setattr(memory, "available_memory", lambda: 10 * MB - cached_bytes())
    cache = Memo()
    cache.keep("a", block(8 * MB))
    with pytest.raises(RecsysError, match="needs about"):
        memory.require_memory(50 * MB, "This", "")
    assert cache.find("a") is not None
    memory.require_memory(5 * MB, "This", "")
    assert cache.find("a") is None


@linux
def test_freed_memory_goes_back_to_the_system():
    blocks = [block(50_000) for _ in range(3000)]
    held = blocks[::100]  # These keep the allocator from simply shortening its heap.
    gc.collect()
    before = psutil.Process().memory_info().rss
    del blocks
    memory.release_memory()
    assert before - psutil.Process().memory_info().rss > 100 * MB > bytes_held(held)


V1 = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_", 2**63 - 4096
V2 = "memory.max", "memory.current", "", "max"


@linux
@pytest.mark.parametrize(
    ("own", "root", "kind", "names"),
    [
        ("0::/a/b", "/", "cgroup2 cgroup2 rw", V2),
        ("5:cpu:/x\n4:memory:/a/b\n0::/", "/", "cgroup cgroup rw,memory", V1),
        ("4:hugetlb,memory:/docker/1/a/b", "/docker/1", "cgroup cgroup rw,hugetlb,memory", V1),
    ],
)
@pytest.mark.parametrize("tightest", ["", "a", "a/b"])
def test_the_tightest_group_decides(own, root, kind, names, tightest, tmp_path, monkeypatch):
    limit, use, prefix, unlimited = names
    (tmp_path / "cgroup").write_text(f"{own}\n")
    (tmp_path / "mountinfo").write_text(
        f"1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 0:2 {root} {tmp_path}/top rw shared:9 - {kind}\n"
    )
    for level, loose in (("", unlimited), ("a", 5000), ("a/b", unlimited)):
        (group := tmp_path / "top" / level).mkdir()
        (group / limit).write_text(f"{1000 if level == tightest else loose}\n")
        (group / use).write_text("900\n")
        counts = {"active_file": 200, "inactive_file": 30, "shmem": 400}
        (group / "memory.stat").write_text("".join(f"{prefix}{k} {n}\n" for k, n in counts.items()))
    monkeypatch.setattr(memory, "_PROCESS", tmp_path)
    assert memory.available_memory() == 1000 - 900 + 230


LIMITED = """
import resource, sys
from recsys.core.memory import available_memory
resource.setrlimit(getattr(resource, sys.argv[1]), (500_000_000, 500_000_000))
free = available_memory()
len(bytes(free - 20_000_000))
try:
    bytes(free + 20_000_000)
except MemoryError:
    print("no more")
"""


@linux
@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_what_is_free_under_a_process_limit_can_be_had_and_no_more(limit):
    assert subprocess.check_output([sys.executable, "-c", LIMITED, limit]) == b"no more\n"
