"""What a model is set against: a linear model, LightGBM, and itself without its main column."""

from typing import Any

import numpy as np

from recsys.core.arrays import Array, Floats, Ints
from recsys.core.boosting import load_lightgbm
from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, Step
from recsys.fm.features.fields import FIRST, OTHER, Categories
from recsys.fm.features.lists import ValueLists
from recsys.fm.gaps import with_gaps_filled
from recsys.fm.inputs.columns import parse_numbers
from recsys.fm.objectives.base import Objective
from recsys.fm.parameters import less_rivals
from recsys.fm.preparing.examples import Examples
from recsys.fm.report import MOST_BOOSTED_ROWS, MainColumn
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Training
from recsys.fm.solvers.base import MANY_ROWS, Fit
from recsys.fm.solvers.fitting import fit_parameters

_WATCHED_ROWS = 20_000
_BOOSTED_VALUES = 30  # Of a list, the commonest get a column each.
_FEWEST_BOOSTED = 10  # Rows of a category. LightGBM splits on no rarer one, so those are pooled.
_BOOSTING = {"feature_fraction": 0.8, "early_stopping_round": 20}
_QUIETLY = {"deterministic": True, "force_col_wise": True, "num_threads": 1, "verbose": -1}
_LEAST_RATE, _RATE_TIMES_TREES = 0.07, 28
_ROWS_AT_LEAST_RATE = 75_000  # More rows take larger steps, and so fewer trees.
_BRIEF_EPOCHS = 20
_LINEAR_RATE = 0.1


def linear_scores(examples: Examples, training: Training, progress: Progress) -> Floats:
    """It has its own default settings, so that it is fair whatever the model's are."""
    linear = Training(
        factors=0, optimiser="adagrad", negative_share=training.negative_share, seed=training.seed
    )
    if (
        len(examples.training) >= MANY_ROWS
    ):  # With one optimum, every rate ends near the same place.
        linear = linear.replace(learning_rate=_LINEAR_RATE, factor_penalty=0)

    def scores() -> Floats:
        rows = examples.training
        fit = fit_parameters(examples.objective, rows, examples.validation, linear, progress)
        filled = with_gaps_filled(fit.parameters, examples.encoder, rows)
        return filled.score(examples.judged)

    return examples.memo.get(linear, scores)


def booster_for(objective: Objective) -> Any:
    """The LightGBM module, or None where it cannot run."""
    try:
        return load_lightgbm() if objective.boosting else None
    except RecsysError:
        return None


def boosted_scores(lightgbm: Any, examples: Examples, progress: Progress) -> Floats:
    """LightGBM's, from numbers as they are and not in bins."""

    def dataset(part: str, most: int) -> Any:
        chosen = getattr(examples, part).sampled(most)
        rows = getattr(examples, part).take(chosen)
        matrix, categories = _matrix(examples, rows, examples.positions[part][chosen])
        options = {"weight": rows.weights, "categorical_feature": categories}
        return lightgbm.Dataset(matrix, rows.labels.astype(np.float32), **options)

    def scores() -> Floats:
        n_rows = np.clip(len(examples.training), _ROWS_AT_LEAST_RATE, MOST_BOOSTED_ROWS)
        rate = float(_LEAST_RATE * n_rows / _ROWS_AT_LEAST_RATE)
        settings: dict[str, Any] = {"objective": examples.objective.boosting, "learning_rate": rate}
        settings, n_trees = settings | _BOOSTING | _QUIETLY, round(_RATE_TIMES_TREES / rate)
        learned, watched = (
            dataset("training", MOST_BOOSTED_ROWS),
            dataset("validation", 2 * _WATCHED_ROWS),
        )
        after_tree = [lambda state: progress(Step("LightGBM", state.iteration, n_trees))]
        booster = lightgbm.train(settings, learned, n_trees, [watched], callbacks=after_tree)
        matrix, _ = _matrix(examples, examples.judged, examples.positions[examples.judged_part])
        raw: Floats = booster.predict(matrix, raw_score=True, num_threads=1)
        return less_rivals(raw) if examples.judged.is_paired else raw

    return examples.memo.get("lightgbm", scores)


