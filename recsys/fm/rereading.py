"""Rows to score, read as the model's training rows were."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from recsys.core.errors import RecsysError
from recsys.data.log import USER
from recsys.fm.inputs.choosing import passing_rows
from recsys.fm.inputs.lazy_table import EVENT_TYPE, ITEM, TIME, LazyTable, readers_of
from recsys.fm.inputs.libfm import as_trained
from recsys.fm.inputs.options import LOGS_ONLY, TIME_OPTIONS, refuse_idle_settings
from recsys.fm.inputs.roles import TIME_ROLES, ids_of_people, side_columns, times_of
from recsys.fm.predictions import ScoredRows
from recsys.fm.report import Preparation
from recsys.ingest.aliases import name_key
from recsys.ingest.formats.columnar import frame_table
from recsys.ingest.inputs import TableLike, TablesLike
from recsys.ingest.planning.mapping import Roles, find_column, propose_roles
from recsys.ingest.planning.time_style import settle_date_column
from recsys.ingest.questions import WhichColumn, WhichEncoding
from recsys.ingest.settings import Columns, Reading
from recsys.ingest.tables import read_rows

_NO_PART = "plays no part in this model's predictions. Leave it out."


def scored_rows(
    data: TablesLike,
    trained: Preparation,
    usual: Reading,
    given: Reading,
    joins: Mapping[str, TableLike],
) -> ScoredRows:
    """`usual` is the model's reading, which the settings that `given` names overrule.

    `joins` holds the product and user tables, by role.
    """
    named = {n: given.at(n) for n in given.model_fields_set if given.at(n) not in (None, ())}
    # The files' own evidence comes first: an older code page would take UTF-8 without complaint.
    fresh = {"encoding": "utf-8", "encodings": (), "date_order": None, "columns": Columns()}
    reading = usual.replace(**fresh | named)
    try:
        return _scored(data, trained, usual, reading, joins)
    except WhichEncoding:
        if "encoding" in named:
            raise
    encodings = (*reading.encodings, *usual.encodings)
    reading = reading.replace(encoding=usual.encoding, encodings=encodings)
    return _scored(data, trained, usual, reading, joins)


def _scored(
    data: TablesLike,
    trained: Preparation,
    usual: Reading,
    reading: Reading,
    joins: Mapping[str, TableLike],
) -> ScoredRows:
    refuse_idle_settings(reading, LOGS_ONLY, _NO_PART, usual)
    rows = read_rows(data, reading)
    source, notes = _source(rows.cells, trained, usual, reading, joins)
    passes = passing_rows(source.spelled(rule.column for rule in reading.filters), reading.filters)
    if not passes.any():
        raise RecsysError("No row passes all the filters. Loosen them.")
    if rows.damage:
        notes.append(f"Lines without a prediction: {rows.is_broken.sum():,}. {rows.damage}")
    if not passes.all():
        notes.append(f"Rows left out by the filters: {(~passes).sum():,}.")
    places = np.flatnonzero(passes & ~rows.is_broken)
    source = source if len(places) == source.size else source.take(places)
    return ScoredRows(
        source, places, len(rows.cells), rows.cells.take, np.flatnonzero(passes), tuple(notes)
    )


def _source(
    table: pa.Table,
    trained: Preparation,
    usual: Reading,
    reading: Reading,
    joins: Mapping[str, TableLike],
) -> tuple[LazyTable, list[str]]:
    fields = {field.name: field.group for field in trained.fields}
    own, times = (
        readers_of(as_trained(table, fields)),
        {usual.columns.at(role) for role in TIME_ROLES},
    )
    # A table may give the hour itself, in place of a time.
    derived = {n for n, group in fields.items() if group != n and (n not in own or n in times)}
    ids = [role for role in (ITEM, USER) if trained.label == EVENT_TYPE and role in fields]
    has_time = any(fields[name] == TIME for name in derived)
    needed = [*dict.fromkeys((*ids, *joins)), *(TIME_ROLES if has_time else ())]
    idle = [f"columns.{role}" for role in Columns.model_fields if role not in needed]
    refuse_idle_settings(reading, [*idle, *(() if has_time else TIME_OPTIONS)], _NO_PART, usual)
    roles, notes = _roles(table, needed, trained, usual.columns, reading.columns)

    used = {name_key(name) for name in (*fields.values(), *(r.column for r in reading.filters))}
    readers = {name: read for name, read in own.items() if name not in derived}
    readers |= {role: own[getattr(roles, role)] for role in ids}
    if USER in ids and usual.columns.user:
        readers[USER] = lambda: ids_of_people(own[str(roles.user)]())
    for role, file in joins.items():
        side = side_columns(table, role, getattr(roles, role), file, reading)
        # Training gave a column its table's name only if the name was taken.
        columns = {full if full in fields else name: read for name, full, read in side}
        if not {name_key(name) for name in columns} & used:
            raise RecsysError(f"The {role} table {_NO_PART}")
        readers |= columns
    time = times_of(table, roles, reading, usual.date_order)[0] if has_time else None
    if time is not None and reading.time_zone != usual.time_zone:
        as_usual = reading.replace(time_zone=usual.time_zone)
        if np.array_equal(time, times_of(table, roles, as_usual, usual.date_order)[0]):
            raise RecsysError(
                f"The time zone {reading.time_zone} changes none of these times, and the model "
                f"learned its hours in {trained.time_zone}. Leave it out, or train again with it."
            )
    return LazyTable(len(table), readers, time, time_zone=trained.time_zone), notes


def _roles(
    table: pa.Table, needed: list[str], trained: Preparation, usual: Columns, given: Columns
) -> tuple[Roles, list[str]]:
    """The given columns, else the model's, else proposed ones; and a note on each of those."""
    if not needed:
        return Roles(), []
    names = table.column_names
    kept = {role: name for role, name in usual if name == "" or (name and find_column(names, name))}
    chosen = Columns(**kept | given.model_dump(exclude_none=True))
    raw, notes = frame_table(table), []
    roles = propose_roles(raw, chosen)
    roles = settle_date_column(raw, roles) if "time" in needed else roles
    features = {*trained.left_out, *(field.name for field in trained.fields)} - {ITEM, USER}
    for role in needed:
        was, name = usual.at(role), getattr(roles, role)
        # A time column with another name, or with a date in it, is taken to be the whole time.
        is_spare = role == "date" or (role == "offset" and not (was and roles.time == usual.time))
        if is_spare or chosen.at(role) or (role == "offset" and chosen.offset == ""):
            continue
        if not name or (was and name in features):
            raise WhichColumn(
                f"The model needs the {role} column{f', which was {was!r}' if was else ''}. "
                f"Choose it (--column {role}=NAME). The columns are: {', '.join(names)}."
            )
        if was:
            notes.append(f"There is no column '{was}', so '{name}' was taken as the {role}.")
    return roles, notes
