"""Sheets whose rows name their own columns, so that any row may bring a new one.

A survey of the first batches finds the columns of nearly every file. If a later batch has one more,
the work starts again with a survey of the whole file.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps

from recsys.errors import RecsysError

_SURVEYS_ALL = ContextVar("surveys_all", default=False)


class LateColumn(RecsysError):
    def __init__(self, file: str, key: str, line: int) -> None:
        super().__init__(
            f"The key '{key:.60}' first appears on line {line:,} of {file}, too late to become "
            "a column. Move that line to the top of the file."
        )


def with_late_columns[**Arguments, Result](
    read: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Wraps a function that opens sheets and reads them to their end."""

    @wraps(read)
    def read_all(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return read(*args, **kwargs)
        except LateColumn:
            pass  # Left first, so that the rows read so far are freed.
        with _SURVEYS_ALL.set(True):
            return read(*args, **kwargs)

    return read_all
