import json
import random
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import ndcg_score

import recsys
from recsys import RecsysError, score_submission
from tests.logs import log_of

WEIGHTS = {"clicks": 0.1, "carts": 0.3, "orders": 0.6}


@pytest.fixture
def score(tmp_path):
    def run(rows, labels):
        (tmp_path / "s.csv").write_text("\n".join(["session_type,labels", *rows]))
        lines = (json.dumps({"session": s, "labels": truth}) for s, truth in labels.items())
        (tmp_path / "l.jsonl").write_text("\n".join(lines))
        return score_submission(tmp_path / "s.csv", tmp_path / "l.jsonl").summary

    return run


def test_metrics_equal_a_plain_count(score):
    draw = random.Random(0)
    lists = {
        (s, t): draw.sample(range(40), draw.randint(0, 25)) for s in range(60) for t in WEIGHTS
    }
    truth = {
        (s, t): draw.sample(range(40), 1 if t == "clicks" else draw.choice([0, 2, 30]))
        for s, t in lists
    }
    labels = {
        s: {t: truth[s, t] for t in WEIGHTS} | {"clicks": truth[s, "clicks"][0]} for s in range(60)
    }
    found = score([f"{s}_{t},{' '.join(map(str, ids))}" for (s, t), ids in lists.items()], labels)

    totals = dict.fromkeys(("score", "mrr", "ndcg"), 0)
    for target, weight in WEIGHTS.items():
        pairs = [(lists[s, target][:20], truth[s, target]) for s in range(60) if truth[s, target]]
        recall = sum(len({*a} & {*b}) for a, b in pairs) / sum(min(20, len(b)) for _, b in pairs)
        assert found[target] == pytest.approx(recall)
        totals["score"] += weight * recall
        firsts = [next((1 / r for r, i in enumerate(a, 1) if i in b), 0) for a, b in pairs]
        totals["mrr"] += weight * np.mean(firsts)
        orders = [[*a, *range(100, 120), *({*b} - {*a})] for a, b in pairs]
        gains = [
            ndcg_score([[i in b for i in order]], [-np.arange(len(order))], k=20)
            for order, (_, b) in zip(orders, pairs, strict=True)
        ]
        totals["ndcg"] += weight * np.mean(gains)
    assert {name: found[name] for name in totals} == pytest.approx(totals)


def test_absent_types_renormalise_and_absent_sessions_miss(score):
    found = score(["1_clicks,0 5", "1_orders,0"], {1: {"clicks": 0}, 2: {"clicks": 4}})
    assert (found["score"], found["orders"], found["missing_sessions"]) == (0.5, None, 1)
    assert "no carts or orders labels" in found["notes"][0]


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (["9_clicks,1"], {1: {"clicks": 1}}, "shares no session"),
        (["1_views,1"], {1: {"clicks": 1}}, "not like 42_clicks"),
        (["1_clicks,1", "1_clicks,2"], {1: {"clicks": 1}}, "more than one row"),
        (["1_clicks,1"], {1: {"views": 1}}, "Line 1 of l.jsonl"),
        (["1_clicks,1"], {}, "holds no labels"),
        (["1_clicks,1"], {1: {"clicks": " "}}, "empty id"),
        (["1_clicks,1", "1.0_CLICKS,2"], {1: {"clicks": 1}}, "more than one row"),
        (["1_clicks,1"], {1: {"orders": [1]}}, "rows are for clicks, .* labels for orders"),
        (["1_clicks,1", "1_orders,[]"], {1: {"orders": [1]}}, "Every labelled row .* is empty"),
        (["1_clicks,sku-1 sku-2"], {1: {"clicks": 1}}, "ids such as 'sku-1', .* such as '1'"),
        (["1_clicks,1:0.9 2:0.4"], {1: {"clicks": 1}}, "shares no item"),
        (["1_clicks,007"], {1: {"clicks": 7}}, "shares no item"),
        (["1_clicks,1,2"], {1: {"clicks": 1}}, "quotes around"),
        (["1_clicks,[1, 2]", "2_clicks,[1, 2]"], {1: {"clicks": 1}}, "quotes around"),
        (
            ["1_clicks,1 2", "2_clicks,1|2"],
            {1: {"clicks": 1}, 2: {"clicks": 2}},
            "more than one way",
        ),
        (
            [f"{s}_clicks,{s + 1000}" for s in range(60)],
            {s: {"clicks": s} for s in range(60)},
            "shares no item",
        ),
    ],
)
def test_faults_are_named(score, rows, labels, message):
    with pytest.raises(RecsysError, match=message):
        score(rows, labels)


