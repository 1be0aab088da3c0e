"""The short cuts that only many rows take."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import log_loss

import recsys
from recsys.data.log import cells_in
from recsys.fm.inputs.columns import Column
from recsys.fm.inputs.tables import labelled
from recsys.fm.preparing.copies import first_copies
from recsys.fm.preparing.examples import prepare
from recsys.fm.settings import Task
from tests.fm.planted import asking, planted


@pytest.mark.parametrize("longest", [2, 7, 8])
def test_short_texts_are_coded_as_any_others(longest):
    random = np.random.default_rng(longest)
    words = [
        "".join(random.choice([*"01a\0 "], n)) for n in random.integers(longest + 1, size=9000)
    ]
    cells = random.choice(np.array([*words, "é", None], object), 60_000).tolist()
    whole = pa.array(cells, pa.string())
    column = Column.of(pa.chunked_array([whole[:7], whole[7:7], whole[7:]]))
    assert column.text().to_pylist() == [cell or None for cell in cells]
    assert column.values.to_pylist() == [*dict.fromkeys(filter(None, cells)), None]


def test_copies_are_found_among_more_kinds_than_an_integer_holds():
    table = pd.DataFrame(np.random.default_rng(0).integers(900, size=(2000, 20)))
    labels = table[0].to_numpy() > 400
    columns = {f"c{name}": Column.of(pa.array(cells)) for name, cells in table.items()}
    assert first_copies(columns, labels) is None
    again = np.append(np.arange(2000), np.arange(500))
    copied = {name: column.take(again) for name, column in columns.items()}
    assert first_copies(copied, labels[again]).tolist() == again.tolist()


def test_haste_saves_most_epochs_and_loses_no_accuracy():
    table = planted(400_000, size=200)
    past, later, points, losses = table[:360_000], table[360_000:], {}, {}
    for patience in (None, 5):
        steps = []
        settings = asking("liked", optimiser="adagrad", factors=4, patience=patience)
        model = recsys.train_fm(past, settings, steps.append)
        points[patience] = sum(1 for step in steps if step.point)
        losses[patience] = log_loss(later["liked"], model.predict(later).values)
    assert points[None] < 0.7 * points[5]
    assert losses[None] < 1.005 * losses[5]


def test_a_brief_training_still_learns_from_the_held_out_rows(tmp_path):
    table = planted(360_000).assign(time=pd.date_range("2024-01-01", periods=360_000, freq="min"))
    table.loc[350_000:, ["item", "liked"]] = [999, True]
    settings = asking("liked", optimiser="adagrad", factors=4, epochs=1)
    recsys.train_fm(table, settings).save(tmp_path / "m")
    model = recsys.load_fm(tmp_path / "m")
    assert model.report.learned_rows == len(table)
    assert model.predict(table[-100:]).values.min() > 0.95
    loss = log_loss(table["liked"][:50_000], model.predict(table[:50_000]).values)
    best = log_loss(table["liked"][:50_000], 1 / (1 + np.exp(-table["score"][:50_000])))
    assert loss < 1.02 * best


@pytest.fixture(scope="module")
def export():
    """A synthetic shop's export, out of order, with columns of text that no model should use."""
    random, size = np.random.default_rng(0), 130_000
    serial, item = (
        pd.Series(random.permutation(size)).astype(str),
        random.integers(20_000, size=size),
    )
    return pd.DataFrame(
        {
            "session": random.integers(30_000, size=size),
            "item": item,
            "time": 1_700_000_000 + random.integers(10**6, size=size),
            "type": random.choice(["click", "order"], size),
            "contact": "buyer" + serial + "@example.com",
            "request": "request-number-" + serial,
            "said": "please leave parcel number " + serial,
            # Most are distinct in a sample, and yet each recurs.
            "blurb": "a fine red mug " + pd.Series(item).astype(str),
        }
    )


@pytest.mark.parametrize("is_log", [True, False])
def test_a_column_that_a_sample_rules_out_is_never_read_whole(export, is_log):
    task = Task() if is_log else Task(label="type", positives=("order",))
    source, task = labelled(recsys.read_log(export) if is_log else export, task)
    unread = dict.fromkeys(["contact", "request", "said"], pytest.fail)
    preparation = prepare(replace(source, readers={**source.readers, **unread}), task).preparation
    assert preparation.private == ["contact", "said"]
    assert "common enough" in preparation.left_out["request"]
    assert "blurb" in preparation.groups


def test_a_few_cells_of_a_log_are_those_of_the_whole_column(export, tmp_path):
    export = export.assign(item=export["item"].mask(export.index % 50 == 0))  # Rows to reject.
    export.to_csv(tmp_path / "export.csv", index=False)
    log = recsys.read_log(tmp_path / "export.csv")
    log = log.keep_events(log.item % 3 > 0)
    rows = np.random.default_rng(0).integers(len(log), size=500)
    few = cells_in(log.event_columns["request"], rows).to_pylist()
    assert few == log.column("request").take(rows).to_pylist()
