"""Tell apart the tables that come together: the log, its test file, products and users."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from recsys.core.errors import RecsysError
from recsys.ingest.aliases import is_called_test, name_key
from recsys.ingest.formats.input_file import InputFile
from recsys.ingest.formats.raw_table import RawTable
from recsys.ingest.inputs import TablesLike, open_each
from recsys.ingest.planning.mapping import Roles, by_columns, find_column, log_roles, propose
from recsys.ingest.planning.proposal import Proposal
from recsys.ingest.questions import Question
from recsys.ingest.receipt import FileNotes
from recsys.ingest.settings import Columns, Reading

Kind = Literal["log", "products", "users", "answers", "other"]


class Mapped(NamedTuple):
    """A table of events. Tables that have the same columns share one proposal."""

    table: RawTable
    roles: Roles
    proposal: Proposal


@dataclass
class LogParts:
    log: list[Mapped] = field(default_factory=list)
    test: list[Mapped] = field(default_factory=list)
    side_tables: dict[Kind, list[RawTable]] = field(default_factory=dict)  # Products and users.
    notes: FileNotes = field(default_factory=FileNotes)


def find_parts(sources: TablesLike, test: TablesLike, reading: Reading) -> LogParts:
    """A zip, folder or workbook may hold any part. A file that is named itself must be usable."""
    of_log, of_test = open_each(sources, reading), open_each(test, reading)
    if not of_log:
        raise RecsysError("There is no file to read. Give at least one.")
    tested = _origins(table for tables in of_test for table in tables)
    of_log = [[each for table in tables for each in _parted(table, tested)] for tables in of_log]
    mapped = _map([table for tables in (*of_log, *of_test) for table in tables], reading)
    parts = LogParts()
    for tables in of_test:
        logs = _logs(tables, mapped)
        parts.test += [each for each in logs if _is_test_member(each.table)] or logs
    taken = _origins(each.table for each in parts.test)
    for tables in of_log:
        _sort_out(tables, mapped, taken, parts, reading)
    if not parts.log:
        _logs([table for tables in of_log for table in tables], mapped)
        raise RecsysError(
            f"{parts.test[0].table.name} cannot be both the log and the test file. Without a test "
            "file, the lists are for the log's own sessions."
        )
    return parts


def kind_of(table: RawTable, reading: Reading) -> Kind:
    """What a table is, by its own looks."""
    names = [name_key(name) for name in table.columns]
    if "labels" in names or any(name.startswith("labels.") for name in names):
        return "answers"
    ids = ("item", "user", "session", "order")
    own = {role: name for role, name in reading.columns if role in ids and name in table.columns}
    found = propose([table], Columns(**own))
    item, user, title = found["item"], found["user"], table.name.rpartition("/")[2].lower()
    if any(found[role] for role in ("session", "order", "type")) or (item and user):
        return "log"
    if not item and not user and (name := find_column(table.columns, "id")):
        key = found.columns[name]
        item = key if re.search("product|item|catalog|article|상품", title) else None
        user = key if re.search("user|customer|member|회원|고객", title) else None
    if (owners := item or user) and 2 * owners.n_distinct > len(owners.values):
        return "products" if item else "users"
    return "other"


def _map(tables: Sequence[RawTable], reading: Reading) -> dict[int, Mapped | Question]:
    """For the `id` of each table, how it is a log, or why it is none."""
    mapped: dict[int, Mapped | Question] = {}
    for group in by_columns(tables):
        try:
            proposal = propose(group, reading.columns)
            roles = log_roles(group[0], proposal, reading)
            mapped |= {id(table): Mapped(table, roles, proposal) for table in group}
        except Question as question:
            mapped |= dict.fromkeys(map(id, group), question)
    return mapped


def _logs(tables: Sequence[RawTable], mapped: dict[int, Mapped | Question]) -> list[Mapped]:
    """Those of the tables that are logs. If none is, the widest one's question is asked."""
    found = [mapped[id(table)] for table in sorted(tables, key=lambda table: -len(table.columns))]
    if isinstance(found[0], Question) and all(isinstance(each, Question) for each in found):
        raise found[0]
    return [each for table in tables if isinstance(each := mapped[id(table)], Mapped)]


def _sort_out(
    tables: list[RawTable],
    mapped: dict[int, Mapped | Question],
    taken: set[object],
    parts: LogParts,
    reading: Reading,
) -> None:
    """Add one source's tables to the parts. `taken` are the origins of a chosen test file."""
    logs = [each for table in tables if isinstance(each := mapped[id(table)], Mapped)]
    has_training = not all(_is_test_member(each.table) for each in logs)
    for table in tables:
        found = mapped[id(table)]
        if isinstance(found, Mapped):
            if _origins([table]) & taken or (has_training and _is_test_member(table)):
                parts.test += [] if taken else [found]
                parts.notes.add(table.names, "is a test file, so it is no part of the log")
            else:
                parts.log.append(found)
            continue
        _refuse_order_headers(table, logs)
        kind = kind_of(table, reading)
        alike = parts.side_tables.setdefault(kind, []) if kind in ("products", "users") else None
        if alike is not None and all(each.columns == table.columns for each in alike):
            alike.append(table)
        elif kind == "answers" or (logs and not (kind == "log" and _is_in_doubt(found))):
            what = "a submission, or labels" if kind == "answers" else "not an event log"
            parts.notes.add(table.names, f"was passed over: it is {what}")
        else:
            raise found


def _refuse_order_headers(table: RawTable, logs: Sequence[Mapped]) -> None:
    """Without them, cancelled orders would count as purchases."""
    lines = [each.table.name for each in logs if each.roles.order and not each.roles.status]
    if lines and (found := propose([table], Columns()))["order"] and (status := found["status"]):
        raise RecsysError(
            f"{table.name} tells how each order went ({status.name}), and {lines[0]} holds the "
            "orders' lines. Join the two by order number and give that table, or the lines alone."
        )


def _origins(tables: Iterable[RawTable]) -> set[object]:
    """The same for one file's table, by whichever path it was reached."""
    return {
        (each.path, each.name.rpartition(each.path.name)[2]) if each.path else id(each)
        for table in tables
        for each in list[InputFile | RawTable](table.files) or [table]
    }


def _parted(table: RawTable, tested: set[object]) -> list[RawTable]:
    """Files that were joined come apart again if one may be the test file."""
    return table.apart() if table.files and tested and _origins([table]) & tested else [table]


def _is_in_doubt(question: Question) -> bool:
    return bool(getattr(question, "columns", ()))


def _is_test_member(table: RawTable) -> bool:
    """By its name inside its zip, folder or workbook."""
    return is_called_test(table.name.partition("/")[2])
