"""A source or rule that the package does not know needs one class and one line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recsys
from recsys.data.cells import matches
from recsys.experiments.tuning import recipe_space
from recsys.recommend.list_rules import LIST_RULES
from recsys.recommend.list_rules.base import ListRule
from recsys.sources import SOURCES
from recsys.sources.base import QuerySource
from recsys.sources.neighbours import NeighbourMatrix
from tests.logs import log_of


class OwnItems(QuerySource):
    reason = "This customer had it before"

    def learn(self, log, progress):
        counts = np.zeros((len(log.users) + 1, log.n_items))
        np.add.at(counts, (log.user, log.item), log.user >= 0)
        return {"counts": counts}

    def candidates(self, learned, queries):
        counts = learned["counts"][queries.user]
        return NeighbourMatrix.of(*counts.nonzero(), counts[counts > 0], len(counts))


class NoBrand(ListRule):
    brand: str

    def excluded(self, items):
        return matches(items.column("brand"), self.brand)


class Wild(QuerySource):
    def learn(self, log, progress):
        return {}

    def candidates(self, learned, queries):
        return NeighbourMatrix.of(np.array([0]), np.array([10**6]), np.ones(1), len(queries.user))


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(SOURCES, "own", f"{__name__}:OwnItems")
    monkeypatch.setitem(SOURCES, "wild", f"{__name__}:Wild")
    monkeypatch.setitem(LIST_RULES, "no-brand", f"{__name__}:NoBrand")


def events(*rows):
    return pd.DataFrame([row.split() for row in rows], columns=["session", "user", "item"])


def test_the_manuals_source_goes_through_files_reasons_and_tuning(example_source, cli, tmp_path):
    baskets = ["ab", "ab", "ab", "ac", "ac", "c", "ad"]
    log = log_of([(s, item, 0, 0) for s, items in enumerate(baskets) for item in items])
    (file := tmp_path / "mine.toml").write_text(f'[[sources]]\nkind = "{example_source}"')
    table = recsys.neighbours(log, file).query("item == 'a'")
    assert dict(zip(table.neighbour, table.weight, strict=True)) == pytest.approx(
        {"b": 3 / 6, "c": 2 / 7}
    )
    first = recsys.explain(recsys.fit(log, file), ["a"])[0]
    assert (first.item, str(first.origin)) == ("b", "Neighbour of a (jaccard)")
    assert "least_sessions = 2" in cli("recipe", "--recipe", file).out
    assert "sources.0.least_sessions" in recipe_space(log, recsys.load_recipe(file))
    tuned = recsys.tune_recipe(recsys.demo_shop(400), file, recsys.Tuning(most_trials=2))
    assert tuned.candidate.sources[0].kind == example_source


def test_users_and_item_columns_reach_a_saved_models_sources_and_rules(tmp_path):
    train = events("1 ann@x.org a", "1 ann@x.org b", "2 bo c", "2 bo c", "2 bo d", "3 cy e")
    products = pd.DataFrame({"item": list("abcde"), "brand": ["x", "y", "x", "x", "x"]})
    recipe = recsys.Recipe(
        sources=[{"kind": "own"}], list_rules=[{"kind": "no-brand", "brand": "y"}], fill=False
    )
    model = recsys.fit(recsys.read_log(train, products=products), recipe, hide_seen=True)
    model.save(path := tmp_path / "model.npz")
    later = events("7 bo e", "8 ann@x.org e", "9 al e")
    for each in (model, recsys.load_model(path)):
        assert each.recommend(later).to_dict() == {"7": ["c", "d"], "8": ["a"], "9": []}
        assert str(recsys.explain(each, later)[0].origin) == "This customer had it before (own)"
    assert b"ann@" not in path.read_bytes()


def test_a_source_cannot_lead_a_kernel_astray():
    log = log_of([(0, "a", 0, 0)])
    with pytest.raises(ValueError, match="Condition"):
        recsys.fit(log, recsys.Recipe(sources=[{"kind": "wild"}])).recommend(log)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"sources": [{"kind": "als"}]}, "one of: ease, .*session-knn"),
        ({"sources": [{"kind": "ease", "lambda": 1}]}, "no setting 'lambda'"),
        ({"sources": [{"kind": "ease"}] * 2}, "name of its own"),
        ({"sources": [{"kind": "ease"}], "rule": "votes"}, "Only matrices can vote"),
        ({"sources": recsys.load_recipe().matrices[:1]}, "give it a kind"),
        ({"list_rules": ["exclude"]}, "one of: exclude, only"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused(settings, cause):
    with pytest.raises(recsys.RecsysError, match=cause):
        recsys.Recipe(**settings)


def test_a_score_takes_the_product_table_that_a_rule_needs(cli, tmp_path):
    data = Path(__file__).parents[2] / "data"
    products = pd.read_csv(data / "synthetic_products.csv")
    products.rename(columns={"category1_name": "brand"}).to_csv(table := tmp_path / "items.csv")
    rule = {"kind": "no-brand", "brand": products.category1_name[0]}
    (file := tmp_path / "mine.toml").write_text(recsys.load_recipe(list_rules=[rule]).to_toml())
    log = data / "synthetic_events.csv"
    ruled = json.loads(cli("evaluate", log, "--products", table, "--recipe", file, "--json").out)
    assert ruled["score"] < recsys.evaluate(log).score
