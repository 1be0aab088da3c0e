"""Columns become sparse rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Array, Ints, offsets_of
from recsys.core.memory import require_memory
from recsys.core.threads import chunks_of, mapped_ahead
from recsys.data.ids import pack, unpack
from recsys.fm.features.fields import MISSING, AnyField, Bins, Categories, Scale
from recsys.fm.features.lists import ValueLists
from recsys.fm.inputs.columns import Column
from recsys.fm.inputs.spelling import spelled
from recsys.fm.rows import EncodedRows

_BLOCK = 8192  # Rows that stay in the cache while every field is written to them.


@dataclass(frozen=True, eq=False)
class Encoder:
    """Fields that were fitted on training rows. Field `f` owns features `offsets[f:f + 2]`."""

    fields: Sequence[AnyField]

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    @cached_property
    def offsets(self) -> Ints:
        return offsets_of(np.array([field.size for field in self.fields]))

    @property
    def n_features(self) -> int:
        return int(self.offsets[-1])

    def span(self, name: str) -> slice:
        """A field's features."""
        position = self.names.index(name)
        return slice(*self.offsets[position : position + 2].tolist())

    def labels(self) -> pa.Table:
        """The field and value of each feature."""
        owners = np.repeat(np.arange(len(self.fields)), np.diff(self.offsets))
        values = pa.concat_arrays([field.labels() for field in self.fields])
        return pa.table({"field": pa.array(self.names).take(owners), "value": values})

    def has_features_of(self, other: Encoder) -> bool:
        own, others = (spelled(each.labels()["value"].combine_chunks()) for each in (self, other))
        return self.names == other.names and bool(own.equals(others))

    def encode(self, columns: Mapping[str, Column]) -> EncodedRows:
        """Rows of the fields that `columns` has, in the encoder's order."""
        used = [field for field in self.fields if field.name in columns]
        parts = list(mapped_ahead(lambda field: field.encode(columns[field.name].values), used))
        has_values = any(part.values is not None for part in parts)
        codes, features, values = [], list[Array](), list[Array]()
        for field, part in zip(used, parts, strict=True):
            slots = part.slots.reshape(len(part.slots), -1) + self.span(field.name).start
            codes += [columns[field.name].codes] * slots.shape[1]
            features += list(np.array(slots.T, np.int32, order="C"))
            own = np.ones(slots.shape, np.float32) if part.values is None else part.values
            values += list(np.array(own.reshape(slots.shape).T, order="C"))
        work = f"Encoding {len(codes[0]):,} rows of {len(codes):,} values"
        require_memory(8 * len(codes[0]) * len(codes), work, "Use fewer rows, or shorter lists.")
        return EncodedRows(
            _looked_up(features, codes),
            self.n_features,
            values=_looked_up(values, codes) if has_values else None,
            field_starts=self.offsets[:-1],
        )

    def encode_row(self, row: Mapping[str, str | None]) -> EncodedRows:
        return self.encode({name: Column.of_text([text]) for name, text in row.items()})

    def counts(self, rows: EncodedRows) -> Ints:
        """Rows per feature. A number that two bins share counts for its share in each."""
        counts = rows.counts.copy()
        for at, field in enumerate(self.fields):
            if isinstance(field, Bins) and field.knots:
                own, span = rows.keep_fields([at]), self.span(field.name)
                assert own.values is not None
                shares = np.bincount(own.features.ravel(), own.values.ravel(), span.stop)
                counts[span] = shares[span].round()
        return counts

    def gaps(self, columns: Mapping[str, Column]) -> dict[str, dict[str, int]]:
        """Per field, how many rows hold a value that training never saw, and how many none."""
        gaps = {}
        for field in self.fields:
            column = columns[field.name]
            encoded, counts = field.encode(column.values), column.counts()
            gaps[field.name] = {
                "unseen": 0 if encoded.unseen is None else int(counts[encoded.unseen].sum()),
                "missing": int(
                    counts[encoded.slots.reshape(len(counts), -1)[:, 0] == MISSING].sum()
                ),
            }
        return gaps

    def to_plain(self) -> tuple[list[dict[str, Any]], dict[str, Array]]:
        """A description for JSON, and the arrays that go with it."""
        described = [
            {"kind": field.kind, **{each.name: getattr(field, each.name) for each in fields(field)}}
            for field in self.fields
        ]
        texts = {f"seen_{i}": d.pop("seen") for i, d in enumerate(described) if "seen" in d}
        return described, {name: pack(text) for name, text in texts.items()}

    @classmethod
    def from_plain(cls, described: list[dict[str, Any]], arrays: Mapping[str, Array]) -> Encoder:
        kinds: dict[str, Any] = {kind.kind: kind for kind in (Categories, ValueLists, Bins, Scale)}
        loaded = []
        for position, entry in enumerate(map(dict, described)):
            if (packed := arrays.get(f"seen_{position}")) is not None:
                entry["seen"] = unpack(packed)
            loaded.append(kinds[entry.pop("kind")](**entry))
        return cls(loaded)


def _looked_up(lookups: Sequence[Array], codes: Sequence[Ints]) -> Array:
    """The matrix whose column `f` is `lookups[f][codes[f]]`."""
    matrix = np.empty((len(codes[0]), len(codes)), lookups[0].dtype)

    def fill(rows: slice) -> None:
        for start in range(rows.start, rows.stop, _BLOCK):
            block = slice(start, min(start + _BLOCK, rows.stop))
            looked_up = [each.take(at[block]) for each, at in zip(lookups, codes, strict=True)]
            matrix[block] = np.array(looked_up).T

    list(mapped_ahead(fill, chunks_of(len(matrix), len(matrix))))
    return matrix
