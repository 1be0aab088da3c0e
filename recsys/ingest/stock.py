"""A stock file: the ids of the items that may be listed."""

import re

from recsys.core.errors import RecsysError
from recsys.data.cells import as_ids, matches
from recsys.ingest.aliases import role_fit, words
from recsys.ingest.inputs import TablesLike
from recsys.ingest.planning.joins import key_column
from recsys.ingest.planning.mapping import column_list
from recsys.ingest.settings import Reading
from recsys.ingest.tables import read_table

_AMOUNT = r"\b(stock|inventory|quantity|qty|available|availability|on hand|bestand)\b|재고|수량"
_NONE = r"(?i)^(-.*|0*[.,]?0*|false|no|n|out.?of.?stock|sold.?out|discontinued|품절)$"


def ids_in_stock(source: TablesLike) -> list[str]:
    """From a list of ids, or a table. If that has an amount in stock, those that have some."""
    table = read_table(source, Reading(header=False))
    if table.num_columns == 1:
        ids = as_ids(table[0].combine_chunks()).drop_null().unique().to_pylist()
        return list(ids[1:] if key_column(ids[:1], "item") else ids)
    names = (table := read_table(source)).column_names
    if not (key := key_column(names, "item")):
        raise RecsysError(
            f"The stock file has no column of item ids. Name it 'item_id'. {column_list(names)}"
        )
    amounts = [name for name in names if re.search(_AMOUNT, words(name))]
    for name in [name for name in amounts if name != key and not role_fit(name, "item")][:1]:
        table = table.filter(~matches(table[name].combine_chunks().fill_null(""), _NONE))
    return list(as_ids(table[key].combine_chunks()).drop_null().unique().to_pylist())
