"""Which column of a sheet plays which role."""

from dataclasses import dataclass
from typing import Protocol

from recsys.events.aliases import COLUMN_ALIASES, plain
from recsys.events.formats.sheet import Sheet
from recsys.events.questions import WhichColumn
from recsys.events.settings import Columns, Reading

_SHOWN_COLUMNS = 20


class Table(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def columns(self) -> list[str]: ...


@dataclass(frozen=True)
class Roles:
    """The name of each role's column, as the sheet spells it."""

    session: str | None = None
    user: str | None = None
    item: str | None = None
    time: str | None = None
    type: str | None = None
    item_name: str | None = None
    order: str | None = None
    quantity: str | None = None
    date: str | None = None
    offset: str | None = None

    @property
    def has_order_lines(self) -> bool:
        """Whether a session is an order, and the rows are its lines."""
        return self.order is not None and self.order == self.session


def find_column(columns: list[str], wanted: str) -> str | None:
    """The column with a name, however it is spaced and cased, or at a position from 1."""
    if wanted in columns:
        return wanted
    by_name = {plain(name): name for name in reversed(columns)}
    by_position = {str(position): name for position, name in enumerate(columns, 1)}
    return by_name.get(plain(wanted)) or by_position.get(wanted.strip())


def by_alias(columns: list[str], role: str) -> str | None:
    return next(filter(None, (find_column(columns, name) for name in COLUMN_ALIASES[role])), None)


def propose_roles(sheet: Table, chosen: Columns) -> Roles:
    """The chosen columns, and for each other role the one that the header suggests, if any."""
    roles = {role: _chosen(sheet, role, name) for role, name in chosen if name is not None}
    is_open = {role: name is None for role, name in chosen}
    if is_open["order"] and any(plain(name).startswith("lineitem") for name in sheet.columns):
        roles["order"] = find_column(sheet.columns, "name")  # Shopify's name for it.
    for role in COLUMN_ALIASES:
        if is_open[role] and not roles.get(role):
            # The order number may also be the session; no other column plays two roles.
            taken = {name for other, name in roles.items() if (role, other) != ("order", "session")}
            roles[role] = by_alias([name for name in sheet.columns if name not in taken], role)

    if is_open["item"] and not roles["item"]:
        roles["item"], roles["item_name"] = roles["item_name"], None
    if is_open["time"] and not roles["time"]:
        roles["time"], roles["date"] = roles["date"], None
    if is_open["session"] and not roles["session"] and not (roles["type"] and roles["user"]):
        roles["session"] = roles["order"]
    return Roles(**roles)


def find_roles(sheet: Sheet, reading: Reading) -> Roles:
    """`propose_roles`, for a sheet that must be an event log."""
    roles = propose_roles(sheet, reading.columns)
    if roles.item and roles.item in (roles.session, roles.time, roles.type):
        raise WhichColumn(f"'{roles.item}' cannot be the item and play another role too.")
    if roles.item and (roles.session or roles.user):
        return roles
    if not sheet.has_header:
        raise WhichColumn(
            f"{sheet.name} has no header, so give each role's column by its position from 1 "
            f"(--column session=1 --column time=2 --column item=3). {_first_row(sheet)}"
        )
    lacking, role = ("session or user", "session") if roles.item else ("item", "item")
    raise WhichColumn(
        f"{sheet.name} has no {lacking} column that is known by name. Choose it "
        f"(--column {role}=NAME). {column_list(sheet.columns)}"
    )


def column_list(columns: list[str]) -> str:
    more = ", …" if len(columns) > _SHOWN_COLUMNS else "."
    return f"The columns are: {', '.join(name[:60] for name in columns[:_SHOWN_COLUMNS])}{more}"


def _chosen(sheet: Table, role: str, wanted: str) -> str | None:
    found = find_column(sheet.columns, wanted)
    if wanted and not found:
        raise WhichColumn(
            f"{sheet.name} has no column '{wanted}' for the {role.replace('_', ' ')}. Give a name, "
            f"or a position from 1. {column_list(sheet.columns)}"
        )
    return found


def _first_row(sheet: Sheet) -> str:
    rows = sheet.sample.cells[:1].to_pylist()
    return "".join(f"Its first row is: {', '.join(map(str, row.values())):.200}" for row in rows)
