from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import recsys
from recsys.experiments.comparison import compare, interval, mean_interval
from recsys.scoring.metrics import Hits
from tests.logs import log_of


def clicks(found, count):
    possible = np.tile(np.int8([1, 0, 0]), (count, 1))
    return Hits(possible * (np.arange(count) < found)[:, None], possible)


def test_one_session_is_too_few_for_a_score(cli):
    log = Path(__file__).parents[1] / "exports" / "one_session_scored.csv"
    printed = cli("evaluate", log, code=2)
    assert "One session is too few for a score" in printed.err
    assert not printed.out


def test_ten_sessions_are_the_fewest():
    def log(count):
        return log_of([(s, item, 10 * s + item, 0) for s in range(count) for item in (1, 2)])

    assert recsys.evaluate(log(50)).sessions == 10
    with pytest.raises(recsys.RecsysError, match="9 sessions are too few"):
        recsys.evaluate(log(45))


@pytest.mark.parametrize("count", [10, 30, 1000])
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_intervals_are_near_wilsons_even_where_every_session_agrees(count, share):
    ours = interval(clicks(round(share * count), count))
    wilson = stats.binomtest(round(share * count), count).proportion_ci(method="wilson")
    assert ours.low <= share <= ours.high
    assert ours.high - ours.low == pytest.approx(wilson.high - wilson.low, rel=0.3)


def test_a_few_sessions_settle_no_comparison():
    same = compare(clicks(10, 10), clicks(10, 10))
    assert same.low < 0 < same.high
    assert compare(clicks(4, 10), clicks(0, 10)).verdict == "too close to call"
    assert compare(clicks(10, 10), clicks(0, 10)).verdict == "better"


def test_a_mean_has_students_interval():
    values = np.array([0.2, 0.5, 0.4])
    found = mean_interval(values)
    wanted = stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(wanted))
