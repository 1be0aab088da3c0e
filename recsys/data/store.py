"""A log as a folder of plain arrays, which opens at once by mapping them into memory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from recsys.core.files import StoredFormat, damage_as, expect, expect_array, expect_offsets
from recsys.core.progress import Progress, Step, silent
from recsys.core.threads import attended
from recsys.data.catalogue import Catalogue
from recsys.data.cells import expect_text
from recsys.data.ids import coded
from recsys.data.log import USER, EventArrays, EventLog, LazyColumn
from recsys.data.types import EVENT_TYPES

_TOTALS = ("item_counts", "type_counts")  # Saved so that no page has to pass over the events.
_OWN = (*EventArrays._fields, "session_ids")
_OPTIONAL = ("user", "returned", "empty_sessions")
_BLOCK = 1 << 22


def save_log(log: EventLog, folder: Path, progress: Progress = silent) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    parts = {name: getattr(log, name) for name in (*_OWN, *_OPTIONAL, *_TOTALS)}
    parts = {name: part for name, part in parts.items() if part is not None}
    parts |= _texts("item", log.catalogue) | _texts("user", log.users)
    # Numbered, because a column's name may be anything.
    parts |= {f"event_columns-{at}": cells for at, cells in enumerate(log.event_columns.values())}
    for done, (name, part) in enumerate(parts.items()):
        _save(part, folder / name, Step("Saving the dataset", done, len(parts)), progress)
    header = {
        "parts": list(parts),
        "event_columns": {name: f"event_columns-{at}" for at, name in enumerate(log.event_columns)},
        "has_time": log.has_time,
        "time_zone": log.time_zone,
        "time_range": log.time_range,
    }
    _FORMAT.write(folder / "log.json", header)


def open_log(folder: Path, *, is_checked: bool = False) -> EventLog:
    """Unless the same files were checked before, this passes over every event."""
    with damage_as(f"The saved log in {folder} is damaged. Import it again."):
        # All are mapped now, so that they outlive the folder; their pages load when they are read.
        files = [*folder.glob("[!.]*.npy"), *folder.glob("[!.]*.arrow")]
        parts = {path.stem: _open(path) for path in files}
        header = _FORMAT.read(folder / "log.json", parts)
        expect(parts.keys() >= set(header["parts"]))
        items = _catalogue("item", parts)
        log = EventLog(
            **{name: parts[name] for name in _OWN},
            **{name: parts[name] for name in _OPTIONAL if name in parts},
            item_ids=items.ids,
            item_names=items.names,
            item_columns=items.columns,
            item_prices=items.prices,
            event_columns={name: _lazy(parts[p]) for name, p in header["event_columns"].items()},
            users=_catalogue("user", parts) if "user" in parts else None,
            has_time=header["has_time"],
            time_zone=header["time_zone"],
        )
        totals = {name: np.array(parts[name], np.int64) for name in _TOTALS}
        totals["time_range"] = time_range = header["time_range"]
        if not is_checked:
            _check(log)
            expect(*(np.array_equal(getattr(log, name), total) for name, total in totals.items()))
        vars(log).update(totals, time_range=tuple(time_range))
    return log


def _check(log: EventLog) -> None:
    """The kernels check no bounds, so all that they rely on is checked here."""
    expect_offsets(log.offsets, log.n_sessions, len(log))
    expect(len(log), (log.lengths > 0).all())
    expect_array(log.item, np.int32, [len(log)], 0, log.n_items)
    expect_array(log.time, np.int64, [len(log)])
    expect_array(log.type, np.int8, [len(log)], 0, len(EVENT_TYPES))
    for start in range(0, len(log), _BLOCK):
        time = log.time[start : start + _BLOCK + 1]
        steps_back = start + 1 + np.flatnonzero(time[1:] < time[:-1])
        expect((log.offsets[np.searchsorted(log.offsets, steps_back)] == steps_back).all())
    expect(isinstance(log.has_time, bool), ZoneInfo(log.time_zone))

    log.catalogue.check()
    if log.user is not None and log.users is not None:
        log.users.check()
        expect_array(log.user, np.int32, [len(log)], -1, len(log.users))
    if log.returned is not None:
        expect_array(log.returned, np.int64, [len(log)])
    expect_text(log.session_ids, log.n_sessions, may_lack=False)
    if log.empty_sessions is not None:
        expect_text(log.empty_sessions, may_lack=False)
    for column in log.event_columns.values():
        expect_text(column(), len(log))


def _texts(role: str, catalogue: Catalogue | None) -> dict[str, pa.Array]:
    texts = {} if catalogue is None else catalogue.to_texts()
    return {f"{role}_{name}": text for name, text in texts.items()}


def _catalogue(role: str, parts: Mapping[str, Any]) -> Catalogue:
    return Catalogue.from_texts({name.removeprefix(f"{role}_"): parts[name] for name in parts})


def _save(given: Any, stem: Path, step: Step, progress: Progress) -> None:
    part = attended(lambda _: given(), step, progress) if callable(given) else given
    if isinstance(part, pa.Array):
        batch, path = pa.record_batch({"text": part}), stem.with_suffix(".arrow")
        with path.open("wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
            writer.write_batch(batch)
    else:  # np.save would report a full disk without its error number.
        array, npy = np.ascontiguousarray(part), np.lib.format
        with stem.with_suffix(".npy").open("wb") as file:
            npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(array))
            for start in range(0, len(array), _BLOCK):
                progress(step)
                file.write(array[start : start + _BLOCK].data)


def _open(path: Path) -> Any:
    if path.suffix == ".npy":
        return np.asarray(np.load(path, mmap_mode="r"))
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).get_batch(0)["text"]


def _lazy(text: pa.Array) -> LazyColumn:
    return lambda: text


def _from_version_1(header: dict[str, Any], parts: dict[str, Any]) -> None:
    """It has the user as an event's column. Its user table's cannot be told from the others."""
    columns = {name: f"event_columns-{at}" for at, name in enumerate(header["event_columns"])}
    header |= {"parts": header["texts"], "event_columns": columns}
    parts["item_column_names"] = pa.array(header["item_columns"], pa.string())
    if USER in columns:
        expect_text(cells := parts[columns.pop(USER)])
        user_ids, parts["user"] = coded(cells)
        parts |= _texts("user", Catalogue(user_ids))


_FORMAT = StoredFormat("event log", version=2, migrations={1: _from_version_1})