@pytest.mark.parametrize(
    "write",
    [
        lambda ids: ",".join(map(str, ids)),
        lambda ids: "; ".join(map(str, ids)),
        lambda ids: "|".join(map(str, ids)),
        lambda ids: " ".join(f"{id_}.0" for id_ in ids),
        lambda ids: " ".join(f'"{id_}"' for id_ in ids),
        lambda ids: str(ids),
        lambda ids: str(tuple(ids)),
        lambda ids: str(np.array(ids)),
        lambda ids: str(list(np.array(ids, float))),
        lambda ids: str([str(id_) for id_ in ids]),
        lambda ids: json.dumps([str(id_) for id_ in ids], separators=",:"),
    ],
)
def test_lists_in_another_shape_score_the_same(score, write):
    draw = random.Random(1)
    lists = {s: draw.sample(range(120), draw.randint(0, 25)) for s in range(40)}
    labels = {s: {"orders": draw.sample(range(120), 9)} for s in lists}
    plain = score([f"{s}_orders,{' '.join(map(str, ids))}" for s, ids in lists.items()], labels)
    cells = {s: write(ids).replace('"', '""') for s, ids in lists.items()}
    assert score([f'{s}_orders,"{cell}"' for s, cell in cells.items()], labels) == plain
    assert plain["score"] > 0


def test_ids_have_one_spelling_in_both_files(score):
    assert score(["1.0_clicks,5 7"], {1: {"clicks": 7.0}})["mrr"] == 0.5
    assert score(["1_clicks,5 7"], {1.0: {"clicks": "7.00"}})["mrr"] == 0.5


def test_names_with_spaces_are_read_from_a_bracketed_list(score):
    rows = ["""1_clicks,"['RED MUG', 'CUP (BLUE)']\""""]
    assert score(rows, {1: {"clicks": "CUP (BLUE)"}})["mrr"] == 0.5


def test_our_own_submission_is_read_back_whatever_its_ids(tmp_path):
    items = ["=SUM(A1)", "-x", "@a", "+1", "-5", "a,b", "a", "[b]", "b", "it's", '"q"', "x|y"]
    sessions = [f"={at}" for at in range(len(items))]
    log = log_of([(session, item, 0, 0) for session, item in zip(sessions, items, strict=True)])
    recsys.submit(recsys.fit(log, "history"), log).write(tmp_path / "s.csv")
    truth = zip(sessions, items, strict=True)
    lines = (json.dumps({"session": s, "labels": {"clicks": item}}) for s, item in truth)
    (tmp_path / "l.jsonl").write_text("\n".join(lines))
    assert score_submission(tmp_path / "s.csv", tmp_path / "l.jsonl").summary[
        "mrr"
    ] == pytest.approx(1)


def test_a_few_honest_misses_score_zero(score):
    assert score(["1_clicks,5 6"], {1: {"clicks": 70}})["score"] == 0


def test_absent_rows_are_counted(cli):
    exports = Path(__file__).parents[1] / "exports"
    files = exports / "partial_submission.csv", exports / "partial_submission_labels.jsonl"
    found = json.loads(cli("score", files[0], "--labels", files[1], "--json").out)
    assert (found["score"], found["labelled_rows"], found["missing_rows"]) == (0.1, 6, 4)
    assert "4 of 6 labelled rows are absent (carts and orders)" in found["notes"][0]
