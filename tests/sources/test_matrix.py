from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recsys
from recsys.core import memory
from recsys.core.errors import Cancelled, RecsysError
from recsys.data.types import EVENT_TYPES
from recsys.sources.controls import TypeWeights
from recsys.sources.covisit.matrix import build_matrix
from recsys.sources.covisit.settings import Matrix
from recsys.sources.covisit.tables import COUNTED, left_out, session_pairs
from tests.logs import log_of, random_rows, sessions_of
from tests.otto_shaped import otto_shaped

some_types = st.just(EVENT_TYPES) | st.sets(st.sampled_from(EVENT_TYPES), min_size=1).map(sorted)
counting = {
    "window": st.none() | st.integers(0, 20),
    "last_events": st.none() | st.integers(2, 12),
    "direction": st.sampled_from(["forward", "both"]),
    "max_gap": st.none() | st.integers(1, 4),
    "sources": some_types,
    "targets": some_types,
    "weight_by_type": st.booleans(),
    "once_per_session": st.booleans(),
}
weighing = {
    "backward_weight": st.sampled_from([1, 0.5, 0]),
    "gap_decay": st.sampled_from([0, 1, 1.5]),
    "length_decay": st.sampled_from([0, 0.5]),
    "time_half_life": st.none() | st.just(10),
    "age": st.sampled_from(["ignore", "rising", "decay"]),
    "age_half_life": st.just(15),
    "normalisation": st.sampled_from(["count", "probability", "cosine", "lift"]),
    "sharpness": st.sampled_from([None, None, 2, 0.5]),
}
type_weights = st.builds(TypeWeights, click=st.sampled_from([1, 2]), like=st.sampled_from([0, 2]))


def brute_force(rows, m, weights):
    """Every item's neighbours and weights, in the order of each pair's first occurrence."""
    sums, sessions = defaultdict(lambda: defaultdict(float)), sessions_of(rows)
    oldest, newest = min(row[2] for row in rows), max(row[2] for row in rows)
    for events in sessions.values():
        last, counted = events[-(m.last_events or len(events)) :], set()
        if m.ties == "first":
            events = last
        else:
            events = sorted((e for e in events if e[1] >= last[0][1]), key=lambda e: e[1:])
        times = sorted({time for _, time, _ in events})
        for a, a_time, a_type in events:
            gap = {time: abs(times.index(time) - times.index(a_time)) for time in times}
            window = [
                event
                for event in events
                if (m.window is None or abs(event[1] - a_time) <= m.window)
                and (event[1] >= a_time or (m.direction == "both" and m.backward_weight))
                and gap[event[1]] <= (m.max_gap or np.inf)
            ]
            for b, b_time, b_type in window:
                weight = getattr(weights, EVENT_TYPES[b_type]) if m.weight_by_type else 1
                allowed = EVENT_TYPES[a_type] in m.sources and EVENT_TYPES[b_type] in m.targets
                if (
                    a == b
                    or not allowed
                    or not weight
                    or (m.once_per_session and (a, b) in counted)
                ):
                    continue
                counted.add((a, b))
                weight *= m.backward_weight if b_time < a_time else 1
                weight /= max(1, gap[b_time]) ** m.gap_decay * (len(window) - 1) ** m.length_decay
                weight *= 0.5 ** (abs(b_time - a_time) / (m.time_half_life or np.inf))
                if m.age == "rising":
                    weight *= 1 + 3 * (a_time - oldest) / max(1, newest - oldest)
                if m.age == "decay":
                    weight *= 0.5 ** ((newest - a_time) / m.age_half_life)
                sums[a][b] += weight
    held = Counter(item for events in sessions.values() for item in {event[0] for event in events})
    for a, row in sums.items():
        total = sum(row.values())
        for b in row:
            both = held[a] * held[b]
            scales = {"probability": total, "cosine": both**0.5, "lift": both / len(sessions)}
            row[b] /= scales.get(m.normalisation, 1)
        if m.sharpness:
            total = sum(weight**m.sharpness for weight in row.values())
            row.update({b: weight**m.sharpness / total for b, weight in row.items()})
    return sums


def rows_by_id(log, built):
    ids = [int(id_) for id_ in log.item_ids.to_pylist()]
    return {
        id_: [(ids[b], float(weight)) for b, weight in zip(*built.row(code), strict=True)]
        for code, id_ in enumerate(ids)
    }


@settings(max_examples=300)
@given(random_rows, st.builds(Matrix, **counting, **weighing), type_weights, st.integers(1, 7))
def test_weights_equal_a_brute_force_sum(rows, matrix, weights, chunk_size):
    log, expected = log_of(rows), brute_force(rows, matrix, weights)
    for item, found in rows_by_id(log, build_matrix(log, matrix, weights, chunk_size)).items():
        assert dict(found) == pytest.approx(dict(expected[item]), rel=1e-4)
        assert [w for _, w in found] == sorted((w for _, w in found), reverse=True)


