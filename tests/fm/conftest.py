import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from recsys.cli import main
from recsys.data.synthetic import demo_shop
from recsys.fm.api import train_fm
from recsys.fm.settings import FmSettings, Training


@pytest.fixture(scope="session")
def shop():
    return demo_shop(5000)


@pytest.fixture(scope="session")
def shop_model(shop):
    return train_fm(shop, FmSettings(training=Training(factors=8, optimiser="adagrad")))


@pytest.fixture
def interaction():
    """A synthetic table whose label `y` depends on `a` and `b` together, and on neither alone."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(30, size=(6000, 3)), columns=["a", "b", "noise"])
    signs = random.permuted(np.tile([1, -1], (2, 15)), axis=1)
    return table.assign(y=signs[0][table["a"]] * signs[1][table["b"]])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run `recsys fm ...` in a folder of its own. Gives the JSON, or else the error."""
    monkeypatch.chdir(tmp_path)

    def command(text):
        monkeypatch.setattr(sys, "argv", ["recsys", "fm", *shlex.split(text)])
        with pytest.raises(SystemExit) as ending:
            main()
        printed = capsys.readouterr()
        if ending.value.code == 2:
            return printed.err
        assert not ending.value.code
        return json.loads(printed.out) if "--json" in text else printed.out

    return command


@pytest.fixture(scope="session")
def exports():
    return Path(__file__).parents[1] / "exports"


@pytest.fixture
def events():
    """A synthetic export, not in time order, whose orders depend on the item and the hour."""
    random = np.random.default_rng(0)
    session, sku = random.integers(400, size=2000), random.integers(100, 120, 2000)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(session * 97 + sku, "min")
    is_order = random.random(2000) < 0.05 + 0.4 * (sku % 2) + 0.3 * (times.hour < 12)
    return pd.DataFrame(
        {
            "session_id": session,
            "user_id": 1000 + session % 50,
            "sku": sku,
            "timestamp": times,
            "event": np.where(is_order, "purchase", "view"),
            "price": sku % 4 * 1.5,
            "device": random.choice(["web", "app"], 2000),
        }
    )
