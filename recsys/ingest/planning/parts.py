"""Tell apart the tables that come together: the log, its test file, products and users."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from recsys.core.errors import RecsysError
from recsys.ingest.aliases import plain
from recsys.ingest.formats.raw_table import Sheet
from recsys.ingest.inputs import Sources, listed, open_sheets
from recsys.ingest.planning.mapping import Roles, by_columns, find_column, log_roles, propose
from recsys.ingest.planning.proposal import Proposal
from recsys.ingest.questions import Question
from recsys.ingest.settings import Columns, Reading

Kind = Literal["log", "products", "users", "answers", "other"]

_SAID = {
    "answers": "was passed over: it is a submission, or labels",
    "other": "was passed over: it is not an event log",
}


class Mapped(NamedTuple):
    """A sheet of events. Sheets that have the same columns share one proposal."""

    sheet: Sheet
    roles: Roles
    proposal: Proposal


@dataclass
class Parts:
    log: list[Mapped] = field(default_factory=list)
    test: list[Mapped] = field(default_factory=list)
    tables: dict[Kind, list[Sheet]] = field(default_factory=dict)  # Products and users.
    notes: list[str] = field(default_factory=list)


def find_parts(sources: Sources, test: Sources, reading: Reading) -> Parts:
    """A zip, folder or workbook may hold any part. A file that is named itself must be usable."""
    of_log, of_test = (
        [open_sheets(source, reading) for source in listed(each)] for each in (sources, test)
    )
    if not of_log:
        raise RecsysError("There is no file to read. Give at least one.")
    mapped = _map([sheet for sheets in (*of_log, *of_test) for sheet in sheets], reading)
    parts = Parts()
    for sheets in of_test:
        logs = _logs(sheets, mapped)
        parts.test += [each for each in logs if _is_test_member(each.sheet)] or logs
    taken = {_origin(each.sheet) for each in parts.test}
    for sheets in of_log:
        _sort_out(sheets, mapped, taken, parts, reading)
    if not parts.log:
        _logs([sheet for sheets in of_log for sheet in sheets], mapped)
        raise RecsysError(
            f"{parts.test[0].sheet.name} cannot be both the log and the test file. Without a test "
            "file, the lists are for the log's own sessions."
        )
    return parts


def is_called_test(name: str) -> bool:
    return bool(re.search(r"(?<![a-z])test(?:ing|set|data)?(?![a-z])", name.lower()))


def kind_of(sheet: Sheet, reading: Reading) -> Kind:
    """What a table is, by its own looks."""
    names = [plain(name) for name in sheet.columns]
    if "labels" in names or any(name.startswith("labels.") for name in names):
        return "answers"
    ids = ("item", "user", "session", "order")
    own = {role: name for role, name in reading.columns if role in ids and name in sheet.columns}
    found = propose([sheet], Columns(**own))
    item, user, title = found["item"], found["user"], sheet.name.rpartition("/")[2].lower()
    if any(found[role] for role in ("session", "order", "type")) or (item and user):
        return "log"
    if not item and not user and (name := find_column(sheet.columns, "id")):
        key = found.columns[name]
        item = key if re.search("product|item|catalog|article|상품", title) else None
        user = key if re.search("user|customer|member|회원|고객", title) else None
    if (owners := item or user) and 2 * owners.n_distinct > len(owners.values):
        return "products" if item else "users"
    return "other"


def _map(sheets: Sequence[Sheet], reading: Reading) -> dict[int, Mapped | Question]:
    """For the `id` of each sheet, how it is a log, or why it is none."""
    mapped: dict[int, Mapped | Question] = {}
    for group in by_columns(sheets):
        try:
            proposal = propose(group, reading.columns)
            roles = log_roles(group[0], proposal, reading)
            mapped |= {id(sheet): Mapped(sheet, roles, proposal) for sheet in group}
        except Question as question:
            mapped |= dict.fromkeys(map(id, group), question)
    return mapped


def _logs(sheets: Sequence[Sheet], mapped: dict[int, Mapped | Question]) -> list[Mapped]:
    """Those of the sheets that are logs. If none is, the widest one's question is asked."""
    found = [mapped[id(sheet)] for sheet in sorted(sheets, key=lambda sheet: -len(sheet.columns))]
    if isinstance(found[0], Question) and all(isinstance(each, Question) for each in found):
        raise found[0]
    return [each for sheet in sheets if isinstance(each := mapped[id(sheet)], Mapped)]


def _sort_out(
    sheets: list[Sheet],
    mapped: dict[int, Mapped | Question],
    taken: set[object],
    parts: Parts,
    reading: Reading,
) -> None:
    """Add one source's sheets to the parts. `taken` are the origins of a chosen test file."""
    logs = [each for sheet in sheets if isinstance(each := mapped[id(sheet)], Mapped)]
    has_training = not all(_is_test_member(each.sheet) for each in logs)
    for sheet in sheets:
        found = mapped[id(sheet)]
        if isinstance(found, Mapped):
            if _origin(sheet) in taken or (has_training and _is_test_member(sheet)):
                parts.test += [] if taken else [found]
                parts.notes.append(f"{sheet.name} is a test file, so it is no part of the log.")
            else:
                parts.log.append(found)
            continue
        kind = kind_of(sheet, reading)
        table = parts.tables.setdefault(kind, []) if kind in ("products", "users") else None
        if table is not None and all(each.columns == sheet.columns for each in table):
            table.append(sheet)
        elif kind == "answers" or (logs and not (kind == "log" and _is_in_doubt(found))):
            parts.notes.append(f"{sheet.name} {_SAID.get(kind, _SAID['other'])}.")
        else:
            raise found


def _origin(sheet: Sheet) -> object:
    """The same for one table, by whichever path it was reached."""
    return (sheet.path, sheet.name.rpartition(sheet.path.name)[2]) if sheet.path else id(sheet)


def _is_in_doubt(question: Question) -> bool:
    return bool(getattr(question, "columns", ()))


def _is_test_member(sheet: Sheet) -> bool:
    """By its name inside its zip, folder or workbook."""
    return is_called_test(sheet.name.partition("/")[2])
