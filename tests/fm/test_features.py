from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsys.fm.features.encoder import Encoder
from recsys.fm.features.kinds import fit_field
from recsys.fm.inputs.columns import Column
from recsys.fm.inputs.derived import age_band, time_part
from recsys.fm.settings import Features

texts = st.lists(st.sampled_from(["a", "b", "c", "007", "7", "한글", "", None]), min_size=1)
random = np.random.default_rng(0)
STEPS = {"numbers": "binned", "bins": 5}


def fitted(values, name="x", session=None, **features):
    column = Column.of(pa.array(values))
    return Encoder([fit_field(name, column, session, Features(**features))])


def labels_of(encoder, values):
    rows = encoder.encode({encoder.names[0]: Column.of(pa.array(values))})
    return encoder.labels()["value"].take(rows.features[:, 0]).to_pylist()


@given(texts, texts, st.integers(1, 3))
def test_values_are_kept_pooled_or_missing_and_counted(trained, later, min_count):
    def expected(text):
        if not text:
            return "(missing)"
        return text if trained.count(text) >= min_count else "(rare or unseen)"

    encoder = fitted(pa.array(trained, pa.string()), min_count=min_count, as_categories=["x"])
    assert labels_of(encoder, pa.array(later, pa.string())) == list(map(expected, later))
    assert encoder.gaps({"x": Column.of_text(later)})["x"] == {
        "unseen": sum(bool(text) and text not in trained for text in later),
        "missing": sum(not text for text in later),
    }


def test_a_value_seen_in_one_session_is_rare_however_many_its_rows():
    encoder = fitted(list("abababcc"), session=np.array([0, 0, 0, 0, 0, 0, 0, 1]))
    assert labels_of(encoder, ["a", "c"]) == ["(rare or unseen)", "c"]


def test_repeats_and_gaps_in_a_dictionary_are_merged():
    column = Column.of(pa.DictionaryArray.from_arrays([0, 1, 2, None, 3], ["a", None, "a", ""]))
    assert column.values.to_pylist() == ["a", None]
    assert column.codes.tolist() == [0, 1, 0, 1, 1]


def test_bins_are_of_equal_size():
    numbers = random.lognormal(size=1000)
    assert pd.Series(labels_of(fitted(numbers, **STEPS), numbers)).value_counts().eq(200).all()


def test_a_common_zero_does_not_use_up_the_bins():
    numbers = np.concatenate([np.zeros(900), np.arange(1, 101) / 2])
    counts = pd.Series(labels_of(fitted(numbers, **STEPS), numbers)).value_counts()
    assert counts.tolist() == [900, 25, 25, 25, 25]


def test_a_smooth_number_is_shared_between_two_bins_so_that_it_can_be_read_back():
    encoder = fitted(np.arange(1, 1001) / 2, bins=5)
    assert (knots := encoder.fields[0].knots) == [5, 150, 250, 350, 495]
    rows = encoder.encode({"x": Column.of_text(["-3", "5", "77.7", "250", "494", "1e9", None])})
    shares = rows.to_sparse().toarray()
    assert shares.sum(axis=1) == pytest.approx(1)
    assert shares @ [-1, -2, *knots] == pytest.approx([5, 5, 77.7, 250, 494, 495, -1])


def test_numbers_outside_the_training_range_or_unreadable_still_encode():
    encoder = fitted([0.5, 1.5, 2.5], bins=3)
    assert labels_of(encoder, ["-9", "2", "1e9", "n/a", "inf"]) == [
        *("under 1.5", "1.5 to under 2.5", "2.5 or more", "(missing)", "(missing)")
    ]


def test_scaled_numbers_use_the_training_mean_and_are_clipped():
    encoder = fitted([0.5, 4.5, None], numbers="scaled")
    rows = encoder.encode({"x": Column.of_text(["2.5", "6.5", "1e30", None])})
    assert rows.values[:, 0].tolist() == [0, 2, 5, 1]
    assert rows.features[3, 0] != rows.features[0, 0]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("x", random.normal(size=500), "binned number"),
        ("x", random.poisson(30, 5000), "binned number"),
        ("x", random.integers(10**6, size=500), "binned number"),
        ("age", random.integers(18, 80, 5000), "binned number"),
        ("x", ["NA", *map(str, random.normal(size=50))], "binned number"),
        ("x", random.integers(5, size=500), "categories"),
        ("x", random.integers(100, size=5000), "categories"),
        ("x", random.permutation(500)[random.geometric(0.02, 9000) % 500], "categories"),
        ("movieId", random.geometric(0.02, 9000), "categories"),
        ("CustomerID", random.integers(9000, size=500) + 0.0, "categories"),
        ("x", ["1", "2", "red", "green", "blue"], "categories"),
    ],
)
def test_amounts_are_told_from_codes(name, values, kind):
    assert fitted(values, name).fields[0].kind == kind


def test_the_user_can_overrule_how_a_column_is_read():
    assert fitted([0.5, 1.5], as_categories=["x"]).fields[0].kind == "categories"
    assert fitted([1, 2], "id", as_numbers=["id"]).fields[0].kind == "binned number"


@given(
    st.integers(10**9, 2 * 10**9),
    st.sampled_from(["UTC", "Asia/Seoul", "Asia/Kathmandu", "US/Eastern"]),
)
def test_time_parts_are_local(seconds, zone):
    moment = datetime.fromtimestamp(seconds, ZoneInfo(zone))
    time = np.array([seconds * 10**6])
    parts = [time_part(time, zone, part).at(0) for part in ("month", "day", "hour", "weekday")]
    assert parts == moment.strftime("%m %d %H %a").split()


def test_age_bands_are_the_tutorials_and_an_unknown_age_is_in_none():
    bands = {"to 17": (0, 17), "18-24": (18, 24), "25-35": (25, 35), "36-44": (36, 44)}
    bands |= {"45-54": (45, 54), "55 up": (55, 99), None: (-1, 999)}
    for band, ages in bands.items():
        assert age_band(Column.of(pa.array(ages))).text().to_pylist() == [band, band]
