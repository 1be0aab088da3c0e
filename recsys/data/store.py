"""A log as a folder of plain arrays, which opens at once by mapping them into memory."""

from collections.abc import Mapping
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from recsys.core.files import StoredFormat, damage_as, expect, is_within
from recsys.data.log import EventLog, LazyColumn
from recsys.data.types import EVENT_TYPES

_FORMAT = StoredFormat("event log", version=2)
_ARRAYS = frozendict(offsets=np.int64, item=np.int32, time=np.int64, type=np.int8)
_TOTALS = ("item_counts", "type_counts")  # Saved so that no page has to pass over the events.
_BLOCK = 1 << 22
_TEXTS = ("session_ids", "item_ids", "item_names", "empty_sessions")
_EXTRAS = ("item_columns", "event_columns")


def save_log(log: EventLog, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in (*_ARRAYS, *_TOTALS):
        # np.save would report a full disk without its error number.
        array = np.ascontiguousarray(getattr(log, name))
        with (folder / f"{name}.npy").open("wb") as file:
            np.lib.format.write_array_header_1_0(
                file, np.lib.format.header_data_from_array_1_0(array)
            )
            file.write(array.data)
    texts = [name for name in _TEXTS if getattr(log, name) is not None]
    for name in texts:
        _save_text(getattr(log, name), folder / f"{name}.arrow")
    for group in _EXTRAS:
        # Numbered, because a column's name may be anything.
        for number, column in enumerate(getattr(log, group).values()):
            _save_text(column(), folder / f"{group}-{number}.arrow")
    header = {
        "texts": texts,
        **{group: list(getattr(log, group)) for group in _EXTRAS},
        "has_time": log.has_time,
        "time_zone": log.time_zone,
        "time_range": log.time_range,
    }
    _FORMAT.write(folder / "log.json", header)


def open_log(folder: Path, *, is_checked: bool = False) -> EventLog:
    """Unless the same files were checked before, this passes over every event."""
    with damage_as(f"The saved log in {folder} is damaged. Import it again."):
        header = _FORMAT.read(folder / "log.json")
        arrays = {
            name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
            for name in (*_ARRAYS, *_TOTALS)
        }
        texts = [name for name in _TEXTS if name in header["texts"]]
        fields = {
            **{name: arrays[name] for name in _ARRAYS},
            **{name: _open_text(folder / f"{name}.arrow") for name in texts},
            **{group: _open_extras(folder, group, header[group]) for group in _EXTRAS},
        }
        log = EventLog(**fields, has_time=header["has_time"], time_zone=header["time_zone"])
        totals = {name: np.array(arrays[name], np.int64) for name in _TOTALS}
        totals["time_range"] = time_range = header["time_range"]
        if not is_checked:
            _check(log)
            expect(*(np.array_equal(getattr(log, name), total) for name, total in totals.items()))
        vars(log).update(totals, time_range=tuple(time_range))
    return log


def _check(log: EventLog) -> None:
    """The kernels check no bounds, so all that they rely on is checked here."""
    for name, kind in _ARRAYS.items():
        array = getattr(log, name)
        expect(array.dtype == kind, array.ndim == 1, name == "offsets" or len(array) == len(log))
    expect(len(log), log.offsets[0] == 0, is_within(log.offsets, 0, len(log) + 1))
    expect(log.offsets[-1] == len(log), (log.lengths > 0).all())
    expect(is_within(log.item, 0, log.n_items), is_within(log.type, 0, len(EVENT_TYPES)))
    for start in range(0, len(log), _BLOCK):
        time = log.time[start : start + _BLOCK + 1]
        steps_back = start + 1 + np.flatnonzero(time[1:] < time[:-1])
        expect((log.offsets[np.searchsorted(log.offsets, steps_back)] == steps_back).all())
    expect(isinstance(log.has_time, bool), ZoneInfo(log.time_zone))

    sized = [(log.session_ids, log.n_sessions), (log.item_ids, log.n_items)]
    sized += [] if log.item_names is None else [(log.item_names, log.n_items)]
    sized += [] if (empty := log.empty_sessions) is None else [(empty, len(empty.drop_null()))]
    sized += [(column(), log.n_items) for column in log.item_columns.values()]
    sized += [(column(), len(log)) for column in log.event_columns.values()]
    for text, size in sized:
        text.validate(full=True)
        kind = getattr(text.type, "value_type", text.type)
        expect(len(text) == size, kind in (pa.string(), pa.large_string()))
    expect(not log.session_ids.null_count, not log.item_ids.null_count)


def _save_text(text: pa.Array, path: Path) -> None:
    batch = pa.record_batch({"text": text})
    with path.open("wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write_batch(batch)


def _open_text(path: Path) -> pa.Array:
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).get_batch(0)["text"]


def _open_extras(folder: Path, group: str, names: list[str]) -> Mapping[str, LazyColumn]:
    """Mapped now, so that they outlive the folder; their pages load when they are read."""

    def lazy(number: int) -> LazyColumn:
        text = _open_text(folder / f"{group}-{number}.arrow")
        return lambda: text

    return {name: lazy(number) for number, name in enumerate(names)}