@settings(max_examples=200)
@given(
    random_rows,
    st.builds(
        Matrix, **counting, neighbours=st.integers(1, 4), ties=st.sampled_from(["first", "popular"])
    ),
    type_weights,
)
def test_top_k_and_ties_are_exact(rows, matrix, weights):
    log, expected = log_of(rows), brute_force(rows, matrix, weights)
    events = Counter(row[1] for row in rows)
    for item, found in rows_by_id(log, build_matrix(log, matrix, weights)).items():
        row = list(expected[item].items())
        if matrix.ties == "popular":
            row.sort(key=lambda pair: (-events[pair[0]], pair[0]))
        assert found == sorted(row, key=lambda pair: -pair[1])[: matrix.neighbours]


@settings(max_examples=300)
@given(random_rows, st.builds(Matrix, **counting, **weighing), type_weights, st.randoms())
def test_rows_on_demand_are_those_of_the_whole_matrix(rows, matrix, weights, random):
    log = log_of(rows)
    items = sorted(random.sample(range(log.n_items), random.randint(1, log.n_items)))
    whole, part = (build_matrix(log, matrix, weights, 3, items=i) for i in (None, np.array(items)))
    for item in range(log.n_items):
        np.testing.assert_equal(part.row(item), whole.row(item) if item in items else ([], []))


@given(random_rows, st.builds(Matrix, **counting), type_weights)
def test_a_sessions_verdicts_agree_with_the_kernel(rows, matrix, weights):
    log = log_of([(0, *row[1:]) for row in rows[:40]])
    pairs = session_pairs(log, 0, matrix, weights).to_pylist()
    explained = Counter()
    for pair in pairs:
        if pair["verdict"] == COUNTED:
            weight = getattr(weights, pair["to_type"]) if matrix.weight_by_type else 1
            explained[int(pair["from"]), int(pair["to"])] += weight
    built = rows_by_id(log, build_matrix(log, matrix, weights))
    assert explained == {(a, b): weight for a, row in built.items() for b, weight in row}


@pytest.mark.parametrize("threads", ["1", "2"])
@pytest.mark.parametrize("chunk_size", [1, 7, 30_000])
def test_classic_equals_the_notebook(golden, tmp_path, monkeypatch, chunk_size, threads):
    monkeypatch.setenv("RECSYS_THREADS", threads)
    train, test = (recsys.read_log(golden / "classic" / f"{n}.csv") for n in ("train", "test"))
    table = recsys.neighbours(train, "classic", chunk_size=chunk_size)
    expected = pd.read_csv(golden / "classic" / "neighbours.csv")
    pd.testing.assert_frame_equal(table.astype(int), expected)
    model = recsys.fit(train, "classic", chunk_size=chunk_size)
    recsys.submit(model, test).write(tmp_path / "submission.csv")
    written, notebook = tmp_path / "submission.csv", golden / "classic" / "submission.csv"
    assert written.read_text().splitlines() == notebook.read_text().splitlines()


def test_chunk_size_changes_the_steps_and_nothing_else(monkeypatch):
    log = otto_shaped(20_000, 500)
    matrix = Matrix(direction="both", gap_decay=1, age="rising", normalisation="probability")
    whole = build_matrix(log, matrix)
    monkeypatch.setenv("RECSYS_THREADS", "3")
    chunked = build_matrix(log, matrix, chunk_size=50)
    assert (whole.steps, chunked.steps > 10) == (1, True)
    assert whole.neighbour.tobytes() == chunked.neighbour.tobytes()
    assert whole.weight.tobytes() == chunked.weight.tobytes()


def test_left_out_counts_both_limits():
    log = log_of([(0, 9, 0, 0), (0, 1, 1, 0), (0, 2, 5, 0), (0, 3, 100, 0)])
    lost = left_out(log, Matrix(window=10, last_events=3))
    assert (lost.pairs_by_time, lost.events_by_last) == pytest.approx((2 / 3, 1 / 4))


def test_only_the_end_of_a_huge_session_pairs_up():
    size = 300_000
    log = log_of([(0, at % 50, at, 0) for at in range(size)])
    assert build_matrix(log, Matrix(neighbours=50)).weight.sum(dtype=float) == 100**2 * 50 * 49 / 2


def test_progress_can_cancel():
    def stop(step):
        if step.stage == "Counting pairs" and step.done == 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        build_matrix(otto_shaped(5000, 100), Matrix(), chunk_size=10, progress=stop)


def test_work_that_cannot_fit_is_refused_with_an_estimate(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 1000)
    with pytest.raises(RecsysError, match=r"needs about \d+ kB.*fewer neighbours"):
        build_matrix(otto_shaped(5000, 100), Matrix())


def test_a_long_logs_items_take_turns_with_the_same_result(monkeypatch):
    log, settings = otto_shaped(5000, 100), Matrix(window=600, max_gap=3, once_per_session=True)
    whole = build_matrix(log, settings)
    monkeypatch.setattr("recsys.sources.covisit.matrix._EVENTS_PER_INDEX", len(log) // 3 + 1)
    in_turns = build_matrix(log, settings)
    assert (whole.steps, in_turns.steps) == (1, 3)
    assert rows_by_id(log, in_turns) == rows_by_id(log, whole)
