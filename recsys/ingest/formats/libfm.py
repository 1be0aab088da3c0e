"""The text of libFM, libsvm and libffm: on each line a label, then features as `index:value`.

Where every value is 1, a feature is a category, and each field is a column. Otherwise each feature
is a column of numbers. Where neither would do, one column holds each line's features as a list.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from recsys.ingest import limits
from recsys.ingest.formats.input_file import Block, InputFile, blocks
from recsys.ingest.formats.raw_table import Broken, Piece, RawTable, RowBatch, column_names
from recsys.ingest.reasons import NOT_LIBFM

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LINE = re.compile(
    rf"(?a)\s*((?>{_NUMBER}))(?:\s+qid:(\w+))?((?:\s+(?:\d{{1,9}}:)?\d{{1,18}}:(?>{_NUMBER}))*+)\s*"
)
_TIME_OF_DAY = re.compile(r"\S+\s+\d?\d:\d\d(:\d\d)?\s*")
ALL_FEATURES = "features"
_FIRST_LINES = 20
_BATCH_CELLS = 1 << 20


class _Feature(NamedTuple):
    key: tuple[int, ...]  # Its index, after its field in libffm.
    value: str


class _Example(NamedTuple):
    line: int
    head: dict[str, str]
    features: list[_Feature]


def is_libfm(start: str) -> bool:
    """
    >>> is_libfm("# a comment\\n1 0:1 7:0.5\\n0"), is_libfm("7 10:30\\n8 10:45")
    (True, False)
    """
    lines = [line.partition("#")[0] for line in start.split("\n", _FIRST_LINES)[:_FIRST_LINES]]
    lines = [line for line in lines if line.strip()]
    sound = [line for line in lines if _LINE.fullmatch(line)]
    has_features = any(":" in line and not _TIME_OF_DAY.fullmatch(line) for line in sound)
    return has_features and 2 * len(sound) > len(lines)


def libfm_table(file: InputFile, encoding: str) -> RawTable:
    read = partial(blocks, file, encoding, limits.LINE_CHARACTERS)
    heads, fields, numbers, has_amounts = {"label": ""}, set[str](), set[tuple[int, ...]](), False
    field_of, has_fields = dict[str, str](), True
    for example in (example for block in read() for example in _examples(block)[0]):
        heads |= example.head
        fields.update(categories := _categories(example))
        if has_fields and not any(feature.key[1:] for feature in example.features):
            has_fields = all(
                field_of.setdefault(v, field) == field for field, v in categories.items()
            )
        if len(numbers) <= limits.COLUMNS:
            numbers.update(feature.key for feature in example.features)
        has_amounts |= any(float(feature.value) not in (0, 1) for feature in example.features)
    names, cells_of, absent = [ALL_FEATURES], _listed, None
    if has_amounts and len(heads) + len(numbers) <= limits.COLUMNS:
        names, cells_of, absent = list(map(_feature_name, sorted(numbers))), _amounts, "0"
    elif has_fields and not has_amounts:
        names = sorted(fields, key=lambda name: [int(part) for part in re.findall(r"\d+", name)])
        cells_of = _categories
    columns = column_names([*heads, *names], file.name)

    def parse(examples: list[_Example], broken: list[Broken], done: float) -> RowBatch:
        rows = [dict.fromkeys(names, absent) | each.head | cells_of(each) for each in examples]
        cells = pa.RecordBatch.from_pylist(rows, pa.schema(dict.fromkeys(columns, pa.string())))
        return RowBatch(cells, np.array([each.line for each in examples], np.int64), done, broken)

    def pieces() -> Iterator[Piece]:
        size = _BATCH_CELLS // len(columns)
        for block in read():
            examples, broken = _examples(block)
            for at in range(0, max(1, len(examples)), size):
                yield partial(parse, examples[at : at + size], [] if at else broken, block.done)

    return RawTable(file.name, columns, pieces)


def _examples(block: Block) -> tuple[list[_Example], list[Broken]]:
    examples, broken = [], []
    for number, line in enumerate(block.data.decode().split("\n"), block.first_line):
        if not (content := line.partition("#")[0]).strip():
            continue
        found = _LINE.fullmatch(content)
        features = list(map(_feature, found[3].split())) if found else []
        if not found or len({feature.key for feature in features}) < len(features):
            broken.append(Broken(number, NOT_LIBFM, line))
            continue
        head = {"label": found[1].removeprefix("+")} | ({"qid": found[2]} if found[2] else {})
        examples.append(_Example(number, head, sorted(features)))
    return examples, broken


def _feature(spelled: str) -> _Feature:
    *key, value = spelled.split(":")
    return _Feature(tuple(map(int, key)), value)


def _feature_name(key: tuple[int, ...]) -> str:
    return f"feature {':'.join(map(str, key))}"


def _categories(example: _Example) -> dict[str, str]:
    """Without libffm's fields, a feature's field is its place on the line, by rising index."""
    cells, uses = {}, Counter[int]()
    present = (feature for feature in example.features if float(feature.value))
    for place, feature in enumerate(present, 1):
        field = feature.key[0] if len(feature.key) > 1 else place
        uses[field] += 1
        repeat = f" ({uses[field]})" if uses[field] > 1 else ""
        cells[f"field {field}{repeat}"] = f"f{feature.key[-1]}"
    return cells


def _listed(example: _Example) -> dict[str, str]:
    present = [f"{each.key[-1]}:{each.value}" for each in example.features if float(each.value)]
    return {ALL_FEATURES: " ".join(present)} if present else {}


def _amounts(example: _Example) -> dict[str, str]:
    return {_feature_name(feature.key): feature.value for feature in example.features}
