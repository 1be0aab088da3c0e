"""Items or users by id, with their names and the columns of their table."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Array, Flags, Floats, Ints
from recsys.core.files import expect
from recsys.data.cells import as_ids, expect_text, flags
from recsys.data.ids import codes_in, extended, nullable, pack, united, unpack


@dataclass(frozen=True, eq=False)
class Catalogue:
    """An item's or user's code is its position in `ids`, `names`, `prices` and each of `columns`.

    All but the prices are text, and null where unknown. A column may be dictionary-encoded.
    """

    ids: pa.Array
    names: pa.Array | None = None
    columns: Mapping[str, pa.Array] = frozendict()
    prices: Floats | None = None  # float64, and NaN where unknown

    @classmethod
    def described(cls, ids: pa.Array, known: Iterable[Catalogue]) -> Catalogue:
        """These ids, each with the first name and cells that the `known` catalogues have for it."""
        names, columns, prices = [], defaultdict(list), []
        for each in known:
            if each.names is not None or each.columns or each.prices is not None:
                found = each.take(nullable(codes_in(each.ids, ids)))
                names += [] if found.names is None else [found.names]
                prices += [] if found.prices is None else [found.prices]
                for name, cells in found.columns.items():
                    columns[name].append(cells.cast(pa.string()))
        first = {name: pc.coalesce(*cells) for name, cells in columns.items()}
        return cls(ids, pc.coalesce(*names) if names else None, first, first_known(prices))

    def to_texts(self) -> dict[str, pa.Array]:
        """Its parts under names that suit files, which a column's own name may not."""
        texts = {"ids": self.ids, "column_names": pa.array(list(self.columns), pa.string())}
        texts |= {} if self.names is None else {"names": self.names}
        if self.prices is not None:
            texts["prices"] = pa.array(self.prices, from_pandas=True).cast(pa.string())
        return texts | {f"columns-{at}": cells for at, cells in enumerate(self.columns.values())}

    @classmethod
    def from_texts(cls, texts: Mapping[str, pa.Array]) -> Catalogue:
        expect_text(names := texts["column_names"], may_lack=False)
        columns = {name: texts[f"columns-{at}"] for at, name in enumerate(names.to_pylist())}
        prices = _floats(texts["prices"]) if "prices" in texts else None
        return cls(texts["ids"], texts.get("names"), columns, prices)

    def check(self) -> None:
        """Of a stored one, inside `damage_as`."""
        expect_text(self.ids, may_lack=False)
        for cells in [*self.columns.values(), *([] if self.names is None else [self.names])]:
            expect_text(cells, len(self))
        if (prices := self.prices) is not None:
            expect(len(prices) == len(self), not (np.isinf(prices) | (prices < 0)).any())

    def to_arrays(self) -> dict[str, Array]:
        """Plain arrays for a saved model."""
        return {name: pack(text) for name, text in self.to_texts().items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Catalogue:
        """What `to_arrays` gave, checked. Call it inside `damage_as`."""
        catalogue = cls.from_texts({name: unpack(array) for name, array in arrays.items()})
        catalogue.check()
        expect(len(catalogue.ids.unique()) == len(catalogue))
        return catalogue

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, codes: Array | pa.Array) -> Catalogue:
        names = None if self.names is None else self.names.take(codes)
        columns = {name: cells.take(codes) for name, cells in self.columns.items()}
        prices = None if self.prices is None else _floats(pa.array(self.prices).take(codes))
        return Catalogue(self.ids.take(codes), names, columns, prices)

    def code(self, item_id: str) -> int:
        """-1 for an unknown id."""
        return int(pc.index(self.ids, item_id).as_py())

    def codes(self, ids: Iterable[str], unknown: int = -1) -> list[int]:
        """For many look-ups of a few ids, however a number is spelled."""
        known = self._code_of
        return [known[id_] if id_ in known else known.get(_as_id(id_), unknown) for id_ in ids]

    def among(self, ids: Sequence[str]) -> Flags:
        """Per item, whether it is one of some ids."""
        return flags(pc.is_in(as_ids(self.ids), as_ids(pa.array(ids, pa.string()))))

    @cached_property
    def id_list(self) -> list[str]:
        return list(self.ids.to_pylist())

    @cached_property
    def _code_of(self) -> dict[str, int]:
        """Stored format 1 may spell an id as 17850.0, which then answers to 17850 too."""
        spellings = as_ids(self.ids).to_pylist(), self.id_list
        return {id_: code for ids in spellings for code, id_ in enumerate(ids)}

    def labels(self, codes: Array) -> list[str]:
        """What to call some items: distinct, and by name where there is one."""
        return list(map(self.label, codes.tolist()))

    def label(self, code: int) -> str:
        id_, name = self.ids[code].as_py(), None if self.names is None else self.names[code].as_py()
        return f"{name} · {id_}" if name else str(id_)

    def labelled(self, role: str, codes: Array) -> dict[str, pa.Array]:
        """A table's columns for some items: `role`, and `role`_name if items have names."""
        columns = {role: self.ids.take(codes)}
        return columns if self.names is None else columns | {f"{role}_name": self.names.take(codes)}

    def search(self, text: str, counts: Ints, limit: int) -> Ints:
        """The item of that id, then the most frequent whose id or name holds every word.

        Items without events are only found by a word.
        """
        exact, matches = self.code(text.strip()), (counts > 0) | bool(text.strip())
        for word in text.split():
            found = pc.match_substring(self.ids, word, ignore_case=not word.isdigit())
            if self.names is not None:
                named = pc.match_substring(self.names, word, ignore_case=True)
                found = pc.or_(found, named.fill_null(False))
            matches &= np.asarray(found)
        codes = np.flatnonzero(matches)
        if len(codes) > limit:
            codes = codes[counts[codes] >= np.partition(counts[codes], -limit)[-limit]]
        codes = codes[np.argsort(-counts[codes], kind="stable")[:limit]]
        return codes if exact < 0 else np.append(exact, codes[codes != exact])

    def joined(self, other: Catalogue) -> tuple[Catalogue, Ints]:
        """This catalogue followed by the other's unknown items, and the other's codes in that."""
        ids, codes = extended(self.ids, other.ids)
        if len(ids) > len(self) and not (respelled := as_ids(self.ids)).equals(self.ids):
            # Stored format 1 may spell 17850 as 17850.0.
            ids, codes = extended(respelled, as_ids(other.ids))
            ids = pa.concat_arrays([self.ids, ids[len(self) :]])
        if len(ids) == len(self):
            return self, codes
        new = other.take(np.flatnonzero(codes >= len(self)))

        def longer(own: pa.Array, more: pa.Array | None) -> pa.Array:
            more = pa.nulls(len(new)) if more is None else more
            return pa.concat_arrays([own.cast(pa.string()), more.cast(pa.string())])

        names = None if self.names is None else longer(self.names, new.names)
        columns = {name: longer(own, new.columns.get(name)) for name, own in self.columns.items()}
        more = np.full(len(new), np.nan) if new.prices is None else new.prices
        prices = None if self.prices is None else np.append(self.prices, more)
        return Catalogue(ids, names, columns, prices), codes


def merged_users(catalogues: Iterable[Catalogue | None]) -> Catalogue | None:
    """The users of several logs, in `id_order`, if any has some."""
    known = [each for each in catalogues if each is not None]
    return Catalogue.described(united([each.ids for each in known])[0], known) if known else None


def first_known(prices: Iterable[Floats]) -> Floats | None:
    """Each item's first price that is not NaN; or None, if no item has one."""
    known = [each for each in prices if not np.isnan(each).all()]
    return reduce(lambda a, b: np.where(np.isnan(a), b, a), known) if known else None


def _floats(cells: pa.Array) -> Floats:
    return np.asarray(cells.cast(pa.float64()).fill_null(np.nan))


def _as_id(text: str) -> str:
    return str(as_ids(pa.array([text]))[0].as_py()) if ".0" in text else text.strip()
