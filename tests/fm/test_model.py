import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from recsys.core.errors import RecsysError
from recsys.fm.api import train_fm, train_on
from recsys.fm.loading import load_fm
from recsys.fm.model import FORMAT
from recsys.fm.preparing.examples import prepare
from recsys.fm.settings import Features, FmSettings, Task, Training, tutorial_training

BY_Y = FmSettings(task=Task(label="y"))


def saved(model, path):
    model.save(path)
    return path.read_bytes()


@pytest.mark.parametrize("optimiser", ["adagrad", "sgd"])
def test_a_pure_interaction_is_found_where_a_linear_model_finds_nothing(interaction, optimiser):
    model = train_fm(interaction[:5000], BY_Y.replace(training=Training(optimiser=optimiser)))
    later = interaction[5000:]
    assert roc_auc_score(later["y"], model.predict(later).probability) >= 0.99
    linear = train_fm(
        interaction[:5000], BY_Y.replace(training=Training(factors=0, optimiser="adagrad"))
    )
    linear_auc = roc_auc_score(later["y"], linear.predict(later).probability)
    assert linear_auc == pytest.approx(0.5, abs=0.05)
    assert model.report.linear == linear.report.model


@pytest.mark.parametrize("numbers", ["smooth", "binned", "scaled"])
def test_an_interaction_of_numbers_is_found(numbers):
    table = pd.DataFrame(np.random.default_rng(0).normal(500, 99, (4000, 3)), columns=[*"abc"])
    table["y"] = (table["a"] > 500) == (table["b"] > 500)
    assert (
        train_fm(table, BY_Y.replace(features=Features(numbers=numbers))).report.model.auc >= 0.95
    )


def test_shuffled_labels_teach_nothing(interaction):
    labels = np.random.default_rng(0).permutation(interaction["y"])
    report = train_fm(interaction.assign(y=labels), BY_Y).report
    assert report.model.auc == pytest.approx(0.5, abs=0.07)
    assert "than always guessing" in report.warnings[0]


@pytest.mark.parametrize(
    ("share", "words"), [(0.9, []), (0.999, ["hardly better"]), (1.001, ["worse"]), (3, ["worse"])]
)
def test_a_loss_above_the_base_rates_is_called_worse(shop_model, share, words):
    report = shop_model.report
    quality = report.model.model_copy(update={"log_loss": share * report.base_rate.log_loss})
    warnings = " ".join(report.model_copy(update={"model": quality}).warnings)
    assert [each for each in ("hardly better", "worse") if each in warnings] == words


def test_the_demo_shop_has_interactions_to_find(shop_model):
    report = shop_model.report
    assert report.gains["linear"].low > 0.02
    assert report.model.log_loss < report.base_rate.log_loss


def test_the_tutorials_preset_runs_its_ten_epochs(shop):
    report = train_fm(shop, FmSettings(training=tutorial_training())).report
    assert [point["epoch"] for point in report.curve] == list(range(1, 11))


def test_online_shoppers_with_default_settings(shared):
    table = pd.read_csv(shared / "data" / "online_shoppers.csv", sep=";")
    held_out = table[4::5]
    model = train_fm(table.drop(held_out.index), FmSettings(task=Task(label="Revenue")))
    chances = model.predict(held_out).probability
    assert roc_auc_score(held_out["Revenue"], chances) >= 0.925
    assert log_loss(held_out["Revenue"], chances) <= 0.232


def test_unseen_and_missing_values_score_and_are_counted(interaction):
    rows = pd.DataFrame({"b": ["1", "2", "3"], "a": ["1", "new", None], "noise": "1", "more": "x"})
    prediction = train_fm(interaction, BY_Y).predict(rows)
    assert prediction.gaps["a"] == {"unseen": 1, "missing": 1}
    assert abs(prediction.probability[0] - 0.5) > 0.45
    np.testing.assert_allclose(prediction.probability[1:], 0.5, atol=0.25)


def test_a_table_without_one_of_the_models_columns_is_explained(interaction):
    with pytest.raises(RecsysError, match="no column 'b'"):
        train_fm(interaction, BY_Y).predict(interaction.drop(columns="b"))


@pytest.mark.parametrize("numbers", ["smooth", "binned", "scaled"])
def test_a_loaded_model_predicts_and_saves_the_same(shop, numbers, tmp_path):
    model = train_fm(
        shop, FmSettings(features=Features(numbers=numbers), training=Training(epochs=2))
    )
    content = saved(model, tmp_path / "first")
    loaded = load_fm(tmp_path / "first")
    assert np.array_equal(loaded.predict(shop).probability, model.predict(shop).probability)
    assert saved(loaded, tmp_path / "second") == content


def test_the_settings_of_a_continued_model_reproduce_its_bytes(shop, tmp_path, monkeypatch):
    training = Training(epochs=2, early_stopping=False)
    train_fm(shop, FmSettings(training=training)).save(tmp_path / "start")
    continued = train_on(prepare(shop), training, start=load_fm(tmp_path / "start"))
    assert continued.report.epoch == 4
    monkeypatch.setenv("RECSYS_THREADS", "1")
    again = train_fm(shop, FmSettings.from_toml(continued.settings.to_toml()))
    assert saved(again, tmp_path / "again") == saved(continued, tmp_path / "continued")


@pytest.mark.parametrize(
    "damage",
    [
        lambda header, arrays: arrays.pop("weights"),
        lambda header, arrays: arrays.update(factors=arrays["factors"][:5]),
        lambda header, arrays: arrays.update(bias=np.array([np.nan])),
        lambda header, arrays: arrays.update(seen_0=arrays["seen_0"][:40]),
        lambda header, arrays: header["fields"].pop(),
        lambda header, arrays: header.update(report={}),
    ],
)
def test_a_damaged_model_is_refused(shop_model, damage, tmp_path):
    path = tmp_path / "model.npz"
    shop_model.save(path)
    header, arrays = FORMAT.load(path)
    damage(header, arrays)
    FORMAT.save(path, header, arrays)
    with pytest.raises(RecsysError, match="damaged"):
        load_fm(path)


@pytest.mark.parametrize(
    "spell",
    ["{:,.2f}".format, "${:.2f}".format, lambda x: f"{x:,.2f} €".translate({44: ".", 46: ","})],
)
def test_amounts_and_headers_as_people_save_them_give_the_same_model(spell):
    random = np.random.default_rng(0)
    clean = pd.DataFrame({"unit_price": (3000 * random.random(500)).round(2)})
    clean["bought"] = clean["unit_price"] < 3000 * random.random(500)
    saved = pd.DataFrame({"Unit Price": clean["unit_price"].map(spell), "BOUGHT": clean["bought"]})
    settings = FmSettings(task={"label": "bought"})
    expected = train_fm(clean, settings).predict(clean).probability
    model = train_fm(saved, settings)
    assert np.array_equal(model.predict(saved.rename(columns=str.upper)).probability, expected)
    assert model.predict(saved[:1]).probability == expected[0]
