"""One spelling of values, blanks, and rows that were written twice."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsys.core.errors import RecsysError
from recsys.fm.api import train_fm, train_on
from recsys.fm.inputs.spelling import spelled
from recsys.fm.loading import load_fm
from recsys.fm.model import FORMAT
from recsys.fm.preparing.examples import prepare
from recsys.fm.settings import FmSettings, Task
from recsys.ingest.settings import Filter

BY_Y = Task(label="y")
QUICK = FmSettings(task=BY_Y, training={"epochs": 5, "factors": 4, "learning_rate": 0.1})


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    flag, level = random.random(3000) < 0.5, random.integers(4, size=3000)
    worth = (random.random(3000) < 0.2) * random.uniform(1, 50, 3000).round(2)
    chance = 0.03 + 0.1 * flag + 0.03 * level + 0.6 * (worth > 0)
    columns = {"flag": flag, "level": level, "worth": worth, "y": random.random(3000) < chance}
    return pd.DataFrame(columns | {"shop": random.choice(["a", "b", None], 3000)})


def as_a_spreadsheet_writes(table):
    words = {name: table[name].map({True: "TRUE", False: "FALSE"}) for name in ("flag", "y")}
    return table.assign(
        **words, level=table["level"].map("{:.1f}".format), shop=table["shop"].fillna("NULL")
    )


@given(st.floats(-1e9, 1e9).map(lambda number: round(number, 6)))
def test_a_number_has_one_spelling(number):
    texts = pa.array([repr(number), f"{number:.6f}", f"{number:.16e}"])
    [spelling] = set(spelled(texts).to_pylist())
    assert float(spelling) == number


def test_codes_that_look_like_numbers_stay_apart():
    codes = ["007", "7", "12E3", "12000", "9007199254740993", "9007199254740992", "1.2.0", "+82101"]
    assert len(spelled(pa.array(codes)).unique()) == len(codes)


def test_any_tools_spelling_gives_the_same_model_and_the_same_chances(table):
    other = as_a_spreadsheet_writes(table)
    mixed = pd.concat([table[:1500].astype(str), other[1500:]])
    expected = train_fm(table, QUICK).predict(table).probability
    for trained in (other, mixed):
        for scored in (table, other):
            assert np.array_equal(train_fm(trained, QUICK).predict(scored).probability, expected)


def test_a_model_of_decimal_commas_scores_decimal_points(table):
    commas = table.assign(worth=table["worth"].astype(str).str.replace(".", ","))
    model = train_fm(commas, QUICK)
    assert np.array_equal(model.predict(table).probability, model.predict(commas).probability)


def test_a_model_of_the_first_release_gives_its_chances_in_any_spelling(golden):
    """That release saved `as_a_spreadsheet_writes` values as they were."""
    model = load_fm(golden / "format-1-fm" / "model.npz")
    expected = json.loads((golden / "format-1-fm" / "chances.json").read_text())
    path = golden / "format-1-fm" / "rows.csv"
    for rows in (path, pd.read_csv(path, keep_default_na=False)):
        np.testing.assert_allclose(model.predict(rows).probability[:20], expected, 1e-5)


def log_odds(model, rows):
    chances = model.predict(rows).probability
    return np.log(chances / (1 - chances))


def assert_blank_is_average(model, rows, name, blank):
    one = rows[:1].loc[[0] * len(rows)].assign(**{name: rows[name].to_numpy()})
    [found] = log_odds(model, rows[:1].assign(**{name: blank}))
    assert found == pytest.approx(log_odds(model, one).mean(), abs=0.06)


@pytest.mark.parametrize("blanks", [0, 2])
@pytest.mark.parametrize(("name", "blank"), [("worth", None), ("worth", "?"), ("level", 99)])
def test_a_value_that_training_hardly_saw_scores_as_the_average_one(table, name, blank, blanks):
    trained = table.assign(worth=table["worth"].mask(table.index < blanks))
    assert_blank_is_average(train_fm(trained, QUICK), table, name, blank)


@pytest.mark.parametrize("positive", [None, "TRUE", "True"])
def test_null_is_no_label(run, exports, positive):
    flag = f"--positive {positive}" if positive else ""
    summary = run(f"train {exports}/null_labels.csv --label bought {flag} -o m --json")
    assert (sum(summary["rows"].values()), summary["unlabelled"]) == (40, 4)
    expected = pd.read_csv(exports / "null_labels.csv")["bought"].sum()
    assert sum(summary["positive_rows"].values()) == expected


def test_a_label_is_matched_by_value_and_a_mistyped_one_is_refused(table):
    rated = table.assign(y=np.resize(["5", "5.0", "4", "1", "none", "NaN"], 3000))
    preparation = prepare(rated, BY_Y.replace(positives=["5.00"])).preparation
    assert (sum(preparation.positive_rows.values()), preparation.unlabelled) == (1000, 500)
    with pytest.raises(RecsysError, match=r"holds 'non' in no row.*none"):
        prepare(rated, BY_Y.replace(positives=["5", "non"]))


@pytest.mark.parametrize("nobody", ["NULL", "-1"])
def test_a_placeholder_is_no_session(table, nobody):
    visits = np.where(table.index < 1500, nobody, table.index // 3)
    by_visit = BY_Y.replace(session_column="visit")
    found = prepare(table.assign(visit=visits), by_visit).preparation.rows
    assert found["validation"] + found["test"] == pytest.approx(600, abs=40)


@pytest.mark.parametrize(
    ("column", "value", "meant"),
    [
        ("level", "2", 2),
        ("worth", "0.00", 0),
        ("worth", "0,00", 0),
        ("flag", "True", True),
        ("shop", "", ""),
    ],
)
def test_a_filter_matches_by_value(table, column, value, meant):
    task = BY_Y.replace(filters=[Filter(column=column, values=[value], drop=True)])
    rows = prepare(as_a_spreadsheet_writes(table), task).preparation.rows
    assert sum(rows.values()) == (table.fillna("")[column] != meant).sum()


def noise(n_values=60, n_columns=6):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(n_values, size=(1500, n_columns))).add_prefix("code")
    return ("c" + table.astype(str)).assign(y=random.random(1500) < 0.3)


COPIED = {
    "twice": lambda: pd.concat([noise()] * 2),
    "ten times": lambda: pd.concat([noise()] * 10),
    "with new ids": lambda: pd.concat([noise()] * 2).assign(row=range(3000)),
    "oversampled": lambda: pd.concat([noise(), *[noise().query("y")] * 3]),
    "with few values": lambda: pd.concat([noise(12, 3)] * 2),
}


@pytest.mark.parametrize("copied", COPIED)
def test_copies_of_noise_teach_nothing(copied):
    report = train_fm(COPIED[copied](), FmSettings(task=BY_Y)).report
    assert report.bounds["model"].low < 0.55
    assert report.model.log_loss < 1.1 * report.base_rate.log_loss
    assert "equal rows kept together" in report.preparation.split


@pytest.mark.parametrize("seeks_copies", [False, True])
def test_a_model_goes_on_with_the_split_that_it_began_with(seeks_copies):
    """Release 0.1.0 did not seek them."""
    table = COPIED["twice"]()
    begun = train_on(prepare(table, BY_Y, seeks_copies=seeks_copies), QUICK.training)
    assert train_fm(table, start=begun).report.preparation == begun.report.preparation


@pytest.mark.parametrize(("n_values", "n_columns"), [(3, 2), (300, 1)])
def test_rows_that_are_equal_by_chance_are_split_as_any_others(n_values, n_columns):
    table = noise(n_values, n_columns)
    assert "equal rows" not in prepare(table, BY_Y).preparation.split


def with_value(header, path, value):
    owner = changed = json.loads(json.dumps(header))
    for key in path[:-1]:
        owner = owner[key]
    owner[path[-1]] = value
    return changed


def places_in(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value[:3])
    for key, child in children:
        yield (*path, key)
        if isinstance(child, dict | list):
            yield from places_in(child, (*path, key))


def test_a_tampered_model_is_refused_or_works(table, tmp_path):
    train_fm(table, QUICK).save(path := tmp_path / "model.npz")
    header, arrays = FORMAT.load(path)
    junk = [None, -1, 10**30, 1.5, "x", [], {}, [[1]], float("nan")]
    changes = [
        lambda array: array[:-1],
        lambda array: array[None],
        lambda array: -array - 1 if array.dtype.kind == "i" else array[::-1],
        lambda array: np.full(array.shape, 3e38, np.float32),
        lambda array: array.astype(str),
    ]
    places = [place for place in places_in(header) if len(place) < 4]
    random, cases = np.random.default_rng(0), []
    for place in places:
        for at in range(len(junk)) if place[0] == "fields" else random.choice(len(junk), 2):
            cases.append((with_value(header, place, junk[at]), arrays))
    cases += [(header, arrays | {n: change(arrays[n])}) for n in arrays for change in changes]
    n_refused = 0
    for case in cases:
        FORMAT.save(path, *case)
        try:
            model = load_fm(path)
            chances = model.predict(table[:5]).probability
        except RecsysError:
            n_refused += 1
        else:
            assert ((chances >= 0) & (chances <= 1)).all()
            assert model.encoder.labels().num_rows == len(model.counts)
            json.dumps([model.report.summary, model.report.warnings])
    assert n_refused > 0.7 * len(cases)
