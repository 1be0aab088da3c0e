import json
import random

import numpy as np
import pytest
from sklearn.metrics import ndcg_score

from recsys import RecsysError, score_submission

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
    ],
)
def test_faults_are_named(score, rows, labels, message):
    with pytest.raises(RecsysError, match=message):
        score(rows, labels)
