import pandas as pd
import pyarrow as pa
import pytest

from recsys.ingest.read import import_log
from recsys.ingest.settings import Reading
from recsys.ui.data import overview
from recsys.workspace.datasets import add_dataset, open_dataset
from tests.pages.widgets import column


def dataset_of(**columns):
    return add_dataset("log", Reading(), import_log(pd.DataFrame(columns)))


def charts(app):
    """Each chart's points."""
    return [
        pa.ipc.open_stream(chart.proto.datasets[0].data.data).read_pandas()
        for chart in app.main.get("vega_lite_chart")
    ]


def test_the_demo_shows_every_chart_from_few_points(open_page):
    app = open_page("data")
    assert app.main.metric[0].value == f"{len(open_dataset('demo').log):,}"
    assert not app.main.warning
    assert len(charts(app)) == 7
    log = open_dataset("demo").log
    assert column(app, "Top items")[0] == log.item_ids[log.item_counts.argmax()].as_py()
    assert max(map(len, charts(app))) < 1000
    assert charts(app)[-1]["label"].tolist() == [
        "to 17",
        "18-24",
        "25-35",
        "36-44",
        "45-54",
        "55 up",
        "(missing)",
    ]


def test_conversion_has_one_bar_for_each_value(open_page):
    assert charts(open_page("data", conversion="gender"))[-1]["label"].tolist() == [
        "F",
        "M",
        "(missing)",
        "un_gender",
    ]


@pytest.mark.parametrize("column", ["price", "user", "category1_name"])
def test_conversion_by_any_column(column, open_page):
    rates = charts(open_page("data", conversion=column))[-1]["value"]
    assert 1 < len(rates) <= 12
    assert rates.between(0, 100).all()


@pytest.mark.parametrize(("zone", "cell"), [("UTC", ["Sun", 22]), ("Asia/Seoul", ["Mon", 7])])
def test_hours_follow_the_time_zone(zone, cell, open_page):
    dataset = dataset_of(session=[1], aid=["a"], ts=["2022-07-31 22:00:00Z"])
    hours = charts(open_page("data", dataset=dataset, zone=zone))[-1]
    assert hours[hours["events"] > 0][["weekday", "hour"]].to_numpy().tolist() == [cell]


def test_a_sparse_log_without_times_says_so(open_page):
    app = open_page("data", dataset=dataset_of(session=[1, 1, 2, 2], aid=list("abcd")))
    assert "too sparse" in app.main.warning[0].value
    assert app.main.metric[4].value == "unknown"
    assert len(charts(app)) == 2


def test_a_second_visit_counts_nothing_again(open_page, monkeypatch):
    open_page("data")
    monkeypatch.setattr(overview, "overview_of", None)
    monkeypatch.setattr(overview, "conversion", None)
    assert len(charts(open_page("data"))) == 7
