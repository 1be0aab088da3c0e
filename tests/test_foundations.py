import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys.core.errors import RecsysError
from recsys.core.files import StoredFormat, atomic
from recsys.core.ranking import select_top
from recsys.core.settings import format_duration, parse_duration
from recsys.data.synthetic import demo_shop
from tests.otto_shaped import otto_shaped


@given(st.sets(st.integers(0, 2**62), max_size=300), st.integers(1, 60), st.randoms())
def test_select_top_equals_a_sort(keys, wanted, random):
    shuffled = random.sample(list(keys), len(keys))
    best = np.empty(wanted, np.int64)
    found = select_top(np.array(shuffled, np.int64), len(keys), best)
    assert best[:found].tolist() == sorted(keys, reverse=True)[:wanted]


@pytest.mark.parametrize("wanted", [0, 1, 16, 20, 100, 500])
@pytest.mark.parametrize("count", [0, 15, 65, 1000, 50_001])
def test_select_top_in_any_order_touches_nothing_beyond_its_arrays(count, wanted):
    random = np.random.default_rng(count)
    keys = random.choice(2**62, count, replace=False)
    # In the third order, the best keys all fall into one group.
    for order in (np.sort(keys), keys, np.sort(keys)[np.argsort(np.arange(count) % 32).argsort()]):
        given, best = np.append(order, [2**63 - 1] * 16), np.full(wanted + 16, -1)
        found = select_top(given, count, best[:wanted])
        assert best.tolist() == sorted(keys, reverse=True)[:wanted] + [-1] * (len(best) - found)


@given(st.integers(0, 10**11))
def test_durations_survive_their_spelling(milliseconds):
    assert parse_duration(format_duration(milliseconds / 1000)) == milliseconds / 1000


@settings(max_examples=300)
@given(st.text() | st.from_regex(r"[0-9.e-]{1,20} ?[a-z]{0,3}", fullmatch=True))
def test_any_text_is_a_duration_or_a_value_error(text):
    with contextlib.suppress(ValueError):
        assert parse_duration(text) >= 0


def test_a_failed_write_keeps_the_old_file(tmp_path):
    def write_half():
        with atomic(tmp_path / "a") as draft:
            draft.write_text("half")
            raise OSError(28, "full")

    (tmp_path / "a").write_text("old")
    with pytest.raises(RecsysError, match="No space left"):
        write_half()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


def test_files_of_another_kind_or_a_newer_format_are_named(tmp_path):
    StoredFormat("run", 3).write(tmp_path / "a.json", {})
    with pytest.raises(RecsysError, match="newer release"):
        StoredFormat("run", 2).read(tmp_path / "a.json")
    StoredFormat("hits", 2).save(tmp_path / "a.npz", {}, {})
    with pytest.raises(RecsysError, match="not a saved model"):
        StoredFormat("model", 2).load(tmp_path / "a.npz")


@pytest.mark.parametrize("version", [2, 3, 4])
def test_a_file_passes_through_the_migrations_from_its_own_version_on(version, tmp_path):
    def step(start):
        def migrate(header, arrays):
            header["steps"].append(start)
            arrays["a"] = arrays["a"] + 1

        return migrate

    StoredFormat("model", version).save(tmp_path / "a", {"steps": []}, {"a": np.array([version])})
    today = StoredFormat("model", 4, {start: step(start) for start in (3, 1, 2)})
    header, arrays = today.load(tmp_path / "a")
    assert (header, arrays["a"].tolist()) == ({"steps": list(range(version, 4))}, [4])


def test_a_pickle_inside_a_file_is_never_loaded(tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(tmp_path / "a.npz", header=np.array([Payload()], object))
    with pytest.raises(RecsysError, match="not a saved model"):
        StoredFormat("model", 2).load(tmp_path / "a.npz")
    assert not (tmp_path / "ran").exists()


def test_synthetic_logs_are_seeded_sorted_and_shaped():
    log = otto_shaped(300_000, 20_000, seed=1)
    assert (round(log.lengths.mean()), np.median(log.lengths), log.lengths.max()) == (17, 6, 500)
    assert log.type_counts / len(log) == pytest.approx([0.9, 0.08, 0.02, 0], abs=0.005)
    shop = demo_shop(500)
    assert shop.type_counts.all()
    assert np.array_equal(shop.item, demo_shop(500).item)
    assert not np.array_equal(shop.item[:50], demo_shop(500, seed=1).item[:50])
    for each in (log, shop):
        assert (np.delete(np.diff(each.time), each.offsets[1:-1] - 1) >= 0).all()
