"""A stock file: the ids of the items that may be listed."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Flags, Ints
from recsys.core.errors import RecsysError
from recsys.data.cells import as_ids, matches
from recsys.ingest.aliases import words
from recsys.ingest.inputs import TablesLike
from recsys.ingest.planning.joins import key_column
from recsys.ingest.planning.mapping import column_list
from recsys.ingest.settings import Reading
from recsys.ingest.tables import read_table

# Of columns' names.
_AMOUNT = (
    r"\b((in)?stock|inventory|quantity|qty|avail(able|ability)?|on ?hand|soh|qoh|left|remaining)\b|"
    "bestand|재고|수량|잔량|판매 ?(상태|여부|가능)"
)
_LACK = r"\b(out ?of ?stock|sold ?out|stock ?out|oos|(un|not |no )(available|stock)|discontinued)\b"
_LACK += "|품절|단종"
_ANOTHER_FIGURE = (
    r"\b(re ?order|(on |back ?)?order(s|ed)?|incoming|inbound|committed|reserved|allocated|min|"
    r"minimum|max|maximum|safety|low|threshold|sold(?! out)|date|days|from|value|cost|price|"
    r"pack|per|policy|tracker|manage|code|id|no$|number$)\b|"
    "안전|적정|입고|출고|발주|주문|판매 ?수량|금액"
)
_BEFORE_ORDERS = r"on ?hand|soh|qoh|unavailable"  # What is `Available` allows for these.

# Of cells.
_SOLD_OUT = (
    r"(?i)^(out.?of.?stock|sold.?out|(un|not )available|discontinued|(on.?)?back.?order(ed)?|"
    r"(일시 ?)?품절|단종|판매 ?(중지|중단|종료)|재고 ?없음)$"
)
_ON_SALE = (
    r"(?i)^((in|low|limited).?stock|low|available|active|on.?sale|pre.?order|판매 ?중?|정상|"
    r"재고 ?있음)$"
)
_NO = r"(?i)^(-.*|0*[.,]?0+(e\+\d+| ?[^\W\d]*)|false|no?|none|없음|아니오)$"
_YES = r"(?i)^([<>]?=? ?[\d.,' ]*[1-9][\d.,' ]*(e\+\d+|\+? ?[^\W\d]*)|true|y|yes|있음|예)$"

_IN, _OUT, _BLANK, _UNREADABLE = range(4)


@dataclass(frozen=True)
class Stock:
    ids: list[str]
    note: str  # How the file was read, in a sentence.


def read_stock(source: TablesLike, reading: Reading = Reading()) -> Stock:
    """A list of ids, or a table. If that says what is in stock, only those ids."""
    reading = reading.for_side_table()
    table = read_table(source, reading.replace(header=False))
    if table.num_columns == 1:
        ids = _distinct(table[0])
        return _all_of(ids[1:] if key_column(ids[:1], "item") else ids)
    names = (table := read_table(source, reading)).column_names
    if not (key := key_column(names, "item")) or any(map(str.isdigit, names)):
        raise RecsysError(
            "The stock file has no column of item ids. Give it a header such as 'item_id,stock'. "
            + column_list(names)
        )
    every = _distinct(table[key])
    if not (verdicts := _stock_columns(table.drop_columns(key))):
        return _all_of(every)
    used = " and ".join(f"'{name}'" for name in verdicts)
    is_in, is_out = (np.any([v == side for v in verdicts.values()], axis=0) for side in (_IN, _OUT))
    if (is_in & is_out).any():
        raise RecsysError(
            f"The stock file's columns {used} disagree on whether "
            f"'{_first(table[key], is_in & is_out)}' is in stock. Leave only the one that counts."
        )
    if not (ids := _distinct(table[key].filter(is_in))):
        raise RecsysError(f"Nothing is in stock by the stock file's {used}.")
    return Stock(ids, f"Stock file: {len(ids):,} of {len(every):,} ids are in stock, by {used}.")


def _all_of(ids: list[str]) -> Stock:
    return Stock(ids, f"Stock file: no stock column was found, so all {len(ids):,} ids count.")


def _distinct(cells: pa.ChunkedArray) -> list[str]:
    return list(as_ids(cells.combine_chunks()).drop_null().unique().to_pylist())


def _first(cells: pa.ChunkedArray, where: Flags) -> str:
    return f"{cells[int(where.argmax())]!s:.60}"


def _stock_columns(table: pa.Table) -> dict[str, Ints]:
    """What each row says, in the columns whose name or cells speak of stock."""
    names = {name: words(name) for name in table.column_names}
    has_available = "available" in names.values()
    verdicts = {}
    for name, said in names.items():
        if re.search(_ANOTHER_FIGURE, said) or (has_available and re.search(_BEFORE_ORDERS, said)):
            continue
        cells, is_lack = table[name].combine_chunks(), bool(re.search(_LACK, said))
        if is_lack or re.search(_AMOUNT, said) or matches(cells, _SOLD_OUT).any():
            read = cache(partial(_verdict, is_lack=is_lack))
            verdicts[name] = np.array([read(cell) for cell in cells.fill_null("").to_pylist()])
    # Beside a column that can be read, one that cannot is something else, as 'Stock type' is.
    verdicts = {name: v for name, v in verdicts.items() if (v < _BLANK).any()} or verdicts
    for name, each in verdicts.items():
        if (is_odd := each == _UNREADABLE).any():
            raise RecsysError(
                f"Cannot tell whether '{_first(table[name], is_odd)}' in the stock file's column "
                f"'{name}' means in stock. Write a number, yes or no, or remove the column."
            )
    return verdicts


def _verdict(cell: str, is_lack: bool) -> int:
    """Under a name such as 'Out of stock', yes and no change places, and a blank is a no."""
    if not (cell := unicodedata.normalize("NFKC", cell).strip()):
        return _IN if is_lack else _BLANK
    yes, no = (_OUT, _IN) if is_lack else (_IN, _OUT)
    meanings = (_SOLD_OUT, _OUT), (_ON_SALE, _IN), (_NO, no), (_YES, yes)
    return next((verdict for cells, verdict in meanings if re.match(cells, cell)), _UNREADABLE)
