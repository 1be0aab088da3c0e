"""Every item as one vector: top items for a context, nearest items, and a map."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Floats, Ints
from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, Step, silent
from recsys.data.catalogue import Catalogue
from recsys.data.ids import codes_in
from recsys.data.lists import Lists
from recsys.data.log import EventLog
from recsys.data.types import TARGETS
from recsys.fm.inputs.columns import Column, last_rows
from recsys.fm.inputs.history import final_history
from recsys.fm.inputs.lazy_table import ITEM
from recsys.fm.inputs.tables import FmData
from recsys.fm.model import FmModel

RowValues = dict[str, str | None]

_SESSIONS_AT_ONCE = 64


@dataclass(frozen=True, eq=False, repr=False)
class ItemSpace:
    """The items of some data, most common first, each with the attributes of its last row.

    A score is the context's own part, plus the item's own part, plus the product of their summed
    factors. The items' parts are worked out once, so a ranking costs items × factors.
    """

    model: FmModel
    columns: Mapping[str, Column]  # the data's, for each of the model's fields
    item_field: str
    item_fields: list[str]  # the item, and the columns that describe it
    ids: pa.Array
    rows: Ints  # each item's last row
    own_scores: Floats
    vectors: Floats

    @classmethod
    def of(cls, model: FmModel, data: FmData, item: str = ITEM) -> ItemSpace:
        source = model.source_of(data)
        columns, items = model.columns_of(source), source.column(item)
        codes = items.ranking()
        rows = last_rows(items.codes)[codes]
        own = (name for name in columns if name not in source.vouched)
        fields = [name for name in own if name == item or columns[name].follows(items.codes)]
        if not fields:
            raise RecsysError(f"The model cannot tell items apart. Add {item!r} to its features.")
        encoded = model.encoder.encode({name: columns[name].take(rows) for name in fields})
        own_scores, vectors = model.parameters.score(encoded), model.parameters.sums(encoded)
        ids = items.values.take(codes)
        return cls(model, columns, item, fields, ids, rows, own_scores, vectors)

    @property
    def context_fields(self) -> list[str]:
        return [name for name in self.columns if name not in self.item_fields]

    def context_of(self, field: str, value: str) -> RowValues:
        """The context of the last row with that value, such as a user's latest event."""
        if field not in self.context_fields:
            raise RecsysError(
                f"Choose one of the model's fields: {', '.join(self.context_fields)}."
            )
        if not len(rows := np.flatnonzero(self.columns[field].is_in([value]))):
            raise RecsysError(f"No row has the {field} {value!r}. Check its spelling.")
        return {name: self.columns[name].at(rows[-1]) for name in self.context_fields}

    def attributes_of(self, item: str) -> RowValues:
        return {
            name: self.columns[name].at(self.rows[self._code(item)]) for name in self.item_fields
        }

    def top_items(self, context: Mapping[str, str | None], count: int = 20) -> pa.Table:
        """The items that score highest. A field that `context` lacks counts as missing."""
        scores, parameters = self.own_scores, self.model.parameters
        if self.context_fields:
            row = self.model.encoder.encode_row({n: context.get(n) for n in self.context_fields})
            own_score = parameters.score(row)[0] - parameters.bias[0]
            scores = scores + own_score + self.vectors @ parameters.sums(row)[0]
        best, objective = _highest(scores, count), self.model.objective
        return self._ranking(best, **{objective.column: objective.link(scores[best])})

    def lists(
        self, log: EventLog, count: int, hides_seen: bool = False, progress: Progress = silent
    ) -> Lists:
        """The top items to follow each session of a log, in the context of its last event."""
        model, source = self.model, self.model.source_of(log).take(log.offsets[1:] - 1)
        history = {name: partial(final_history, log, name) for name in source.vouched}
        source = replace(source, readers={**source.readers, **history})
        contexts = np.zeros((log.n_sessions, model.parameters.n_factors), np.float32)
        if columns := {name: source.column(name) for name in self.context_fields}:
            contexts = model.parameters.sums(model.encoder.encode(columns))
        own_codes, count = codes_in(self.ids, log.item_ids)[log.item], min(count, len(self.ids))
        item = np.full((log.n_sessions, count), -1, np.int32)
        score = np.zeros(item.shape, np.float32)
        for first in range(0, log.n_sessions, _SESSIONS_AT_ONCE):
            progress(Step("Ranking items", first, log.n_sessions))
            block = contexts[first : first + _SESSIONS_AT_ONCE] @ self.vectors.T + self.own_scores
            for session, scores in enumerate(block, first):
                seen = own_codes[log.offsets[session] : log.offsets[session + 1]]
                scores[seen[(seen >= 0) & hides_seen]] = -np.inf
                best = _highest(scores, count)
                best = best[np.isfinite(scores[best])]
                item[session, : len(best)], score[session, : len(best)] = best, scores[best]
        shape = (len(TARGETS), *item.shape)
        lists = np.broadcast_to(item, shape), np.broadcast_to(score, shape)
        return Lists("session", log.session_ids, Catalogue(self.ids), *lists)

    def nearest(self, item: str, count: int = 10) -> pa.Table:
        """The items that the model treats most alike, by the cosine of their vectors."""
        code, vectors = self._code(item), self.vectors - self.vectors.mean(axis=0)
        lengths = np.maximum(np.linalg.norm(vectors, axis=1), 1e-12)
        similarity = vectors @ vectors[code] / lengths / lengths[code]
        similarity[code] = -np.inf
        best = _highest(similarity, min(count, len(similarity) - 1))
        return self._ranking(best, similarity=similarity[best])

    def map(self, count: int = 1000, also: pa.Array | None = None) -> pa.Table:
        """The commonest items, and `also` some others, on the two main axes of their vectors."""
        centre = self.vectors[:count].mean(axis=0)
        axes = np.linalg.svd(self.vectors[:count] - centre, full_matrices=False).Vh[:2]
        shown = np.arange(len(self.ids)) < count
        shown |= np.asarray(pc.is_in(self.ids, also)) if also else False
        places = np.zeros((np.count_nonzero(shown), 2))
        places[:, : len(axes)] = (self.vectors[shown] - centre) @ axes.T
        return pa.table({"item": self.ids.filter(shown), "x": places[:, 0], "y": places[:, 1]})

    def _code(self, item: str) -> int:
        if (code := int(pc.index(self.ids, item).as_py())) < 0:
            raise RecsysError(f"There is no item {item!r}. Check its spelling.")
        return code

    def _ranking(self, codes: Ints, **measure: Floats) -> pa.Table:
        ranks = np.arange(1, len(codes) + 1)
        return pa.table({"rank": ranks, "item": self.ids.take(codes), **measure})


def _highest(scores: Floats, count: int) -> Ints:
    """The positions of the highest scores, in linear time. Ties go to the more common item."""
    count = min(count, len(scores))
    least = np.partition(scores, -count)[-count] if count > 0 else np.inf
    above, tied = np.flatnonzero(scores > least), np.flatnonzero(scores == least)
    return np.concatenate([above[np.argsort(-scores[above], kind="stable")], tied])[:count]
