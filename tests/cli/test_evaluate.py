import json
from pathlib import Path

import pytest

import recsys
from recsys import Goal
from recsys.experiments.baselines import BASELINE_TITLES

LOG = Path(__file__).parents[2] / "data" / "synthetic_events.csv"


def test_json_gives_the_goals_figure_with_its_basis_slices_and_folds(cli):
    flags = ["-k", 5, "--metric", "ndcg", "--target", "carts", "--unseen-only"]
    found = json.loads(cli("evaluate", LOG, *flags, "--by=country", "--folds=2", "--json").out)
    wanted = recsys.evaluate(LOG, goal=Goal(k=5, metric="ndcg", target="carts", unseen_only=True))
    assert found["score"] == found["ndcg"] == found["folds"][1]["score"] == wanted.score
    assert (found["split_date"], found["labels"]) == (wanted.split_date, wanted.labels["carts"])
    assert sum(row["labels"] for row in found["slices"]["country"]) == found["labels"]
    scores = {name: each["score"] for name, each in found["baselines"].items()}
    assert scores[found["strongest_baseline"]] == max(scores.values())
    printed = cli("evaluate", LOG, *flags, "--by=country").out
    assert printed.startswith(found["verdict"])
    assert (printed.count("yours is\n"), printed.count("verdict")) == (2, 0)
    title = BASELINE_TITLES[found["strongest_baseline"]]
    assert printed.partition("By country")[2].count(title) == len(found["slices"]["country"])


def test_a_split_comes_back_as_outside_lists(cli, tmp_path):
    folder, lists = tmp_path / "split", tmp_path / "lists.parquet"
    written = json.loads(cli("split", LOG, "-o", folder, "--held-out=0.3", "--json").out)
    cli("recommend", folder / "train.parquet", "--test", folder / "test.parquet", "-o", lists)
    found = json.loads(cli("evaluate", LOG, "--held-out=0.3", "--outside", lists, "--json").out)
    own = json.loads(cli("evaluate", LOG, "--held-out=0.3", "--json").out)
    for name in ("score", "mrr", "ndcg", "interval", "baselines", "labels", "split_date"):
        assert found[name] == own[name]
    assert (found["comparison"]["gain"]["value"], found["missing_sessions"]) == (0, 0)
    scored = json.loads(cli("score", lists, "--labels", folder / "labels.jsonl", "--json").out)
    assert (scored["score"], scored["labels"]) == (pytest.approx(own["score"]), written["labels"])
    assert "which this command reads" in (
        cli("split", folder / "train.parquet", "-o", folder, code=2).err
    )


def test_lists_that_are_fitted_for_a_goal_score_as_evaluate_says(cli, tmp_path):
    folder, lists, aims = (
        tmp_path / "split",
        tmp_path / "lists.csv",
        ["--metric=mrr", "--unseen-only"],
    )
    cli("split", LOG, "-o", folder)
    files = folder / "train.parquet", "--test", folder / "test.parquet"
    cli("recommend", *files, *aims, "--fit-k=3", "-o", lists)
    found = json.loads(cli("evaluate", LOG, *aims, "-k", 3, "--outside", lists, "--json").out)
    assert (found["comparison"]["score"], found["seen_items"]) == (found["score"], 0)
    refused = cli("recommend", *files, *aims, "--recipe=classic", "-o", lists, code=2)
    assert "--metric would do nothing" in refused.err


def test_users_are_scored_beside_popular_and_their_own_most_frequent(cli):
    found = json.loads(cli("evaluate", "dataset:demo", "--for", "users", "--json").out)
    split = recsys.hold_out(recsys.demo_shop(), goal=Goal(lists_for="users"))
    lists, labels = recsys.fit(split.train).recommend_for_users().to_dict(), split.labels
    ids = labels.query_ids.take(labels.query), labels.item_ids.take(labels.item)
    pairs = zip(*(each.to_pylist() for each in ids), strict=True)
    assert found["score"] == pytest.approx(sum(i in lists[u] for u, i in pairs) / len(labels))
    scores = {name: each["score"] for name, each in found["baselines"].items()}
    assert scores.keys() == {"popular", "recent", "own-most-frequent"}
    assert scores["own-most-frequent"] > 2 * scores["popular"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "mood"], "There is no slice 'mood'"),
        (["--folds", "0"], "give 1 to 20"),
        (["--folds", "2", "--outside", "lists.csv"], "--folds would do nothing"),
        (["--split-date", "2026-10-20", "--held-out", "0.1"], "--held-out would do nothing"),
        (["--split-date", "soon"], "Cannot use split_date"),
        (["--for", "users", "--target", "clicks"], "scored on their next order"),
        (["--metric", "auc"], "Cannot use metric"),
        (["--metric", "value"], "needs a log with prices"),
        (["--outside", "absent.json"], "absent.json"),
    ],
)
def test_a_bad_option_exits_with_its_cause(cli, flags, message):
    assert message in cli("evaluate", LOG, *flags, code=2).err
