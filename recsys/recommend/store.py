"""A fitted recipe as one file of plain arrays.

The kernels check no bounds, so all that they rely on is checked when it is loaded.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

from recsys.core.arrays import Array
from recsys.core.files import StoredFormat, damage_as, expect
from recsys.data.catalogue import Catalogue
from recsys.data.ids import pack
from recsys.recommend.items.evidence import ItemEvidence
from recsys.recommend.reranking.feature_kernel import FeatureIndex
from recsys.recommend.reranking.features import Indexes, feature_names
from recsys.recommend.reranking.rankers import RANKERS
from recsys.recommend.reranking.reranker import Reranker, RerankReport
from recsys.recommend.scorers.plan import sources_needed
from recsys.recommend.scorers.priors import NO_ITEM_TERMS, ItemPriors
from recsys.recommend.scorers.scorer import Scorer
from recsys.recommend.scorers.weights import LISTS, UNFITTED
from recsys.recommend.settings import Recipe
from recsys.recommend.users import without_addresses
from recsys.sources.base import QuerySource, Source
from recsys.sources.customers.histories import Histories
from recsys.sources.neighbours import NeighbourMatrix
from recsys.sources.session_index import SessionIndex

type Groups = dict[str, Mapping[str, Array]]

_MATRIX_ARRAYS = ("starts", "neighbour", "weight")


def save_parts(
    path: Path,
    scorer: Scorer,
    items: Catalogue,
    reranker: Reranker | None,
    users: Catalogue | None,
    evidence: ItemEvidence | None,
) -> None:
    """Of the users, the ids and events are saved, but no columns, which may tell who they are."""
    groups: Groups = {"catalogue": items.to_arrays(), "priors": scorer.priors.arrays()}
    groups |= evidence.to_groups() if evidence else {}
    if users is not None:
        groups["users"] = Catalogue(without_addresses(users.ids)).to_arrays()
    if scorer.histories:
        groups["histories"] = scorer.histories._asdict()
    groups |= {f"source {at}": learned for at, learned in scorer.learned.items()}
    for at, matrix in scorer.neighbours.items():
        groups[f"source {at}"] = {name: getattr(matrix, name) for name in _MATRIX_ARRAYS}
    reports = []
    if reranker:
        groups |= {name: part._asdict() for name, part in reranker.index._asdict().items()}
        groups |= {f"ranker {at}": ranker.arrays() for at, ranker in reranker.rankers.items()}
        reports = [asdict(report) for report in reranker.reports]
    header = {"recipe": scorer.recipe.model_dump(mode="json"), "reports": reports}
    arrays = {f"{group}/{name}": a for group, part in groups.items() for name, a in part.items()}
    FORMAT.save(path, header, arrays)


def load_parts(
    path: Path,
) -> tuple[Scorer, Catalogue, Reranker | None, Catalogue | None, ItemEvidence | None]:
    header, arrays = FORMAT.load(path)
    with damage_as(f"{path.name} is damaged. Fit and save the recipe again."):
        groups: dict[str, dict[str, Array]] = defaultdict(dict)
        for key, array in arrays.items():
            group, _, name = key.partition("/")
            groups[group][name] = array
        recipe = Recipe.model_validate(header["recipe"])
        catalogue = Catalogue.from_arrays(groups["catalogue"])
        n_items = len(catalogue)
        priors = ItemPriors(**groups["priors"]).checked(n_items, recipe)
        learned = {
            at: _learned(recipe.all_sources[at], groups[f"source {at}"], n_items)
            for at in sources_needed(recipe, priors)
            if at not in recipe.advisers or f"source {at}" in groups
        }
        users = Catalogue.from_arrays(groups["users"]) if "users" in groups else None
        histories = None
        if users is not None and recipe.has_user_lists:
            histories = Histories(**groups["histories"]).checked(len(users), n_items)
        scorer = Scorer(recipe, learned, priors, histories)
        reranker = _reranker(scorer, groups, header) if recipe.reranker else None
        evidence = ItemEvidence.from_groups(groups, catalogue) if "items" in groups else None
        return scorer, catalogue, reranker, users, evidence


def _learned(source: Source, arrays: Mapping[str, Array], n_items: int) -> Any:
    if isinstance(source, QuerySource):
        source.check(arrays, n_items)
        return arrays
    starts, neighbour, weight = (arrays[name] for name in _MATRIX_ARRAYS)
    return NeighbourMatrix(starts, neighbour, weight).checked(n_items, n_items)


def _reranker(scorer: Scorer, groups: Mapping[str, Any], header: Mapping[str, Any]) -> Reranker:
    index = Indexes(FeatureIndex(**groups["features"]), SessionIndex(**groups["peers"]))
    rankers = {
        at: RANKERS[scorer.recipe.rule].from_arrays(groups[f"ranker {at}"])
        for at in range(len(LISTS))
        if f"ranker {at}" in groups
    }
    expect(*(ranker.n_features <= len(feature_names(scorer)) for ranker in rankers.values()))
    reports = TypeAdapter(list[RerankReport]).validate_python(header["reports"])
    return Reranker(index.checked(scorer.n_items), rankers, reports)


def _from_version_1(header: dict[str, Any], arrays: dict[str, Array]) -> None:
    """It has other names, no item columns, and only 2,000 popular items, which may be used up."""
    renamed = {
        "profile/priors": "priors/by_item",
        "profile/stand_ins": "priors/fallback_targets",
        "profile/": "priors/",
        "matrix ": "source ",
        **{f"context/{name}": f"features/{name}" for name in FeatureIndex._fields},
        "context/": "peers/",
    }
    for key in list(arrays):
        name = next((key.replace(a, b) for a, b in renamed.items() if key.startswith(a)), key)
        arrays[name] = arrays.pop(key)
    arrays["catalogue/column_names"] = pack(pa.array([], pa.string()))
    arrays |= {"priors/item_terms": NO_ITEM_TERMS, "priors/weights": UNFITTED}
    if (by_item := arrays.get("features/item_features")) is not None:
        arrays["features/item_features"] = np.pad(
            by_item, [(0, 0), (0, 6)]
        )  # Its ranker lacks them.
    if len(popular := arrays["priors/popular"]) == 2000:
        every = arrays["priors/by_popularity"]
        arrays["priors/popular"] = np.append(popular, every[~np.isin(every, popular)])


FORMAT = StoredFormat("recipe model", version=2, migrations={1: _from_version_1})
