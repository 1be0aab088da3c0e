"""Labels, the split, and the guard against leaks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from recsys.core.errors import RecsysError
from recsys.data.types import CART, EVENT_TYPES, ORDER
from recsys.fm.inputs.choosing import chosen_rows
from recsys.fm.inputs.lazy_table import log_source
from recsys.fm.preparing.examples import prepare
from recsys.fm.preparing.negatives import with_drawn_negatives
from recsys.fm.preparing.split import hold_out
from recsys.fm.settings import Features, Task
from recsys.ingest.settings import Filter

BY_Y = Task(label="y")


def with_column(log, name, values):
    return replace(log, event_columns={**log.event_columns, name: lambda: pa.array(values)})


def total(examples, counts="rows"):
    return sum(getattr(examples.preparation, counts).values())


def test_validation_is_the_latest_period_and_shares_no_session(shop):
    source = log_source(shop)
    split = hold_out(source, shop.type == ORDER, np.arange(len(shop)), 0.2, 0)
    assert shop.time[split.kept].max() < shop.time[split.held_out].min()
    held_sessions = np.unique(source.session[split.held_out])
    assert not np.isin(source.session[split.kept], held_sessions).any()
    assert len(split.held_out) == shop.lengths[held_sessions].sum()
    assert len(split.held_out) / len(split.kept) == pytest.approx(0.25, abs=0.002)


@pytest.mark.parametrize("changes", [{"has_time": False}, {}])
def test_without_times_that_differ_whole_sessions_are_drawn(shop, changes):
    source = log_source(replace(shop, time=np.zeros(len(shop), np.int64), **changes))
    split = hold_out(source, shop.type == ORDER, np.arange(len(shop)), 0.2, 0)
    assert len(split.kept) + len(split.held_out) == len(shop)
    assert not np.isin(source.session[split.kept], source.session[split.held_out]).any()
    assert len(np.unique(source.session[split.held_out])) == pytest.approx(1000, abs=1)


def test_sessions_that_all_span_the_log_are_drawn_rather_than_cut_away(shop):
    days = np.arange(len(shop)) - np.repeat(shop.offsets[:-1], shop.lengths)
    time = days * 10**11 + np.repeat(np.arange(shop.n_sessions), shop.lengths)
    preparation = prepare(replace(shop, time=time)).preparation
    assert preparation.past_cutoff == 0
    assert "random 20% of the sessions" in preparation.split


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%m/%d/%Y", "%s"])
def test_a_dated_table_is_split_by_time_with_whole_sessions(interaction, form):
    day = np.random.default_rng(0).integers(50, size=6000)
    dates = (pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")).strftime(form)
    table = interaction.assign(timestamp=dates, session_id=day * 9 + interaction["a"] % 9)
    examples = prepare(table, BY_Y)
    assert examples.preparation.rows["training"] == (day < 40).sum()
    assert examples.preparation.rows["test"] == (day >= 45).sum()
    assert "sessions from" in examples.preparation.split
    assert examples.encoder.names == ["a", "b", "noise", "weekday"]
    assert "random" in prepare(table, BY_Y.replace(time_column="")).preparation.split


def test_a_duration_that_is_called_time_is_a_feature(interaction):
    examples = prepare(interaction.assign(time=np.arange(6000) % 97 / 2), BY_Y)
    assert "time" in examples.encoder.names
    assert "random" in examples.preparation.split


def test_a_table_is_split_by_strata_and_seed(interaction):
    table = interaction.assign(y=np.arange(6000) % 60 == 0)
    first, again, other = (prepare(table, BY_Y.replace(seed=seed)) for seed in (1, 1, 2))
    assert first.preparation.positive_rows == {"training": 80, "validation": 10, "test": 10}
    assert np.array_equal(first.validation.features, again.validation.features)
    assert not np.array_equal(first.validation.features, other.validation.features)


def test_held_out_rows_have_no_say_in_the_encoder_or_the_training_rows(shop):
    usual = prepare(shop, test_share=0.2)
    source, rows = log_source(shop), np.arange(len(shop))
    for _ in range(2):
        rows = hold_out(source, shop.type == ORDER, rows, 0.2, 0).kept
    is_trained = np.isin(np.arange(len(shop)), rows)
    rewritten = replace(shop, item=np.where(is_trained, shop.item, 0).astype(np.int32))
    for name in ("age", "user"):
        rewritten = with_column(rewritten, name, np.where(is_trained, shop.column(name), "999"))
    changed = prepare(rewritten, test_share=0.2)
    assert changed.encoder.labels() == usual.encoder.labels()
    assert np.array_equal(changed.training.features, usual.training.features)
    unseen = {field.name: field.unseen for field in changed.preparation.fields}
    assert unseen["user"] == len(changed.validation)
    assert len(changed.test) == pytest.approx(0.2 * len(shop), rel=0.02)


@pytest.mark.parametrize(
    "spelling", [(1, 0), (1, -1), ("+1", "-1"), (True, False), ("TRUE", "FALSE"), (1.0, 0.0)]
)
def test_labels_may_be_spelled_in_the_usual_ways(interaction, spelling):
    is_yes = interaction["a"] + interaction["b"] < 20
    examples = prepare(interaction.assign(y=np.where(is_yes, *spelling)), BY_Y)
    assert total(examples, "positive_rows") == is_yes.sum()


def test_other_labels_need_their_positive_values_named(interaction):
    table = interaction.assign(y=np.resize(["won", "lost", None], 6000))
    with pytest.raises(RecsysError, match="holds lost, won"):
        prepare(table, BY_Y)
    examples = prepare(table, BY_Y.replace(positives=["won"]))
    assert (total(examples, "positive_rows"), examples.preparation.unlabelled) == (2000, 2000)


def test_positive_events_and_filters_choose_the_rows(shop):
    rule = Filter(column="gender", values=["un_gender"], drop=True)
    examples = prepare(
        replace(shop, has_time=False), Task(positives=["carts", "order"], filters=[rule])
    )
    is_known = np.asarray(shop.column("gender")) != "un_gender"
    assert total(examples) == is_known.sum()
    assert total(examples, "positive_rows") == np.isin(shop.type[is_known], [CART, ORDER]).sum()


def test_a_sample_takes_whole_sessions(shop):
    shares = np.add.reduceat(chosen_rows(log_source(shop), Task(sample=0.3)) * 1, shop.offsets[:-1])
    assert set(shares / shop.lengths) == {0, 1}
    assert (shares > 0).mean() == pytest.approx(0.3, abs=0.03)


def test_drawn_negatives_are_untouched_items_with_their_own_attributes(shop):
    merged = with_column(shop, "shelf", (shop.item % 7).astype(str))
    source = with_drawn_negatives(log_source(merged), Task(drawn_negatives=2))
    table = pd.DataFrame({name: source.column(name).text() for name in source.readers})
    table["session"], is_real = source.session, table["event type"].isin(EVENT_TYPES)
    assert is_real.sum() == len(shop)
    assert (~is_real).mean() == pytest.approx(2 / 3, abs=0.01)
    assert table[is_real].merge(table[~is_real], on=["session", "item"]).empty
    assert table.groupby("item")[["shelf", "price"]].nunique().eq(1).all(axis=None)
    assert table.groupby("session")["user"].nunique(dropna=False).eq(1).all()


def test_drawn_negatives_cannot_be_told_by_what_only_an_event_has(shop):
    quantities = np.random.default_rng(0).integers(1, 9, len(shop)).astype(str)
    baskets = with_column(replace(shop, type=np.full(len(shop), ORDER)), "quantity", quantities)
    assert "quantity" in prepare(baskets, Task(drawn_negatives=1)).preparation.left_out


LEAKS = {
    "the event's name": lambda log: np.array(EVENT_TYPES)[log.type],
    "a transaction id": lambda log: np.where(
        log.type == ORDER, np.arange(len(log)).astype(str), ""
    ),
    "revenue": lambda log: (log.type == ORDER) * (1.5 + log.item),
    "a coupon": lambda log: np.where((log.type == ORDER) & (log.item % 3 == 0), "SALE", "none"),
}


@pytest.mark.parametrize("numbers", ["smooth", "binned", "scaled"])
@pytest.mark.parametrize("positives", [["order"], ["order", "cart"], ["cart"]])
@pytest.mark.parametrize("leak", LEAKS)
def test_a_column_that_gives_the_label_away_is_left_out(shop, leak, positives, numbers):
    log = with_column(shop, "x", LEAKS[leak](shop))
    features = Features(columns=["x", "event type", "item", "age", "price"], numbers=numbers)
    examples = prepare(log, Task(positives=positives), features)
    assert examples.encoder.names == ["item", "age", "price"]
    assert "gives the label away" in examples.preparation.left_out["x"]


def test_a_trusted_column_is_kept_but_never_the_label(interaction):
    table = interaction.assign(copy=interaction["y"])
    assert "copy" not in prepare(table, BY_Y).encoder.names
    trusting = prepare(table, BY_Y, Features(trusted=["copy", "y"]))
    assert trusting.encoder.names == ["a", "b", "noise", "copy"]


def test_strong_honest_columns_and_ids_are_not_taken_for_leaks(interaction):
    random = np.random.default_rng(1)
    table = interaction.assign(
        strong=interaction["y"] + random.normal(0, 0.9, 6000),
        user=random.integers(2500, size=6000),
        constant="x",
        serial=[f"r{row}" for row in range(6000)],
    )
    left_out = prepare(table, BY_Y).preparation.left_out
    assert set(left_out) == {"y", "constant", "serial"}
    assert "gives" not in "".join(left_out.values())


@pytest.mark.parametrize(
    ("labels", "task", "message"),
    [
        (1, BY_Y, "one class only: every row is positive"),
        (0, BY_Y, "one class only: every row is negative"),
        (np.arange(6000) < 5, BY_Y, "Too few positives: the training rows hold 4"),
        (None, BY_Y, "No labelled rows"),
        (1, Task(label="z"), "no column 'z'"),
        (1, Task(), "Name the label column"),
    ],
)
def test_unusable_labels_are_explained(interaction, labels, task, message):
    with pytest.raises(RecsysError, match=message):
        prepare(interaction.assign(y=labels), task)


def test_a_log_of_one_event_type_is_explained_and_can_be_mended(shop):
    orders = shop.keep_events(shop.type == ORDER)
    with pytest.raises(RecsysError, match="draw random negatives"):
        prepare(orders)
    assert prepare(orders, Task(drawn_negatives=1)).training.labels.mean() == pytest.approx(
        0.5, 0.02
    )
