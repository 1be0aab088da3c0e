"""A log as a folder of plain arrays, which opens at once by mapping them into memory."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from recsys.errors import RecsysError
from recsys.events.log import EventLog, LazyColumn
from recsys.files import read_text, stamp, unstamp

_KIND = "event log"
_ARRAYS = ("offsets", "item", "time", "type")
_TOTALS = ("item_counts", "type_counts")  # Saved so that no page has to pass over the events.
_TEXTS = ("session_ids", "item_ids", "item_names")
_EXTRAS = ("item_columns", "event_columns")


def save_log(log: EventLog, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in _ARRAYS + _TOTALS:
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
    (folder / "log.json").write_text(stamp(_KIND, header), encoding="utf-8")


def open_log(folder: Path) -> EventLog:
    header = unstamp(_KIND, read_text(folder / "log.json"), folder)
    try:
        arrays = {
            name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
            for name in _ARRAYS + _TOTALS
        }
        fields = {
            **{name: arrays[name] for name in _ARRAYS},
            **{name: _open_text(folder / f"{name}.arrow") for name in header["texts"]},
            **{group: _open_extras(folder, group, header[group]) for group in _EXTRAS},
        }
        log = EventLog(**fields, has_time=header["has_time"], time_zone=header["time_zone"])
    except OSError, ValueError, KeyError, EOFError:
        raise RecsysError(f"The saved log in {folder} is damaged. Import it again.") from None
    totals = {name: np.array(arrays[name]) for name in _TOTALS}
    vars(log).update(totals, time_range=tuple(header["time_range"]))
    return log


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
