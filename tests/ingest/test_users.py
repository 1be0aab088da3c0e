"""Users and table columns are part of a log, and of all that is made from it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import recsys
from recsys.data.assemble import concat
from recsys.data.catalogue import Catalogue
from recsys.data.store import open_log, save_log
from recsys.data.ties import in_tie_order
from tests.logs import PRODUCTS, USERS, frame_of, shop_frame


def read(frame, **reading):
    return recsys.read_log(frame, recsys.Reading(**reading), products=PRODUCTS, users=USERS)


def joined_by_pandas(frame):
    rows = frame.merge(PRODUCTS, how="left", on="item")
    rows = rows.merge(USERS, how="left", on="user", suffixes=("", " (user table)"))
    rows = rows.sort_values(["session", "time"]).rename(columns={"name": "item_name"})
    return rows.astype({"session": str, "item": str})


def assert_holds(log, rows):
    rows = rows.reset_index(drop=True)
    assert_frame_equal(log.to_frame(), rows, check_like=True, check_dtype=False)


@pytest.fixture(params=range(3))
def frame(request):
    return shop_frame(request.param)


def test_a_log_its_parts_and_its_stored_copy_hold_what_pandas_joins(frame, tmp_path):
    log, rows = read(frame), joined_by_pandas(frame)
    assert_holds(log, rows)
    assert (list(log.users.columns), log.event_columns) == (["age", "group (user table)"], {})
    assert_holds(log.keep_events(log.type == 1), rows[rows.type == "cart"])
    assert_holds(log.session_range(3, 9), rows[rows.session.isin(log.session_ids[3:9].tolist())])
    save_log(log, tmp_path / "log")
    assert_holds(open_log(tmp_path / "log"), rows)


def test_concat_keeps_users_and_columns_though_one_log_has_none(frame):
    is_guest = frame.user.isna()
    guests = recsys.read_log(frame[is_guest].drop(columns="user"))
    known = [read(rows) for _, rows in frame[~is_guest].groupby(frame.user < "u2")]
    assert (guests.user, guests.users, set(guests.session_users)) == (None, None, {-1})
    assert_holds(concat([guests, *known]), joined_by_pandas(frame))


def test_a_session_is_its_last_known_users(frame):
    frame.loc[frame.index[::9], "user"] = "u1"
    log, last = read(frame), frame.sort_values("time").groupby("session").user.last()
    found = np.append(log.users.ids.tolist(), "")[log.session_users]
    assert found.tolist() == last.fillna("").tolist()
    assert "" in found


def test_by_user_makes_each_known_user_one_session(frame):
    frame.loc[frame.index[::9], "user"] = "u1"
    user = frame.user.fillna(frame.sort_values("time").groupby("session").user.transform("last"))
    known = frame.assign(session=user, user=user).dropna()
    assert_holds(read(frame).by_user(), joined_by_pandas(known))
    with pytest.raises(recsys.RecsysError, match="no users"):
        recsys.read_log(frame.drop(columns="user")).by_user()


def test_a_user_stays_with_an_event_when_ties_are_ordered(frame):
    log = read(frame.assign(time=frame.time.dt.floor("D")))
    before, after = log.to_frame(), in_tie_order(log).to_frame()
    assert not before.equals(after)
    assert sorted(before.to_csv(index=False).splitlines()) == sorted(
        after.to_csv(index=False).splitlines()
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: recsys.demo_shop(300),
        lambda: read(
            shop_frame().assign(sku="A", user_id="B", timestamp="2024-01-01"),
            columns={"item": "item", "user": "user", "time": "time"},
        ),
        lambda: read(shop_frame().assign(shop="A"), time_zone="Asia/Seoul"),
        lambda: read(shop_frame().drop(columns="session")),
        lambda: read(shop_frame().drop(columns="time")),
        lambda: read(shop_frame().drop(columns="time").assign(type="order")),
        lambda: recsys.read_log(frame_of(recsys.demo_shop(50))),
    ],
)
def test_a_frame_is_read_back(make):
    log = make()
    again = recsys.read_log(log.to_frame(), recsys.Reading(time_zone=log.time_zone))
    assert_frame_equal(again.to_frame(), log.to_frame())
    assert (again.session_ids, again.has_time) == (log.session_ids, log.has_time)
    is_inner = np.diff(log.session) == 0  # Without times, their order is all that they say.
    assert np.array_equal(*(np.diff(each.time)[is_inner] > 0 for each in (log, again)))


def test_a_frame_may_lose_a_column_or_be_given_other_roles():
    frame = recsys.demo_shop(100).to_frame()
    assert recsys.read_log(frame.drop(columns="user")).users is None
    by_name = recsys.read_log(frame, recsys.Reading(columns={"item": "item_name"}))
    assert set(by_name.item_ids.tolist()) == set(frame.item_name)


def test_the_sparse_matrix_is_pandas_crosstab(frame):
    log, expected = read(frame), pd.crosstab(frame.session, frame.item)
    assert np.array_equal(log.to_sparse().toarray(), expected)
    assert log.session_ids.tolist() == list(map(str, expected.index))
    assert log.item_ids.tolist() == list(map(str, expected.columns))
    assert_holds(log, joined_by_pandas(frame))  # Summing duplicates left its arrays alone.


def test_a_joined_catalogue_keeps_its_columns():
    one = Catalogue(
        pa.array(["a"]), None, {"x": pa.array(["1"]).dictionary_encode(), "y": pa.array(["2"])}
    )
    both, codes = one.joined(Catalogue(pa.array(["b", "a"]), None, {"x": pa.array(["3", "4"])}))
    assert codes.tolist() == [1, 0]
    assert {n: c.tolist() for n, c in both.columns.items()} == {"x": ["1", "3"], "y": ["2", None]}


def test_item_columns_reach_a_saved_model(tmp_path):
    recsys.fit(read(shop_frame())).save(tmp_path / "model")
    items = recsys.load_model(tmp_path / "model").catalogue
    assert items.names.tolist() == [*PRODUCTS.name, None]
    assert {name: cells.tolist() for name, cells in items.columns.items()} == {
        name: [*PRODUCTS[name], None] for name in ("brand", "group")
    }
