"""Files become an `EventLog`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.events.assemble import assemble
from recsys.events.ids import united
from recsys.events.log import EventLog
from recsys.events.settings import Reading
from recsys.progress import Progress, silent


@dataclass(frozen=True)
class Receipt:
    summary: dict[str, Any]
    rejects: pa.Table


@dataclass(frozen=True)
class Imported:
    log: EventLog
    receipt: Receipt


def read_log(sources: Any, reading: Reading | None = None, **options: Any) -> EventLog:
    return import_log(sources, reading, **options).log


def import_log(
    sources: Any,
    reading: Reading | None = None,
    *,
    products: Any = None,
    users: Any = None,
    progress: Progress = silent,
) -> Imported:
    import pandas as pd

    frame = pd.concat(
        each if isinstance(each, pd.DataFrame) else pd.read_csv(each, dtype=str)
        for each in (sources if isinstance(sources, list | tuple) else [sources])
    ).astype(str)
    session_ids, [session] = united([pa.array(frame["session"].tolist())])
    item_ids, [item] = united([pa.array(frame["aid"].tolist())])
    time = frame["ts"].to_numpy(np.int64)
    kinds = {"clicks": 0, "carts": 1, "orders": 2, "0": 0, "1": 1, "2": 2}
    time = time * (1000 if time.max() > 1e11 else 1_000_000)
    log = assemble(session, item, time, frame["type"].map(kinds).to_numpy(), session_ids, item_ids)
    summary = {"events": len(log), "sessions": log.n_sessions, "items": log.n_items, "rejected": 0}
    rejects = pa.table({name: pa.array([], pa.string()) for name in ("file", "line", "reason")})
    return Imported(log, Receipt(summary, rejects))
