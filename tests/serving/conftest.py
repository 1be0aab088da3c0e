import pytest

import recsys
from tests.logs import awkward_shop


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A log, and its model under a mask and a selector."""
    desk = tmp_path_factory.mktemp("desk")
    awkward_shop().to_csv(desk / "log.csv", index=False)
    rules = [{"kind": "exclude", "items": ["a/b 2"]}, {"kind": "pin", "items": ["<b>4"]}]
    recsys.fit(desk / "log.csv", list_rules=rules).save(desk / "model.npz")
    return desk
