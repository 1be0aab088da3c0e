from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recsys
from recsys.data.log import NEVER
from recsys.data.store import open_log, save_log
from recsys.data.types import ORDER

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("n_sessions", [1, 34, 35, 300])
def test_a_shop_of_any_size_is_a_sound_log(n_sessions, tmp_path):
    save_log(recsys.demo_shop(n_sessions), tmp_path)
    assert open_log(tmp_path).n_sessions == n_sessions


def test_customers_have_habits_and_some_are_guests_or_send_things_back():
    log = recsys.demo_shop(5000)
    orders = log.to_frame().query("type == 'order'").dropna(subset="user")
    is_early = orders.time < orders.time.quantile(0.8)
    early, late = orders[is_early], orders[~is_early]
    own = pd.MultiIndex.from_frame(early[["user", "item"]])
    is_again = pd.MultiIndex.from_frame(late[["user", "item"]]).isin(own)
    is_best_seller = late["item"].isin(early["item"].value_counts().index[:10])
    assert is_again.mean() > 0.3 > 2 * is_best_seller.mean()

    assert np.mean(log.session_users < 0) == pytest.approx(0.08, abs=0.02)
    is_back = log.returned != NEVER
    assert 0.01 < is_back.sum() / log.type_counts[ORDER] < 0.05
    assert (log.type[is_back] == ORDER).all()
    assert (log.returned > log.time).all()


def test_the_sample_files_give_the_shops_returns():
    shop, read = recsys.demo_shop(1500, seed=1), recsys.read_log(ROOT / "data/synthetic_events.csv")
    assert np.array_equal(read.time, shop.time)
    assert np.array_equal(np.sort(read.returned), np.sort(shop.returned))
