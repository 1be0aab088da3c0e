"""What can only be checked once every row has been seen."""

import shlex

import numpy as np

from recsys.core.errors import RecsysError
from recsys.data.log import EventLog
from recsys.data.types import MICROSECONDS
from recsys.ingest.planning.meanings import REFUNDS, event_key
from recsys.ingest.planning.plan import Plan, each_file
from recsys.ingest.questions import WhichColumn, WhichEvents
from recsys.ingest.receipt import RowCounts
from recsys.ingest.rows.repeats import returns_once


def check_rows(
    plans: list[Plan], file_counts: list[RowCounts], *, may_only_undo: bool = False
) -> RowCounts:
    """The sum of the files' counts, if they leave no question open and hold an event."""
    total = RowCounts()
    files = list(zip(each_file(plans), file_counts, strict=True))
    for (name, _), counts in files:
        counts.refuse_if_mostly_broken(name)
        total.add(counts)
    total.returns = [returns_once(file_counts)]
    if not total.rows:
        raise RecsysError(f"{plans[0].table.name} is empty: it has a header and no rows.")
    for (_, plan), counts in files:
        if counts.unknown_names:
            raise WhichEvents(str(plan.roles.type), total.unknown_names)
    for row_filter in plans[0].filters:
        row_filter.require_match(total.filter_values, plans[0].table)
    is_undoing = may_only_undo and (len(total.returns[0]) or total.void)
    if (left_out := total.ignored + total.rejected).total() == total.rows and not is_undoing:
        listed = "; ".join(f"{count:,}: {reason}" for reason, count in left_out.most_common(5))
        raise RecsysError(f"No event is left. Rows left out: {listed}. Check those settings.")
    return total


def refuse_reused_numbers(log: EventLog, plan: Plan) -> None:
    """An order's lines share a time. If many lie hours apart, a number means several orders."""
    roles = plan.roles
    if not (roles.has_order_lines and roles.time) or plan.reading.columns.scope is not None:
        return
    spans = log.time[log.offsets[1:] - 1] - log.time[log.offsets[:-1]]
    if (n_long := np.count_nonzero(spans > 3600 * MICROSECONDS)) <= max(3, 0.1 * len(spans)):
        return
    is_inner = ~np.isin(np.arange(1, len(log)), log.offsets)
    moves_on = np.diff(log.time)[is_inner] > 0
    changes = {
        n: np.diff(log.column(n).indices.fill_null(-1))[is_inner] != 0 for n in log.column_names
    }
    columns = [name for name, each in changes.items() if (each == moves_on).mean() > 0.95]
    columns = list(dict.fromkeys([*columns, roles.date or roles.time]))
    raise WhichColumn(
        f"The lines of {n_long:,} of the {len(spans):,} orders lie over an hour apart, so the "
        f"numbers in {roles.order} may start again in each store or on each day. Choose the column "
        f"that they count within (--column {shlex.quote(f'scope={columns[0]}')}), or none "
        "(--column scope=).",
        "scope",
        columns,
    )


def idle_settings(plans: list[Plan], counts: RowCounts, has_strays: bool) -> dict[str, str]:
    """The fields of `Reading` that have nothing to act on in these files, each with the reason."""
    reading, first = plans[0].reading, plans[0]
    roles = {role for plan in plans for role in plan.roles.columns}
    has_states = any(plan.conventions.states or plan.conventions.void_flags for plan in plans)
    # To ignore an event that does not occur is a sound precaution.
    named = [
        name for name, meaning in reading.events if meaning != "ignored" or "type" not in roles
    ]
    absent = [name for name in named if event_key(name) not in counts.event_keys]
    untimed = "time" not in roles and "the log has no time column"
    reasons = {
        "header": any(plan.table.has_header is (not reading.header) for plan in plans)
        and "the file's format always names its columns",
        "layout": reading.layout == "baskets"
        and first.roles.item != "item"
        and "only text files and workbooks can hold a basket in each row",
        "events": absent and f"no row has the event '{absent[0]}'",
        "idle_gap": untimed
        or ("session" in roles and not has_strays and "every event has its session already"),
        "sessions_per_user": not {"session", "user"} <= roles
        and "the log lacks a session or a user column",
        **dict.fromkeys(("time_unit", "date_order", "time_zone"), untimed),
        "keep_returns": not ("quantity" in roles or has_states or REFUNDS & counts.event_keys)
        and "the log has no quantity and no order status",
    }
    return {name: reason for name, reason in reasons.items() if isinstance(reason, str)}
