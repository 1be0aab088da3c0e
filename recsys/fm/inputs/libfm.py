"""A libFM file's columns follow from its own lines, so two files of one kind may differ in them."""

import re
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from recsys.ingest.formats.libfm import ALL_FEATURES

_COLUMN = re.compile(r"(field|feature) (?:\d+:)?(\d+)(?: \(\d+\))?")


def as_trained(table: pa.Table, trained: Collection[str]) -> pa.Table:
    """With any of the `trained` columns that such a file lacks, since no line of it needed them."""
    own = [found for name in table.column_names if (found := _COLUMN.fullmatch(name))]
    for name in trained:
        if name in table.column_names or not own:
            continue
        if name == ALL_FEATURES:
            entries = [_entries(table[found[0]], found[1], found[2]) for found in own]
            listed = pc.binary_join_element_wise(*entries, " ", null_handling="replace")
            listed = pc.utf8_trim(pc.replace_substring_regex(listed, "  +", " "), " ")
            table = table.append_column(name, listed)
        elif (found := _COLUMN.fullmatch(name)) and found[1] == own[0][1]:
            absent = pa.scalar("0" if found[1] == "feature" else None, pa.string())
            table = table.append_column(name, pa.repeat(absent, len(table)))
    return table


def _entries(cells: pa.ChunkedArray, kind: str, index: str) -> pa.ChunkedArray:
    """As `index:value`, from a field's cell such as "f7" or from a feature's number."""
    if kind == "field":
        return pc.replace_substring_regex(cells, r"^f(\d+)$", r"\1:1")
    return pc.if_else(pc.equal(cells, "0"), None, pc.binary_join_element_wise(index, cells, ":"))