def main_column(examples: Examples, fit: Fit, progress: Progress) -> MainColumn | None:
    """The column that gives over half of the gain in loss on the base rate, if there is one.

    Shuffling each column finds one that stands out, and a model that is trained without it decides.
    """
    objective, groups, names = (
        examples.objective,
        examples.preparation.groups,
        examples.encoder.names,
    )
    if len(groups) < 2 or objective.is_pairwise:
        return None
    measure, trained = objective.measures[objective.loss].of, examples.training
    guess = np.array([objective.constant_score(trained.labels, trained.weights)])

    def loss(rows: EncodedRows, scores: Floats) -> float:
        return measure(rows.labels, scores, rows.weights)

    def loses_most(rows: EncodedRows, loss_without: float) -> bool:
        own, base = loss(rows, fit.parameters.score(rows)), loss(rows, guess)
        return own < 0.98 * base and loss_without - own > (base - own) / 2

    watched = examples.validation.take(examples.validation.sampled(_WATCHED_ROWS))
    donors, shuffled = np.random.default_rng(0).permutation(len(watched)), {}
    for group, fields in groups.items():
        places = np.flatnonzero(np.isin(watched.place_fields, list(map(names.index, fields))))
        mixed = watched.with_places_of(places, np.arange(len(watched)), donors)
        shuffled[group] = loss(watched, fit.parameters.score(mixed))
    likeliest, second, *_ = sorted(shuffled, key=shuffled.__getitem__, reverse=True)
    own = loss(watched, fit.parameters.score(watched))
    stands_out = shuffled[likeliest] - own > 2 * (shuffled[second] - own)
    if not (stands_out and loses_most(watched, shuffled[likeliest])):
        return None
    others = [at for at, name in enumerate(names) if name not in groups[likeliest]]
    scores = examples.scores_with(others, _briefly(fit.training), progress)
    judged = examples.judged
    if not loses_most(judged, loss(judged, scores)):
        return None
    # On a few rows, a loss can rise by chance while the rows keep their order.
    own, figure, base = (
        objective.measures[objective.headline].of(judged.labels, each, judged.weights)
        for each in (fit.parameters.score(judged), scores, guess.repeat(len(judged)))
    )
    is_felt = (own - figure) * (own - base) > (own - base) ** 2 / 4
    return MainColumn(name=likeliest, figure_without=figure) if is_felt else None


def _briefly(training: Training) -> Training:
    return training.replace(epochs=min(training.epochs, _BRIEF_EPOCHS))


def _matrix(examples: Examples, rows: EncodedRows, positions: Ints) -> tuple[Floats, list[int]]:
    """A column for each field, or for each common value of a list; and which are categories."""
    columns: list[Array] = []
    categories = []
    fewest = _FEWEST_BOOSTED * max(1, len(examples.training) / MOST_BOOSTED_ROWS)
    for at, field in enumerate(examples.encoder.fields):
        span, own = examples.encoder.span(field.name), rows.keep_fields([at])
        if isinstance(field, ValueLists):
            commonest = np.argsort(-examples.training.counts[span][FIRST:], kind="stable")
            kept = span.start + FIRST + commonest[:_BOOSTED_VALUES]
            columns += list(own.to_sparse()[:, kept].toarray().T)
        elif isinstance(field, Categories):
            categories.append(len(columns))
            is_rare = examples.training.counts[own.features[:, 0]] < fewest
            columns.append(np.where(is_rare, OTHER, own.features[:, 0] - span.start))
        else:
            cells = examples.columns[field.name]
            columns.append(parse_numbers(cells.values, field.mark)[cells.codes[positions]])
    return np.column_stack(columns).astype(float), categories
