"""What the reader asks instead of guessing. The app answers each with a control."""

import shlex
from collections.abc import Mapping, Sequence

from recsys.core.errors import RecsysError
from recsys.ingest.settings import DateOrder

_SHOWN_NAMES = 12


class Question(RecsysError):
    """The file is fine, but a setting has to say how to read it."""


class WhichEncoding(Question):
    def __init__(self, file: str, encoding: str) -> None:
        self.file = file
        super().__init__(
            f"{file} is not {encoding.upper()} text. Choose the encoding that it was saved in, "
            "such as cp949, utf-16 or windows-1252 (--encoding cp949, or for this file alone "
            f"--encoding {shlex.quote(f'{file}=cp949')}), or save it as UTF-8."
        )


class WhichColumn(Question):
    """A role that the log needs has no column, or one of several `columns`."""

    def __init__(self, message: str, role: str = "", columns: Sequence[str] = ()) -> None:
        self.role, self.columns = role, columns
        super().__init__(message)


class WhichLayout(Question):
    def __init__(self, file: str) -> None:
        super().__init__(
            f"The lines of {file} differ in length. If each is a basket of items, set the layout "
            "(--layout baskets). If each is an event, choose its columns (--column item=POSITION)."
        )


class WhichTimeUnit(Question):
    def __init__(self, example: str) -> None:
        super().__init__(
            f"Times such as {example} may be a spreadsheet's count of days, or seconds. "
            "Set the time unit (--time-unit days, or --time-unit s)."
        )


class WhichDateOrder(Question):
    def __init__(self, example: str, orders: Sequence[DateOrder]) -> None:
        self.example, self.orders = example, orders
        super().__init__(
            f"The order of day and month is ambiguous in dates such as '{example}'. "
            f"Set the date order (--date-order {' or '.join(orders)})."
        )


class WhichEvents(Question):
    def __init__(self, column: str, counts: Mapping[str, int]) -> None:
        self.counts = dict(sorted(counts.items(), key=lambda entry: (-entry[1], entry[0])))
        shown = list(self.counts)[:_SHOWN_NAMES]
        names = ", ".join(f"'{name:.40}' ({self.counts[name]:,})" for name in shown)
        more = f" and {len(counts) - len(shown):,} more" if len(counts) > len(shown) else ""
        flags = " ".join(f"--event {shlex.quote(f'{name}=MEANING')}" for name in shown)
        super().__init__(
            f"The column '{column}' has unknown event names, with their rows: {names}{more}. "
            f"Say whether each means click, like, cart, order or ignored ({flags}), or choose "
            "another type column (--column type=NAME), or none (--column type=)."
        )
