"""What a model has learned, and why it made one prediction. Figures are in the unit of scores."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Floats
from recsys.data.ids import codes_in, nullable
from recsys.fm.features.fields import FIRST, Scale
from recsys.fm.inputs.history import ITEM_LISTS
from recsys.fm.inputs.lazy_table import ITEM_FIELDS
from recsys.fm.model import FmModel


def weights_table(model: FmModel) -> pa.Table:
    """Each feature that training saw, strongest weight first.

    `effect` adds to the weight what the feature's interactions give in an average row, and is
    measured from the average of its field.
    """
    shares, factors = _mean_values(model), model.parameters.factors
    spans = [model.encoder.span(name) for name in model.encoder.names]
    average_row, effects = shares @ factors, np.zeros(len(shares))
    for span, field in zip(spans, model.encoder.fields, strict=True):
        others = average_row - shares[span] @ factors[span]
        effects[span] = model.parameters.weights[span] + factors[span] @ others
        if not isinstance(field, Scale):
            effects[span] -= shares[span] @ effects[span]
    table = _with(
        _labels(model), rows=model.counts, weight=model.parameters.weights, effect=effects
    )
    order = np.argsort(-np.abs(model.parameters.weights), kind="stable")
    return table.take(order[model.counts[order] > 0])


def factors_table(model: FmModel) -> pa.Table:
    """Every feature's weight and factors."""
    factors = {f"factor_{f + 1}": column for f, column in enumerate(model.parameters.factors.T)}
    return _with(_labels(model), rows=model.counts, weight=model.parameters.weights, **factors)


def interaction_strengths(model: FmModel) -> Floats:
    """Field × field: the standard deviation of a pair's term, were the two fields independent.

    Each field's average is taken out first, since that part acts like a plain weight. So does
    all of a pair in which one field decides the other, such as an item and its category: it is 0.
    """
    means, spreads = _mean_values(model), []
    shares = _shares(model)
    for span in map(model.encoder.span, model.encoder.names):
        factors = model.parameters.factors[span].astype(np.float64)
        mean = means[span] @ factors
        spreads.append(((factors.T * shares[span]) @ factors - np.outer(mean, mean)).ravel())
    strengths: Floats = np.sqrt(np.maximum(np.array(spreads) @ np.array(spreads).T, 0))
    np.fill_diagonal(strengths, 0)
    for pair in model.report.preparation.nested:
        a, b = map(model.encoder.names.index, pair)
        strengths[a, b] = strengths[b, a] = 0
    return strengths


def contributions(
    model: FmModel, row: Mapping[str, str | None], named: Mapping[str, str] = frozendict()
) -> pa.Table:
    """The bias, each field's weight and each pair's interaction, which sum to the row's score.

    `named` says what to call some of the row's values, by field.
    """
    names = model.encoder.names
    encoded = model.encoder.encode_row({name: row.get(name) for name in names})
    features, parameters, owners = encoded.features[0], model.parameters, encoded.place_fields
    values = np.ones(len(owners)) if encoded.values is None else encoded.values[0].astype(float)
    weights = np.bincount(owners, parameters.weights[features] * values)
    terms = parameters.factors[features] * values[:, None]
    factors = np.add.reduceat(terms, owners.searchsorted(np.arange(len(names))))
    # A list's own part includes the interactions among its values.
    weights += (np.square(factors).sum(axis=1) - np.bincount(owners, np.square(terms).sum(1))) / 2
    texts = [named.get(name) or row.get(name) or "(missing)" for name in names]
    parts = [(names[i], texts[i], weight) for i, weight in enumerate(weights)]
    parts += [
        (f"{names[i]} × {names[j]}", f"{texts[i]} × {texts[j]}", factors[i] @ factors[j])
        for i, j in combinations(range(len(names) if parameters.n_factors else 0), 2)
    ]
    parts.sort(key=lambda part: -abs(part[2]))
    columns = zip(("bias", "", float(parameters.bias[0])), *parts, strict=True)
    return pa.table(list(map(list, columns)), ["part", "value", "contribution"])


def item_names(model: FmModel, row: Mapping[str, str | None]) -> dict[str, str]:
    """For `contributions`: the items of a row, by the names that the model keeps."""
    if not (items := model.items):
        return {}

    def labelled(ids: list[str]) -> str:
        codes = zip(ids, items.codes(ids), strict=True)
        return ", ".join(items.label(code) if code >= 0 else id_ for id_, code in codes)

    cells = {name: cell for name in ITEM_FIELDS if (cell := row.get(name))}
    return {n: labelled(c.split("|") if n in ITEM_LISTS else [c]) for n, c in cells.items()}


def _labels(model: FmModel) -> pa.Table:
    """Each feature's field and value, and its `name` if the model's items have names."""
    labels = model.encoder.labels()
    if not model.items or model.items.names is None:
        return labels
    codes = codes_in(model.items.ids, labels["value"].combine_chunks())
    is_item = np.asarray(pc.is_in(labels["field"], pa.array(ITEM_FIELDS)))
    return _with(labels, name=model.items.names.take(nullable(np.where(is_item, codes, -1))))


def _shares(model: FmModel) -> Floats:
    """Each feature's share of its field."""
    offsets = model.encoder.offsets
    totals = np.repeat(np.add.reduceat(model.counts, offsets[:-1]), np.diff(offsets))
    return np.asarray(model.counts / totals)


def _mean_values(model: FmModel) -> Floats:
    """Each feature's mean over the training rows. A scaled number's is zero."""
    means = _shares(model)
    for field in model.encoder.fields:
        if isinstance(field, Scale):
            means[model.encoder.span(field.name).start + FIRST] = 0
    return np.asarray(means)


def _with(table: pa.Table, **columns: object) -> pa.Table:
    return pa.table({**dict(zip(table.column_names, table.columns, strict=True)), **columns})
