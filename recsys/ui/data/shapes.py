"""The overview's charts. None has more than a few hundred points."""

import altair as alt
import numpy as np
import pandas as pd

from recsys.data.overview import Overview
from recsys.data.types import CART, CLICK, ORDER
from recsys.ui.common.charts import BLUE, GREEN, HEAT, ORANGE, PINK, ranked_bars

_HEIGHT = 290
_COLOURS = {"click": BLUE, "like": PINK, "cart": ORANGE, "order": GREEN}
_PERIODS = {
    "1min": "minute", "15min": "quarter hour", "1h": "hour", "24h": "day", "168h": "week",
    "2184h": "13 weeks",
}  # fmt: skip
_WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_LENGTH_BARS = 20
_SHORT = "format(datum.value, '~s')"  # An axis's own format would write 0k.
_COUNTS = alt.Axis(labelExpr=_SHORT, tickCount=5, tickMinStep=1)
_EVERY_LABEL = alt.Axis(labelOverlap=False, labelFlush=False, labelLimit=240)


def over_time(facts: Overview, zone: str) -> alt.Chart:
    local = _local(facts, zone)
    span = local.index.max() - local.index.min()
    period = next((p for p in _PERIODS if span < 200 * pd.Timedelta(p)), "2184h")
    types = [name for name in _COLOURS if local[name].any()]
    counts = local[types].resample(period).sum()
    # Marked as UTC and drawn as UTC, so that the browser's own zone changes nothing.
    points = counts.tz_localize("UTC").rename_axis("time").reset_index()
    points = points.melt("time", var_name="type", value_name="events")
    points["from"] = points["time"].dt.strftime("%a %d %b %Y, %H:%M")
    colours = alt.Scale(domain=types, range=[_COLOURS[name] for name in types])
    lines = alt.Chart(points).mark_line(point=alt.OverlayMarkDef(size=14))
    chart: alt.Chart = lines.encode(
        alt.X("time:T", title=None, scale=alt.Scale(type="utc"), axis=alt.Axis(tickCount=6)),
        alt.Y("events:Q", title=f"Events per {_PERIODS[period]}", axis=_COUNTS),
        alt.Color("type:N", scale=colours, legend=alt.Legend(title=None, orient="top", offset=6)),
        tooltip=["from:N", "type:N", alt.Tooltip("events:Q", format=",")],
    )
    return chart.properties(height=_HEIGHT)


def by_hour_and_weekday(facts: Overview, zone: str) -> alt.Chart:
    events = _local(facts, zone).sum(axis=1)
    moments = pd.DatetimeIndex(events.index)
    counts = np.bincount(moments.day_of_week * 24 + moments.hour, events, 7 * 24)
    cells = {"weekday": np.repeat(_WEEKDAYS, 24), "hour": np.tile(np.arange(24), 7)}
    squares = alt.Chart(pd.DataFrame(cells | {"events": counts})).mark_rect()
    legend = alt.Legend(title="Events", labelExpr=_SHORT, gradientLength=120)
    chart: alt.Chart = squares.encode(
        alt.X("hour:O", title="Hour", axis=alt.Axis(labelAngle=0, values=list(range(0, 24, 3)))),
        alt.Y("weekday:N", sort=_WEEKDAYS, title=None, axis=_EVERY_LABEL),
        alt.Color("events:Q", scale=HEAT, legend=legend),
        tooltip=["weekday:N", "hour:O", alt.Tooltip("events:Q", format=",")],
    )
    return chart.properties(height=_HEIGHT)


def funnel(facts: Overview, n_sessions: int) -> alt.LayerChart:
    stages = {"click": CLICK, "cart": CART, "order": ORDER}
    counts = pd.Series({name: facts.sessions_with[code] for name, code in stages.items()})
    points = counts[counts > 0].rename_axis("type").reset_index(name="sessions")
    points["share"] = points["sessions"] / n_sessions
    scale = alt.Scale(domain=[0, 1.3 * points["sessions"].max()], nice=False)
    base = alt.Chart(points, height=_HEIGHT).encode(
        alt.X("sessions:Q", title="Sessions with such an event", axis=_COUNTS, scale=scale),
        alt.Y("type:N", sort=list(stages), title=None, axis=_EVERY_LABEL),
        tooltip=["type:N", alt.Tooltip("sessions:Q", format=",")],
    )
    colours = alt.Scale(domain=list(_COLOURS), range=list(_COLOURS.values()))
    blocks = base.mark_bar().encode(alt.Color("type:N", scale=colours, legend=None))
    shares = base.mark_text(align="left", dx=5, fontSize=14, color="gray")
    chart: alt.LayerChart = blocks + shares.encode(alt.Text("share:Q", format=".1%"))
    return chart


def session_lengths(facts: Overview) -> alt.Chart:
    """Bars of equal width. The last also holds the few sessions that are longer still."""
    lengths, sessions = facts.lengths.index.to_numpy(), facts.lengths.to_numpy()
    usual = lengths[np.searchsorted(sessions.cumsum(), 0.95 * sessions.sum())]
    width = next((w for w in (1, 2, 5, 10, 20, 50, 100) if w * _LENGTH_BARS >= usual), 500)
    counts = np.bincount(np.minimum((lengths - 1) // width, _LENGTH_BARS), sessions)
    labels = [
        f"{low}–{low + width - 1}" if width > 1 else str(low)
        for low in range(1, width * _LENGTH_BARS + 1, width)
    ] + [f"{width * _LENGTH_BARS + 1}+"]
    points = alt.Chart(pd.DataFrame({"events": labels[: len(counts)], "sessions": counts}))
    axis = alt.Axis(labelAngle=0, values=labels[:: 2 if width == 1 else 4], labelOverlap=False)
    chart: alt.Chart = points.mark_bar(color=BLUE).encode(
        alt.X("events:N", sort=labels, title="Events in the session", axis=axis),
        alt.Y("sessions:Q", title="Sessions", axis=_COUNTS),
        tooltip=["events:N", alt.Tooltip("sessions:Q", format=",")],
    )
    return chart.properties(height=_HEIGHT)


def long_tail(facts: Overview) -> alt.Chart:
    ranks = np.unique(np.geomspace(1, len(facts.popularity), 150).round().astype(int))
    points = pd.DataFrame({"rank": ranks, "events": facts.popularity[ranks - 1]})
    axis = alt.Axis(labelExpr=_SHORT, values=[10**power for power in range(10)])
    scale = alt.Scale(type="log", domainMin=1, nice=False)
    chart: alt.Chart = (
        alt.Chart(points)
        .mark_line(color=BLUE, point=len(ranks) < 20)
        .encode(
            alt.X("rank:Q", title="Item's rank by popularity (log scale)", scale=scale, axis=axis),
            alt.Y("events:Q", title="Events (log scale)", scale=scale, axis=axis),
            tooltip=[alt.Tooltip("rank:Q", format=","), alt.Tooltip("events:Q", format=",")],
        )
    )
    return chart.properties(height=_HEIGHT)


def bars(labels: list[str], values: list[float], title: str, number_format: str) -> alt.Chart:
    chart = ranked_bars(labels, values, title, number_format)
    return chart.properties(height=80 + 24 * len(labels))


def _local(facts: Overview, zone: str) -> pd.DataFrame:
    return facts.activity.tz_convert(zone).tz_localize(None)
