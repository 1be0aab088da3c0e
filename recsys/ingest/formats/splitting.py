"""Split a few lines into cells. Python's csv module limits a cell's size, for the whole program."""

import re
from collections.abc import Iterator

QUOTED = r'(?:[^"]++|"")*+'
"""What may stand between a cell's quotes."""


def split_rows(text: str, separator: str) -> Iterator[tuple[list[str], int]]:
    r"""Each row's cells, and how many lines have been read by its end.

    >>> list(split_rows('a, "b,""\n"\n\nc,\n', ","))
    [(['a', 'b,"\n'], 2), ([''], 3), (['c', ''], 4)]
    """
    cell = re.compile(f' *+(?:"({QUOTED})")?([^{separator}\n]*+)([{separator}\n])')
    row, n_lines = [], 0
    for found in cell.finditer(text):
        quoted, bare, end = found.groups("")
        row.append(quoted.replace('""', '"') + bare)
        n_lines += found[0].count("\n")
        if end == "\n":
            yield row, n_lines
            row = []


def with_tabs(data: bytes, separator: str) -> bytes:
    r"""Lines with a tab in place of a separator that is not one character: `::`, or spaces.

    >>> with_tabs(b' 1  "a b" 2 \n', " ")
    b'1\t"a b"\t2\n'
    """
    pattern = separator.encode()
    if separator == " ":
        data, pattern = re.sub(rb"(?m)^ +|(?<! ) ++$", b"", data), b" +"
    if b'"' not in data:
        return re.sub(pattern, b"\t", data)
    return re.sub(rb'("[^"\n]*")|' + pattern, lambda found: found[1] or b"\t", data)
