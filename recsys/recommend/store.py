"""A fitted recipe as one file of plain arrays."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter

from recsys.core.arrays import Array
from recsys.core.files import damage_as, load_arrays, save_arrays
from recsys.data.catalogue import Catalogue
from recsys.data.ids import pack, unpack
from recsys.recommend.model import Model
from recsys.recommend.reranking.feature_kernel import FeatureIndex
from recsys.recommend.reranking.rankers import RANKERS
from recsys.recommend.reranking.reranker import Reranker, RerankReport
from recsys.recommend.scorers.priors import ItemPriors
from recsys.recommend.scorers.scorer import Scorer
from recsys.recommend.settings import Recipe
from recsys.recommend.soundness import check_model
from recsys.sources.covisit.matrix import NeighbourMatrix

_KIND = "recipe model"
_MATRIX_ARRAYS = ("starts", "neighbour", "weight")


def save_model(model: Model, path: Path) -> None:
    texts = {name: pack(text) for name, text in vars(model.catalogue).items() if text is not None}
    groups: dict[str, Mapping[str, Array]] = {
        "catalogue": texts,
        "profile": vars(model.scorer.profile),
    }
    for at, matrix in model.scorer.by_position.items():
        groups[f"matrix {at}"] = {name: getattr(matrix, name) for name in _MATRIX_ARRAYS}
    reports = []
    if model.reranker:
        groups["context"] = model.reranker.context._asdict()
        groups |= {f"ranker {at}": ranker.arrays() for at, ranker in model.reranker.rankers.items()}
        reports = [asdict(report) for report in model.reranker.reports]
    header = {"recipe": model.recipe.model_dump(mode="json"), "reports": reports}
    arrays = {f"{group}/{name}": a for group, part in groups.items() for name, a in part.items()}
    save_arrays(path, _KIND, header, arrays)


def load_model(path: str | Path) -> Model:
    """Read what `Model.save` wrote. No code in the file is ever run."""
    header, arrays = load_arrays(Path(path), _KIND)
    groups: dict[str, dict[str, Array]] = {}
    for key, array in arrays.items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = array

    def numbered(kind: str) -> dict[int, dict[str, Array]]:
        return {int(g.split()[1]): part for g, part in groups.items() if g.startswith(kind)}

    with damage_as(f"{Path(path).name} is damaged. Fit and save the recipe again."):
        recipe, reranker = Recipe.model_validate(header["recipe"]), None
        catalogue = Catalogue(**{name: unpack(a) for name, a in groups["catalogue"].items()})
        matrices = {
            at: NeighbourMatrix(part["starts"], part["neighbour"], part["weight"])
            for at, part in numbered("matrix").items()
        }
        if recipe.reranks:
            from_arrays = RANKERS[recipe.rule].from_arrays
            rankers = {at: from_arrays(part) for at, part in numbered("ranker").items()}
            reports = TypeAdapter(list[RerankReport]).validate_python(header["reports"])
            reranker = Reranker(FeatureIndex(**groups["context"]), rankers, reports)
        model = Model(
            Scorer(recipe, matrices, ItemPriors(**groups["profile"])), catalogue, reranker
        )
        check_model(model)
    return model
