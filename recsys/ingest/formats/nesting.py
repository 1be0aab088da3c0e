"""The rules by which a nested record becomes rows, whether Arrow or Python holds it.

An object's keys become columns such as `device.category`, and so do those of a list of key/value
pairs. A list of events or items becomes a row for each element, whose keys move up beside the list
unless the row has a value there already. Any other list stays one cell of JSON.
"""

import json
import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from recsys.core.errors import RecsysError
from recsys.core.memory import format_bytes
from recsys.ingest import limits

_ROW_LIST = re.compile(
    r"(?i)events|(line|order|cart|basket)?[ _-]?(item|product)s|order[ _-]?lines|contents"
    r"|(item|product|content)[ _-]?ids|skus"
)
_ITEM_KEY = re.compile(r"(?i)(.*\.)?((item|product)[ _.-]?(id|no|code)|sku|aid)")
_PAIRS = ({"key", "value"}, {"name", "value"}, {"Key", "Value"})


@lru_cache(4096)
def is_row_list(path: str) -> bool:
    return bool(_ROW_LIST.fullmatch(path.rpartition(".")[2]))


def in_order_of_choice(paths: Iterable[str]) -> list[str]:
    """Only one list of a record can give its rows: the first of these that is not empty."""
    return sorted(paths, key=lambda path: (not is_events(path), path.count("."), path))


def is_events(path: str) -> bool:
    return path.rpartition(".")[2].lower() == "events"


def own_item_keys(path: str, keys: Iterable[str]) -> list[str]:
    """The keys that name an event's own item. Then a list, such as its cart, is only context.

    >>> own_item_keys("cart.items", ["product_id", "gift.product_id", "user_id"])
    ['product_id']
    """
    if is_events(path):
        return []
    found = filter(None, map(_ITEM_KEY.fullmatch, keys))
    return [key[0] for key in found if path.startswith(key[1] or "")]


def element_key(path: str) -> str:
    """The column for the elements of a list of plain values: `sku` for `skus`."""
    return path.rpartition(".")[2].removesuffix("s")


def beside(path: str, key: str) -> str:
    return path[: path.rfind(".") + 1] + key


def pair_keys(keys: Collection[str]) -> list[str] | None:
    """What holds the key and what the value, in an object that is such a pair."""
    return sorted(keys) if set(keys) in _PAIRS else None


def typed_values(keys: Iterable[str]) -> list[str]:
    """GA4 holds a value in one of `string_value`, `int_value` and the like."""
    return [key for key in keys if key.endswith("_value")]


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def check_batch(size: float, source: str) -> None:
    """Before cells are repeated for each element of a list, or left empty for each key."""
    if size > limits.BATCH_BYTES:
        raise RecsysError(
            f"A few rows of {source} unfold to more than the limit of "
            f"{format_bytes(limits.BATCH_BYTES)}. Export only the columns that you need."
        )
