"""What the reader asks instead of guessing. The Data page answers each with a control."""

from collections.abc import Mapping, Sequence

from recsys.errors import RecsysError
from recsys.events.settings import DateOrder

_SHOWN_NAMES = 8


class Question(RecsysError):
    """The file is fine, but a setting has to say how to read it."""


class WhichEncoding(Question):
    def __init__(self, file: str, encoding: str) -> None:
        self.file = file
        super().__init__(
            f"{file} is not {encoding.upper()} text. Choose the encoding that it was saved in, "
            "such as cp949, utf-16 or windows-1252 (--encoding), or save it as UTF-8."
        )


class WhichColumn(Question):
    """A role that the log needs has no column."""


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
    def __init__(self, counts: Mapping[str, int]) -> None:
        self.counts = dict(sorted(counts.items(), key=lambda entry: (-entry[1], entry[0])))
        names = [f"'{name:.40}' ({count:,})" for name, count in self.counts.items()]
        more = f" and {len(names) - _SHOWN_NAMES:,} more" if len(names) > _SHOWN_NAMES else ""
        super().__init__(
            f"Unknown event names, with their rows: {', '.join(names[:_SHOWN_NAMES])}{more}. "
            "Say whether each is a click, like, cart, order or ignored "
            f"(--event '{next(iter(self.counts)):.40}=ignored'), or choose another type column."
        )
