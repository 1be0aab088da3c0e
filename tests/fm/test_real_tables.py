"""Third-party files, on which a wrong reading shows as a wrong figure."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from recsys.fm.api import train_fm
from recsys.fm.settings import FmSettings
from recsys.ingest.read import import_log, read_log

BY_REVENUE = FmSettings(task={"label": "Revenue"})


@pytest.fixture(scope="module")
def shoppers_file(shared):
    return shared / "data" / "online_shoppers.csv"


@pytest.fixture(scope="module")
def shoppers(shoppers_file):
    return pd.read_csv(shoppers_file, sep=";")


@pytest.fixture(scope="module")
def model(shoppers_file):
    return train_fm(shoppers_file, BY_REVENUE)


def test_the_defaults_meet_the_benchmarks_figures(shoppers):
    held = shoppers[4::5]
    chances = train_fm(shoppers.drop(held.index), BY_REVENUE).predict(held).probability
    assert roc_auc_score(held["Revenue"], chances) > 0.935
    assert log_loss(held["Revenue"], chances) < 0.223


def test_a_file_and_its_frame_get_the_same_chances(model, shoppers, shoppers_file):
    expected = model.predict(shoppers_file).probability
    for frame in (shoppers, shoppers.astype({"Region": float, "Browser": float})):
        np.testing.assert_array_equal(model.predict(frame).probability, expected)


def test_a_blank_amount_is_nearer_to_the_usual_one_than_to_a_rare_one(model, shoppers):
    rows = shoppers[shoppers["PageValues"] == 0]
    usual, blank = (model.predict(rows.assign(PageValues=v)).probability.mean() for v in (0, None))
    assert usual < blank < shoppers["Revenue"].mean()


def test_a_logs_chances_can_be_assigned_to_its_frame(shared):
    path = shared / "data" / "rees46_events.csv"
    model = train_fm(log := import_log(path).log)
    frame = pd.read_csv(path).assign(chance=model.predict(log).probability)
    np.testing.assert_array_equal(model.predict(path).probability, frame["chance"])
    whole = frame[:-1]  # The file's last line is cut short.
    assert roc_auc_score(whole["event_type"] == "purchase", whole["chance"]) > 0.75


def test_an_offset_gives_a_scored_file_its_hours(shared):
    log = read_log(path := shared / "data" / "diginetica_views.csv")
    model = train_fm(log, FmSettings(task={"drawn_negatives": 1}, training={"epochs": 2}))
    hours = model.source_of(path).column("hour").text().unique()
    assert set(hours.tolist()) == set(model.source_of(log).column("hour").text().tolist())
    np.testing.assert_array_equal(model.predict(path).probability, model.predict(log).probability)
