import numpy as np
import pandas as pd
import pytest

from recsys.events.synthetic import demo_shop
from recsys.fm.api import train_fm
from recsys.fm.settings import FmSettings, Training


@pytest.fixture(scope="session")
def shop():
    return demo_shop(5000)


@pytest.fixture(scope="session")
def shop_model(shop):
    return train_fm(shop, FmSettings(training=Training(factors=8)))


@pytest.fixture
def interaction():
    """A synthetic table whose label `y` depends on `a` and `b` together, and on neither alone."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(30, size=(6000, 3)), columns=["a", "b", "noise"])
    signs = random.permuted(np.tile([1, -1], (2, 15)), axis=1)
    return table.assign(y=signs[0][table["a"]] * signs[1][table["b"]])
