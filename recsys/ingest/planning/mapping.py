"""Which column of a table plays which role."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence

import pyarrow as pa

from recsys.data.cells import text
from recsys.ingest.aliases import name_key, role_fit
from recsys.ingest.formats.raw_table import RawTable
from recsys.ingest.planning.proposal import Proposal
from recsys.ingest.questions import WhichColumn, WhichLayout
from recsys.ingest.settings import Columns, Reading

_SHOWN_COLUMNS = 20
_SAMPLED_ROWS = 5_000
_SAMPLED_TABLES = 50


class Roles(Columns):
    """Once settled: the name of each role's column as the table spells it, or None for none."""

    @property
    def columns(self) -> dict[str, str]:
        """The roles that have a column."""
        return {role: name for role, name in self if name}

    @property
    def has_order_lines(self) -> bool:
        """Whether a session is an order, and the rows are its lines."""
        return self.order is not None and self.order == self.session


def find_column(columns: list[str], wanted: str) -> str | None:
    """The column with a name, however it is spaced and cased, or at a position from 1."""
    if wanted in columns:
        return wanted
    by_name = {name_key(name): name for name in reversed(columns)}
    by_position = {str(position): name for position, name in enumerate(columns, 1)}
    return by_name.get(name_key(wanted)) or by_position.get(wanted.strip())


def by_alias(columns: list[str], role: str) -> str | None:
    """The column whose name best fits a role, if any does."""
    named = (name for name in columns if role_fit(name, role))
    return max(named, key=lambda name: role_fit(name, role), default=None)


def propose(tables: Sequence[RawTable], chosen: Columns) -> Proposal:
    """One proposal for tables that have the same columns."""
    roles = {role: _chosen(tables[0], role, name) for role, name in chosen if name is not None}
    free = set(tables[0].columns) - set(roles.values())
    known = {role: role for role in tables[0].roles if role in free}
    return Proposal(first_rows(tables), known | roles)


def propose_roles(table: RawTable, chosen: Columns) -> Roles:
    """The chosen columns, and for each other role the one that the table suggests, if any."""
    return Roles(**propose([table], chosen).roles)


def by_columns(tables: Iterable[RawTable]) -> list[list[RawTable]]:
    """Groups of the tables that have the same columns."""
    alike = defaultdict(list)
    for table in tables:
        alike[tuple(table.columns)].append(table)
    return list(alike.values())


def first_rows(tables: Sequence[RawTable], most: int = _SAMPLED_ROWS) -> pa.RecordBatch:
    """Text from the start of some tables that have the same columns."""
    tables = tables[:: 1 + len(tables) // _SAMPLED_TABLES]
    starts = [table.sample.cells[: most // len(tables)] for table in tables]
    names = tables[0].columns
    return pa.record_batch({c: pa.concat_arrays([text(s[c]) for s in starts]) for c in names})


def log_roles(table: RawTable, proposal: Proposal, reading: Reading) -> Roles:
    """The roles of a table that must be an event log, or else the question that leads to them."""
    roles = Roles(**proposal.roles)
    if table.is_ragged and not reading.columns.item:
        raise WhichLayout(table.name)
    if roles.item and roles.item in (roles.session, roles.time, roles.type):
        raise WhichColumn(f"'{roles.item}' cannot be the item and play another role too.")
    lacking = {"session or user": roles.session or roles.user, "item": roles.item}
    if needed := [role for role, column in lacking.items() if not column]:
        raise _which_ids(table, proposal, needed)
    refuse_doubts(table, proposal)
    return roles


def refuse_doubts(table: RawTable, proposal: Proposal) -> None:
    for role, columns in proposal.doubts.items():
        raise WhichColumn(
            f"{table.name} has several columns that could be the {role}: {', '.join(columns)}. "
            f"Choose one (--column {shlex.quote(f'{role}={columns[0]}')}), or none "
            f"(--column {role}=).",
            role,
            columns,
        )


def column_list(columns: list[str]) -> str:
    more = ", …" if len(columns) > _SHOWN_COLUMNS else "."
    return f"The columns are: {', '.join(name[:60] for name in columns[:_SHOWN_COLUMNS])}{more}"


def _chosen(table: RawTable, role: str, wanted: str) -> str | None:
    found = find_column(table.columns, wanted) if wanted else None
    if wanted and not found and role != "price":  # That may be the product table's.
        raise WhichColumn(
            f"{table.name} has no column '{wanted}' for the {role.replace('_', ' ')}. Give a name, "
            f"or a position from 1. {column_list(table.columns)}"
        )
    return found


def _which_ids(table: RawTable, proposal: Proposal, needed: list[str]) -> WhichColumn:
    by = "NAME" if table.has_header else "POSITION"
    flags = " ".join(f"--column {role.split()[0]}={by}" for role in needed)
    if table.has_header:
        return WhichColumn(
            f"{table.name} has no {' column and no '.join(needed)} column that can be told by its "
            f"name or values. Choose yourself ({flags}). {column_list(table.columns)}"
        )
    found = [f"the {role} is {name}" for role, name in proposal.roles.items() if name]
    rest = [
        f"{each.name} ({', '.join(each.values.unique()[:3].to_pylist()):.60})"
        for each in proposal.unused[:_SHOWN_COLUMNS]
    ]
    return WhichColumn(
        f"{table.name} has no header. "
        + (f"By its values, {' and '.join(found)}. " if found else "")
        + f"Choose the {' and the '.join(needed)} by position from 1 ({flags}), "
        f"among: {'; '.join(rest)}."
    )
