from itertools import product

import numpy as np
import pandas as pd
import pytest

from recsys.core.errors import RecsysError
from recsys.fm.api import train_fm
from recsys.fm.explanations.effects import (
    contributions,
    factors_table,
    interaction_strengths,
    weights_table,
)
from recsys.fm.explanations.items import ItemSpace
from recsys.fm.explanations.study import study_features
from recsys.fm.preparing.examples import prepare
from recsys.fm.settings import Features, FmSettings, Task, Training

BY_Y = FmSettings(task=Task(label="y"))


def scores_of(model, rows):
    chances = model.predict(pd.DataFrame(rows)).probability
    return np.log(chances / (1 - chances))


@pytest.fixture(
    scope="module", params=[("binned", 20), ("scaled", 3), ("smooth", 3), ("binned", 0)], ids=str
)
def space(request, shop):
    numbers, factors = request.param
    training = Training(factors=factors, epochs=5)
    return ItemSpace.of(
        train_fm(shop, FmSettings(features=Features(numbers=numbers), training=training)), shop
    )


def test_contributions_sum_to_the_prediction(space):
    row = space.context_of("user", "u7") | space.attributes_of("1003")
    row |= {"region": "Atlantis", "hour": None}
    parts = contributions(space.model, row)["contribution"].to_numpy()
    assert parts.sum() == pytest.approx(scores_of(space.model, [row])[0], abs=1e-5)


def test_top_items_equal_scoring_every_item_in_full(space):
    assert space.item_fields == ["item", "category1_name", "category2_name", "price"]
    context, ids = space.context_of("user", "u7") | {"hour": "03"}, space.ids.to_pylist()
    rows = pd.DataFrame([context | space.attributes_of(item) for item in ids], index=ids)
    expected = pd.Series(space.model.predict(rows).probability, ids)
    top = space.top_items(context, 15).to_pandas()
    np.testing.assert_allclose(top["probability"], expected.nlargest(15), rtol=1e-4)
    np.testing.assert_allclose(top["probability"], expected[top["item"]], rtol=1e-4)


def test_the_map_has_a_finite_place_for_each_item_asked_for(space):
    places = space.map(50, also=space.ids[-2:]).to_pandas()
    assert len(places) == 52
    assert np.isfinite(places[["x", "y"]]).all(axis=None)


def test_unknown_users_and_items_are_explained(space):
    with pytest.raises(RecsysError, match="No row has the user 'nobody'"):
        space.context_of("user", "nobody")
    with pytest.raises(RecsysError, match="no item 'nothing'"):
        space.nearest("nothing")


def test_nearest_items_and_the_map_group_items_that_behave_alike(interaction):
    space = ItemSpace.of(train_fm(interaction, BY_Y), interaction, item="b")
    labels = interaction.pivot_table("y", "a", "b")
    alike = {str(b) for b, agreement in labels.corr()[0].items() if agreement > 0}
    assert set(space.nearest("0", 14)["item"].to_pylist()) == alike - {"0"}
    x = space.map().to_pandas().set_index("item")["x"]
    assert set(x[x * x["0"] > 0].index) == alike


def test_the_heat_map_is_the_spread_of_each_pairs_own_term(interaction):
    model = train_fm(interaction, BY_Y)
    grid = [{"a": a, "b": b, "noise": 0} for a, b in product(range(30), repeat=2)]
    scores = scores_of(model, grid).reshape(30, 30)
    beyond_main_effects = scores - scores.mean(0) - scores.mean(1)[:, None] + scores.mean()
    strengths = interaction_strengths(model)
    assert strengths[0, 1] == strengths[1, 0] == pytest.approx(beyond_main_effects.std(), rel=0.03)
    assert strengths[0, 1] > 10 * strengths[:2, 2].max()


def test_the_heat_map_finds_the_demos_planted_pairs_and_blanks_nested_ones(shop_model):
    names = shop_model.encoder.names
    strengths = pd.DataFrame(interaction_strengths(shop_model), names, names)
    assert strengths["platform"].idxmax() == "price"
    assert strengths["age band"].idxmax().startswith("category")
    assert strengths["category1_name"]["category2_name"] == strengths["item"]["price"] == 0
    assert (strengths["hour"].drop("hour") > 0).all()


def test_the_strongest_weight_is_the_planted_one(interaction):
    chances = np.where(interaction["a"] == 7, 0.9, 0.2)
    model = train_fm(interaction.assign(y=np.random.default_rng(1).random(6000) < chances), BY_Y)
    strongest = weights_table(model).to_pylist()[0]
    assert (strongest["field"], strongest["value"]) == ("a", "7")
    usual = interaction.drop(columns="y")
    lift = scores_of(model, usual.assign(a=7)).mean() - scores_of(model, usual).mean()
    assert strongest["effect"] == pytest.approx(lift, rel=0.03)


def test_exported_factors_rebuild_a_prediction(interaction):
    model = train_fm(interaction, BY_Y)
    table = factors_table(model).to_pandas().set_index(["field", "value"])
    row = {"a": "3", "b": "4", "noise": "5"}
    a, b, c = table.loc[list(row.items())].filter(like="factor_").to_numpy()
    score = model.parameters.bias[0] + table.loc[list(row.items()), "weight"].sum()
    assert score + a @ b + a @ c + b @ c == pytest.approx(scores_of(model, [row])[0], abs=1e-4)


def test_the_feature_study_credits_the_groups_that_matter(interaction):
    examples = prepare(interaction, BY_Y.task)
    added = study_features(examples, method="add").to_pydict()
    left_out = study_features(examples, method="leave out").to_pydict()
    assert added["group"] == left_out["group"] == ["a", "b", "noise"]
    np.testing.assert_allclose(added["gain"], [0, 0.5, 0], atol=0.05)
    np.testing.assert_allclose(left_out["gain"], [0.5, 0.5, 0], atol=0.05)
    together = study_features(examples, method="leave out", groups={"both": ["a", "b"]})
    assert together["auc"].to_pylist() == [0.5]
