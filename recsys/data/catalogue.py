"""Items by id and name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Array, Flags, Ints
from recsys.data.cells import as_ids, flags
from recsys.data.ids import extended
from recsys.data.log import EventLog


@dataclass(frozen=True, eq=False)
class Catalogue:
    """An item's code is its position in `ids` and `names`."""

    ids: pa.Array
    names: pa.Array | None = None

    @classmethod
    def of(cls, log: EventLog) -> Catalogue:
        return cls(log.item_ids, log.item_names)

    def __len__(self) -> int:
        return len(self.ids)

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
        ids = self.ids.take(codes).to_pylist()
        names = [None] * len(ids) if self.names is None else self.names.take(codes).to_pylist()
        return [f"{name} · {id_}" if name else id_ for id_, name in zip(ids, names, strict=True)]

    def columns(self, role: str, codes: Array) -> dict[str, pa.Array]:
        """A table's columns for some items: `role`, and `role`_name if items have names."""
        columns = {role: self.ids.take(codes)}
        return columns if self.names is None else columns | {f"{role}_name": self.names.take(codes)}

    def search(self, text: str, counts: Ints, limit: int) -> Ints:
        """The item of that id, then the most frequent whose id or name holds every word."""
        exact, matches = self.code(text.strip()), counts > 0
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
        if len(ids) == len(self) or self.names is None:
            return Catalogue(ids, self.names), codes
        is_new = codes >= len(self)
        names = pa.nulls(len(other), pa.string()) if other.names is None else other.names
        return Catalogue(ids, pa.concat_arrays([self.names, names.filter(is_new)])), codes


def _as_id(text: str) -> str:
    return str(as_ids(pa.array([text]))[0].as_py())
