"""What the reader decided or passed over, beyond the counts."""

from recsys.core.settings import format_duration
from recsys.data.log import EventLog
from recsys.data.types import ORDER
from recsys.ingest.planning.plan import Plan
from recsys.ingest.settings import DATE_ORDER_NAMES


def reading_notes(plans: list[Plan], log: EventLog, has_strays: bool) -> list[str]:
    first, notes = plans[0], []
    if first.splits_users:
        gap = format_duration(first.reading.idle_gap)
        notes.append(f"There is no session column, so a user's pause of over {gap} starts one.")
    elif not first.roles.session:
        notes.append("There is no session column, so each user is one session.")
    if first.conventions.has_sessions_per_user:
        notes.append("Session ids repeat across users, so each is joined to its user's.")
    if has_strays:
        notes.append("Rows without a session id were placed by their user and time.")
    for role, ids in first.conventions.placeholders.items():
        notes += [f"The {role} id '{id_}' was taken to mean that there is none." for id_ in ids]
    if (status := first.roles.status) in log.column_names and not first.reading.keep_returns:
        states = log.column(status).filter(log.type == ORDER).drop_null().unique().to_pylist()
        notes.append(f"Purchases have these values of {status}: {', '.join(sorted(states)):.300}.")
    if not log.has_time:
        order = first.roles.sequence or "their rows"
        notes.append(f"There is no time column, so events are in the order of {order}.")
    if first.style.date_order:
        notes.append(f"Dates were read as {DATE_ORDER_NAMES[first.style.date_order]}.")
    return notes + _on_types(plans) + [note for plan in plans for note in _on_table(plan)]


def _on_types(plans: list[Plan]) -> list[str]:
    untyped: dict[str, list[str]] = {}
    for plan in plans:
        mark = "an order number" if plan.roles.order else plan.roles.quantity and "a quantity"
        meaning = plan.conventions.meanings["click"]
        rule = "each row is a click" if meaning == "click" else f"each row is taken as: {meaning}"
        rule = f"each row with {mark} is an order" if mark else rule
        if not plan.roles.type:
            untyped.setdefault(rule, []).append(plan.table.name)
    return [
        f"{names[0] if len(names) == 1 else f'Each of {len(names):,} files'} has no event type "
        f"column, so {rule}."
        for rule, names in untyped.items()
    ]


def _on_table(plan: Plan) -> list[str]:
    table = plan.table
    facts = {
        f"Title rows above the table in {table.name}: {table.title_lines}.": table.title_lines,
        f"{table.name} is a hidden sheet, and was read.": table.is_hidden,
        f"{table.name} has no rows.": not table.sample.cells.num_rows,
    }
    return [note for note, holds in facts.items() if holds]
