"""Users' text stays text: Streamlit reads Markdown in most of what it shows."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from string.templatelib import Template, convert
from typing import NoReturn

import streamlit as st

from recsys.core.errors import RecsysError

_WORD_JOINER = "\u2060"
_FLAG_HINT = re.compile(r" \(--[a-z].*?\)(?=[ ,.;:]|$)")


class Halt(Exception):
    """Ends a page or a part of one, like `st.stop`, but lets the sidebar finish."""


def halt(reason: str) -> NoReturn:
    """Say why there is nothing more to show, in Markdown."""
    st.info(reason)
    raise Halt


def plain(text: object) -> str:
    """Markdown that shows the text as it is, on one line. An error loses its flag hints."""
    return _escaped(str(_for_pages(text)).strip())


def markup(template: Template) -> str:
    r"""Markdown in which every value that is filled in shows as it is.

    >>> print(markup(t"**{'*a*'}** sold {1200:,}"))
    **\*a\*** sold 1,200
    """
    return "".join(
        part
        if isinstance(part, str)
        else _escaped(format(convert(_for_pages(part.value), part.conversion), part.format_spec))
        for part in template
    )


def without_flags(message: str) -> str:
    """One of our messages without its hints for the command line, which stand in brackets.

    >>> without_flags("Set the time unit (--time-unit s), or choose another column.")
    'Set the time unit, or choose another column.'
    """
    return _FLAG_HINT.sub("", message)


def _for_pages(value: object) -> object:
    return without_flags(str(value)) if isinstance(value, Exception) else value


def _escaped(text: str) -> str:
    # Icons, emoji and links are found after unescaping, so an invisible mark splits them.
    split = re.sub(r"(:|\bwww|\w@)(?=[A-Za-z/.])", rf"\1{_WORD_JOINER}", re.sub(r"\s+", " ", text))
    return re.sub(r"(?![,%]|\.\d)([!-/:-@\[-`{-~])", r"\\\1", split)


@contextmanager
def show_errors() -> Iterator[None]:
    """Show an error that the user can mend in place of the rest of the block."""
    try:
        yield
    except RecsysError as error:
        st.error(plain(error))
    except Halt:
        pass


@contextmanager
def toast_errors() -> Iterator[None]:
    """Tell of an error that the user can mend, from a widget's callback. Also a decorator."""
    try:
        yield
    except RecsysError as error:
        st.toast(plain(error), duration="long")


def about(seconds: float) -> str:
    """
    >>> about(0.0312), about(42), about(-5400), about(200_000)
    ('31 ms', '42 s', '-1.5 h', '2.3 d')
    """
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if abs(seconds) >= size:
            return f"{seconds / size:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{seconds * 1000:.0f} ms" if seconds else "0 s"


def cells_of(line: str) -> list[str]:
    """What the user typed between commas. Quotes keep a comma.

    >>> cells_of('a, "b, c",,'), len(cells_of("7 " * 100_000))
    (['a', 'b, c'], 1)
    """
    try:
        cells = next(csv.reader([line], skipinitialspace=True), [])
    except csv.Error:  # A line break, or a cell of absurd length.
        cells = line.split(",")
    return [cell.strip() for cell in cells if cell.strip()]
