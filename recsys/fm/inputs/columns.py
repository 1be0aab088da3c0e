"""A column of text, held as codes, so that work is done once per distinct value."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Array, Flags, Floats, Ints
from recsys.data.cells import matches
from recsys.fm.inputs.short_texts import dictionary_encoded
from recsys.fm.inputs.spelling import spelled, spelled_ids

_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_AROUND_NUMBERS = " \t\u00a0$€£¥₩원%"
_CODE_WORDS = re.compile(
    r"\b(\w?ids?|(user|item|visitor|session|category|customer|product|movie|transaction)id"
    r"|no|code|key|sku|zip|zipcode|postcode|type)$"
    r"|^(user|item|session|customer|visitor|product|category\d*|hour|day|month|weekday)$"
)
_NO_TEXT = pa.scalar(None, pa.string())


@dataclass(frozen=True, eq=False)
class Column:
    codes: Ints  # int32 positions in `values`
    values: pa.Array  # distinct text, and last of all a null for what is missing

    @classmethod
    def of(cls, array: pa.Array | pa.ChunkedArray) -> Column:
        """From any Arrow array. Nulls, NaN and empty text are missing."""
        is_coded = pa.types.is_dictionary(array.type)
        coded = array if is_coded else dictionary_encoded(array)
        coded = coded.combine_chunks() if isinstance(coded, pa.ChunkedArray) else coded
        text = coded.dictionary.cast(pa.string())
        is_missing = pc.or_kleene(pc.equal(text, ""), coded.dictionary.is_null(nan_is_null=True))
        text = pa.concat_arrays([pc.if_else(is_missing, _NO_TEXT, text), pa.nulls(1, pa.string())])
        indices = coded.indices.cast(pa.int32())
        codes = np.asarray(indices.fill_null(len(text) - 1) if indices.null_count else indices)
        column = cls(codes, text)
        return column.relabelled(text) if is_coded or text.null_count > 1 else column

    @classmethod
    def of_text(cls, text: Sequence[str | None]) -> Column:
        return cls.of(pa.array(text, pa.string()))

    @property
    def missing(self) -> int:
        """The code of a missing value."""
        return len(self.values) - 1

    def relabelled(self, text: pa.Array) -> Column:
        """The column with a new text, or null, for each of `values`. Equal texts are merged."""
        coded = text.dictionary_encode()
        new_codes = np.asarray(coded.indices.fill_null(len(coded.dictionary)))
        values = pa.concat_arrays([coded.dictionary, pa.nulls(1, pa.string())])
        return Column(new_codes.take(self.codes), values)

    def spelled(self, as_ids: bool = False) -> Column:
        """The column with one spelling of each value."""
        text = spelled_ids(self.values) if as_ids else spelled(self.values)
        return self if text.equals(self.values) else self.relabelled(text)

    def take(self, rows: Array) -> Column:
        return Column(self.codes[rows], self.values)

    def at(self, row: int) -> str | None:
        text: str | None = self.values[self.codes[row]].as_py()
        return text

    def text(self) -> pa.Array:
        return self.values.take(self.codes)

    def counts(self) -> Ints:
        """Rows per value."""
        return self._counts.copy()

    @cached_property
    def _counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.values))

    def ranking(self) -> Ints:
        """The codes that occur, commonest first, without the missing value's."""
        counts = self.counts()[:-1]
        return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]

    def commonest(self, count: int) -> list[str]:
        return list(self.values.take(self.ranking()[:count]).to_pylist())

    def is_in(self, wanted: Sequence[str]) -> Flags:
        """Flags the rows that hold one of some texts, where "" is a missing value."""
        found = pc.is_in(self.values.fill_null(""), pa.array(wanted, pa.string()))
        return np.asarray(found)[self.codes]

    def follows(self, key: Ints) -> bool:
        """Whether rows with the same key nearly always hold the same value."""
        return bool(follow_key(self.codes, key))


def follow_key(values: Array, key: Ints) -> Array:
    """`Column.follows`, for each column of a matrix."""
    twins = last_rows(key)[key]
    repeats = np.flatnonzero(twins != np.arange(len(key)))
    differences = (values[repeats] != values[twins[repeats]]).sum(axis=0)
    # Measured against unrelated rows, since a column that is mostly one value agrees with any key.
    by_chance = (values != values[::-1]).mean(axis=0) * len(repeats)
    return np.asarray(differences <= 0.2 * by_chance)


def last_rows(codes: Ints) -> Ints:
    """The last row that holds each code, or -1."""
    rows = np.full(int(codes.max(initial=0)) + 1, -1)
    np.maximum.at(rows, codes, np.arange(len(codes)))
    return rows


def words_of(name: str) -> str:
    """
    >>> words_of("ProductRelated_Duration")
    'product related duration'
    """
    name = unicodedata.normalize("NFC", name)
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()


def is_code(name: str) -> bool:
    """
    >>> [is_code(name) for name in ("CustomerID", "user_no", "aid", "paid", "ProductRelated")]
    [True, True, True, False, False]
    """
    return bool(_CODE_WORDS.search(words_of(name)))


def decimal_mark(text: pa.Array, usual: str = ".") -> str:
    """The mark with which more of a column's numbers can be read, or else the `usual` one.

    >>> decimal_mark(pa.array(["1,234", "12,5"])), decimal_mark(pa.array(["1,234", "12"]))
    (',', '.')
    """
    other = "," if usual == "." else "."
    if not pc.match_substring(text, other).true_count:
        return usual
    return max(usual, other, key=lambda mark: np.isfinite(parse_numbers(text, mark)).sum())


def parse_numbers(text: pa.Array, mark: str = ".") -> Floats:
    """Each text as a number with that decimal mark, or NaN.

    >>> text = pa.array([" 1.5", "-2e3", "$1,200", "\\uff17", "1,5", "1e999", None])
    >>> parse_numbers(text).tolist()
    [1.5, -2000.0, 1200.0, 7.0, nan, nan, nan]
    """
    text = pc.utf8_trim(pc.utf8_normalize(text, "NFKC"), _AROUND_NUMBERS)
    separator = rf"[{',' if mark == '.' else '.'}'\pZ]"
    is_grouped = matches(text, rf"^[-+]?[1-9]\d{{0,2}}({separator}\d{{3}})+([{mark}]\d*)?$")
    if is_grouped.any():
        text = pc.if_else(is_grouped, pc.replace_substring_regex(text, separator, ""), text)
    text = pc.if_else(matches(text, _NUMBER.replace(r"\.", f"[{mark}]")), text, _NO_TEXT)
    numbers = np.asarray(pc.replace_substring(text, ",", ".").cast(pa.float64()).fill_null(np.nan))
    return np.where(np.abs(numbers) < 1e150, numbers, np.nan)  # Squares must stay finite.
