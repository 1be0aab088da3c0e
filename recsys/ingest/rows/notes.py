"""What the reader decided or passed over, beyond the counts."""

from recsys.core.settings import format_duration
from recsys.data.log import EventLog
from recsys.data.types import ORDER
from recsys.ingest.planning.plan import Plan, each_file
from recsys.ingest.receipt import FileNotes, RowCounts
from recsys.ingest.settings import DATE_ORDER_NAMES


def reading_notes(
    plans: list[Plan], file_counts: list[RowCounts], log: EventLog, has_strays: bool
) -> list[str]:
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
    return notes + _on_files(plans, file_counts)


def _on_files(plans: list[Plan], file_counts: list[RowCounts]) -> list[str]:
    notes = FileNotes()
    for plan in plans:
        table, meaning = plan.table, plan.conventions.meanings["click"]
        mark = "an order number" if plan.roles.order else plan.roles.quantity and "a quantity"
        rule = "each row is a click" if meaning == "click" else f"each row is taken as: {meaning}"
        rule = f"each row with {mark} is an order" if mark else rule
        titles = "a title row" if table.title_lines == 1 else f"{table.title_lines} title rows"
        facts = {
            f"has no event type column, so {rule}": not plan.roles.type,
            f"has {titles} above its table": table.title_lines,
            "is a hidden sheet, and was read": table.is_hidden,
        }
        for fact in filter(facts.get, facts):
            notes.add(table.names, fact)
    files = zip(each_file(plans), file_counts, strict=True)
    notes.add([name for (name, _), counts in files if not counts.rows], "has no rows")
    return notes.sentences()
