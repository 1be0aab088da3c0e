"""Each item's price: its most frequent one in the log, or else the product table's."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Floats
from recsys.data.catalogue import Catalogue, first_known
from recsys.data.cells import matches, text
from recsys.data.log import EventLog
from recsys.ingest.planning.joins import most_frequent, value_counts
from recsys.ingest.planning.mapping import by_alias, find_column
from recsys.ingest.planning.plan import Plan
from recsys.ingest.settings import Reading

_AMOUNT = r"^[^\d.,(−-]{0,4}(?P<amount>[\d.,][\d.,' \x{a0}\x{202f}]*)[^\d-]{0,4}$"
_EXPONENT = r"^\d([.,]\d+)?[eE][-+]?0*\d$"
_DECIMAL_COMMA = r"(^0,\d+|,\d\d?|,\d{4,})$"


def with_prices(log: EventLog, plan: Plan) -> EventLog:
    if plan.reading.columns.price == "":
        return log
    found = []
    if own := plan.roles.price and find_column(list(log.event_columns), plan.roles.price):
        found.append(most_frequent(value_counts(log.item, log.column(own)), log.n_items))
    listed = listed_prices(log.catalogue, plan.reading)
    return replace(log, item_prices=first_known([*map(amounts, found), *listed]))


def listed_prices(items: Catalogue, reading: Reading) -> list[Floats]:
    """The product table's prices, or nothing if it has none."""
    names, chosen = list(items.columns), reading.columns.price
    listed = (chosen and find_column(names, chosen)) or by_alias(names, "price")
    return [amounts(items.columns[listed])] if listed and chosen != "" else []


def amounts(cells: pa.Array) -> Floats:
    """Sums of money as exports write them. Anything else is NaN, and so is a negative sum.

    >>> amounts(pa.array(["$1,299.50", "12", "-3", "free", None, "12,000원"])).tolist()
    [1299.5, 12.0, nan, nan, nan, 12000.0]
    >>> amounts(pa.array(["1.299,50 €", "2,5", "1 000", "1,2E+03", "\\uff17"])).tolist()
    [1299.5, 2.5, 1000.0, 1200.0, 7.0]
    """
    cells = pc.utf8_normalize(text(cells), "NFKC")
    found = pc.struct_field(pc.extract_regex(cells, _AMOUNT), "amount")
    digits = pc.replace_substring_regex(found, r"[^\d.,]", "")
    if matches(digits, _DECIMAL_COMMA).sum() > matches(digits, r"\.\d\d?$").sum():
        digits = pc.replace_substring(pc.replace_substring(digits, ".", ""), ",", ".")
    else:
        digits = pc.replace_substring_regex(digits, r",(\d{3})\b", r"\1")
    numbers = pc.if_else(matches(digits, r"^(\d{1,15}\.?|\d{0,15}\.\d+)$"), digits, None)
    numbers = pc.if_else(matches(cells, _EXPONENT), pc.replace_substring(cells, ",", "."), numbers)
    return np.asarray(numbers.cast(pa.float64()).fill_null(np.nan))
