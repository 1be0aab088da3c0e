"""For any log, every way in gives one submission."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import recsys
from recsys.data.types import EVENT_TYPES
from recsys.ui.data import importing
from recsys.workspace.home import SCRATCH, folder
from tests.pages.widgets import labelled, press

_IDS = st.sampled_from(["{}", "{}000000000000000000007", "sku-{}", "상품{}"])


@st.composite
def logs(draw):
    """Few distinct times, so that many events share one."""
    random, size = np.random.default_rng(draw(st.integers(0, 1000))), draw(st.integers(30, 300))
    session, item = draw(_IDS), draw(_IDS)
    return pd.DataFrame(
        {
            "session_id": map(session.format, random.integers(1, 12, size)),
            "item_id": map(item.format, random.integers(1, 40, size)),
            "timestamp": 1_700_000_000 + 600 * random.integers(draw(st.integers(1, 40)), size=size),
            "event": random.choice(EVENT_TYPES[: draw(st.integers(1, 4))], size),
        }
    )


def any_log(examples):
    checks = [HealthCheck.function_scoped_fixture]
    limits = settings(max_examples=examples, phases=[Phase.generate], suppress_health_check=checks)
    return lambda test: limits(given(frame=logs())(test))


def submission(source, recipe, path):
    log = recsys.read_log(source)
    recsys.submit(recsys.fit(log, recipe), log).write(path)
    return path.read_bytes()


@pytest.mark.parametrize("recipe", ["blend", "classic"])
@any_log(4)
def test_page_command_python_and_cluster_agree(
    frame, recipe, open_page, cli, workers, tmp_path, monkeypatch
):
    monkeypatch.setattr(importing, "PATIENCE", 60)
    frame.to_parquet(file := tmp_path / "log.parquet", row_group_size=40)
    expected = submission(frame, recipe, out := tmp_path / "out.csv")
    for where in ([], ["--scheduler", workers.scheduler_address]):
        out.unlink()
        cli("submit", file, "--recipe", recipe, "-o", out, *where)
        assert out.read_bytes() == expected

    app = open_page("data", data="Import")
    app.file_uploader[0].set_value([("log.csv", frame.to_csv().encode(), "text/csv")]).run()
    dataset = labelled(press(app, "Import").sidebar.selectbox, "Dataset").value
    earlier = set(folder(SCRATCH).glob("*/submission.csv"))
    open_page("export", export="Lists", lists_for="kaggle", dataset=dataset, recipe=recipe)
    [download] = set(folder(SCRATCH).glob("*/submission.csv")) - earlier
    assert download.read_bytes() == expected


@pytest.mark.filterwarnings("ignore:Rows were rejected")
@pytest.mark.parametrize("recipe", ["blend", "otto"])
@any_log(10)
def test_row_order_overlaps_and_pandas_change_nothing(frame, recipe, tmp_path):
    frame = frame.drop_duplicates()
    frame.to_csv(file := tmp_path / "log.csv", index=False)
    expected = submission(file, recipe, out := tmp_path / "out.csv")
    third = len(frame) // 3
    assert submission(frame.sample(frac=1, random_state=0), recipe, out) == expected
    assert submission([frame[third:], frame[: 2 * third]], recipe, out) == expected

    # One blank row makes floats of every column of integers, which long ids would not survive.
    long_ids = {name: str for name in frame if frame[name].astype(str).str.len().max() > 15}
    again = pd.read_csv(file, dtype=long_ids).reindex(range(len(frame) + 1))
    again.to_csv(file)
    assert submission(again, recipe, out) == submission(file, recipe, out) == expected
