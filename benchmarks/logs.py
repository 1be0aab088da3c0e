"""OTTO-shaped synthetic logs, as tables and files."""

import numpy as np
import pyarrow as pa
import pyarrow.csv

from recsys.data.types import TARGETS
from tests.otto_shaped import otto_shaped

SIZES = {"10k": 10_000, "1M": 1_000_000, "10M": 10_000_000}
TEST_SHARE = 1_671_803 / (12_899_779 + 1_671_803)  # As in the competition.


def synthetic(events, seed):
    """An item for every 25 events, so 10M events have 400k."""
    return otto_shaped(events, max(100, events // 25), seed)


def cut_short(log, seed):
    """Each session's start, as in a test file."""
    return log.keep_first(np.random.default_rng(seed).integers(1, log.lengths))


def train_and_test(events, items, seed):
    whole = otto_shaped(round(events / (1 - TEST_SHARE)), items, seed)
    border = round(whole.n_sessions * (1 - TEST_SHARE))
    test = cut_short(whole.session_range(border, whole.n_sessions), seed)
    return whole.session_range(0, border), test


def as_table(log):
    """OTTO's flat layout."""
    return pa.table(
        {
            "session": np.repeat(np.asarray(log.session_ids.cast(pa.int32())), log.lengths),
            "aid": np.asarray(log.item_ids.cast(pa.int32()))[log.item],
            "ts": log.time // 1000,
            "type": pa.array(TARGETS).take(log.type),
        }
    )


def write_csv(table, path):
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return path


def csv_files(events, seed, folder):
    """A training file of about so many events, and its test file."""
    logs = train_and_test(events, max(100, events // 25), seed)
    names = ("train.csv", "test.csv")
    return [write_csv(as_table(log), folder / name) for log, name in zip(logs, names, strict=True)]
