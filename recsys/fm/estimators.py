"""The factorization machine as scikit-learn estimators."""

import math
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from recsys.core.arrays import Array, Floats, Ints
from recsys.core.errors import RecsysError
from recsys.fm.features.encoder import Encoder
from recsys.fm.features.kinds import fit_field
from recsys.fm.gaps import with_gaps_filled
from recsys.fm.inputs.columns import Column
from recsys.fm.objectives.base import Objective
from recsys.fm.objectives.logistic import Logistic
from recsys.fm.objectives.regression import Regression
from recsys.fm.predictions import interval_columns
from recsys.fm.rows import EncodedRows, padded
from recsys.fm.settings import Features, Training
from recsys.fm.solvers.base import Fit
from recsys.fm.solvers.fitting import fit_parameters, settled, solver_of

_VALIDATION_SHARE = 0.1


class _Machine(BaseEstimator):  # type: ignore[misc]
    """A frame's columns become fields, as in `train_fm`. A matrix's are features as they are.

    Args:
        factors: Numbers per feature that describe how it interacts; 0 is a linear model.
        optimiser: "gibbs", "adagrad" or "sgd". By default small data is sampled, unless a rate or
            penalty is set.
        epochs: The most passes over the rows; for sampling, three sweeps each.
        learning_rate: The size of each step. By default a tenth of the rows chooses it.
        weight_penalty: Pulls each feature's own weight towards zero.
        factor_penalty: Pulls the factors towards zero. By default it is chosen with the rate.
        random_state: Fixes the result.
    """

    _objective: ClassVar[Objective]

    def __init__(
        self,
        factors: int | None = None,
        *,
        optimiser: str | None = None,
        epochs: int = Training().epochs,
        learning_rate: float | None = None,
        weight_penalty: float = Training().weight_penalty,
        factor_penalty: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.factors, self.optimiser, self.epochs = factors, optimiser, epochs
        self.learning_rate, self.random_state = learning_rate, random_state
        self.weight_penalty, self.factor_penalty = weight_penalty, factor_penalty

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:  # noqa: N803
        """Learn from every row.

        Args:
            X: A DataFrame, a sparse matrix or an array.
            y: Each row's label.
            sample_weight: How many rows each counts for.
        """
        is_frame = isinstance(X, pd.DataFrame) and not _is_bare_matrix(X)
        if is_frame:
            validate_data(self, X, y, skip_check_array=True)
            data, y = X, check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None)
            check_consistent_length(data, y)
        else:
            data, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        labels, weights = self._labels(y), _weights(sample_weight, len(y))
        kept = np.flatnonzero(weights)
        if np.ptp(labels[kept].astype(float)) == 0:
            raise ValueError("There is one class or value only, or 1 sample: nothing to learn.")
        data = data.iloc[kept] if is_frame else sparse.csr_array(data)[kept]
        self.encoder_ = _FrameEncoder(data) if is_frame else _MatrixEncoder(data)
        rows = replace(self.encoder_.encode(data), labels=labels[kept], weights=weights[kept])
        try:
            self.fit_ = self.encoder_.finished(self._learned(rows), rows)
        except RecsysError as error:
            raise ValueError(str(error)) from None
        return self

    def predict_interval(self, X: Any) -> Floats:  # noqa: N803
        """Rows × 2: the ends of each prediction's 90% interval. Only sampling gives them.

        Args:
            X: Rows like those of `fit`.
        """
        rows = self._rows(X)
        if not (ends := interval_columns(self.fit_, self._objective, rows)):
            raise ValueError("Only a model that was sampled has intervals. Use optimiser='gibbs'.")
        return np.column_stack([ends[f"{self._objective.column}_{e}"] for e in ("low", "high")])

    def _labels(self, y: Array) -> Array:
        return np.asarray(check_array(y, ensure_2d=False, dtype=np.float32))

    def _rows(self, data: Any) -> EncodedRows:
        check_is_fitted(self)
        if isinstance(self.encoder_, _FrameEncoder):
            data = (
                data
                if isinstance(data, pd.DataFrame)
                else pd.DataFrame(check_array(data, dtype=None, ensure_all_finite=False))
            )
            validate_data(self, data, reset=False, skip_check_array=True)
            return self.encoder_.encode(data)
        data = validate_data(self, data, reset=False, accept_sparse="csr", dtype=np.float64)
        return self.encoder_.encode(sparse.csr_array(data))

    def _scores(self, data: Any) -> Floats:
        rows = self._rows(data)
        return self.fit_.parameters.score(rows).astype(np.float64)

    def _learned(self, rows: EncodedRows) -> Fit:
        """Gradient steps are tried on nine tenths of the rows, and then taken on all."""
        given, objective = self.get_params(), self._objective
        seed = int(check_random_state(given.pop("random_state")).randint(2**31))
        training = settled(Training(**given, seed=seed), objective, rows)
        if not solver_of(training).can_stop_early:
            return fit_parameters(objective, _merged(rows), None, training)
        is_held = np.random.default_rng(seed).random(len(rows)) < _VALIDATION_SHARE
        if is_held.any() and np.unique(rows.labels[~is_held]).size > 1:
            tried = fit_parameters(objective, rows.take(~is_held), rows.take(is_held), training)
            training = tried.training.replace(epochs=math.ceil(tried.epoch))
        return fit_parameters(objective, rows, None, training)


class FMRegressor(RegressorMixin, _Machine):  # type: ignore[misc]
    __doc__ = f"A factorization machine that predicts a number. {_Machine.__doc__}"
    _objective = Regression()

    def predict(self, X: Any) -> Floats:  # noqa: N803
        """Each row's number.

        Args:
            X: Rows like those of `fit`.
        """
        return self._scores(X)


class FMClassifier(ClassifierMixin, _Machine):  # type: ignore[misc]
    __doc__ = f"A factorization machine that tells two classes apart. {_Machine.__doc__}"
    _objective = Logistic()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def decision_function(self, X: Any) -> Floats:  # noqa: N803
        """The log-odds of the second of `classes_`.

        Args:
            X: Rows like those of `fit`.
        """
        return self._scores(X)

    def predict_proba(self, X: Any) -> Floats:  # noqa: N803
        """Rows × 2: the chance of each of `classes_`.

        Args:
            X: Rows like those of `fit`.
        """
        return self._objective.link(self._scores(X)[:, None] * [-1, 1])

    def predict(self, X: Any) -> Array:  # noqa: N803
        """Each row's likelier class.

        Args:
            X: Rows like those of `fit`.
        """
        is_second = self._scores(X) > 0
        return np.asarray(self.classes_[is_second.astype(int)])

    def _labels(self, y: Array) -> Array:
        check_classification_targets(y)
        if type_of_target(y) != "binary":
            raise ValueError("Only binary classification is supported. Use OneVsRestClassifier.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        return codes > 0


class _FrameEncoder:
    def __init__(self, frame: pd.DataFrame) -> None:
        names = [str(name) for name in frame.columns]
        is_coded = [isinstance(kind, pd.CategoricalDtype) for kind in frame.dtypes]
        features = Features(as_categories=tuple(np.compress(is_coded, names)))
        pairs = zip(names, _columns(frame), strict=True)
        self.encoder = Encoder([fit_field(name, column, None, features) for name, column in pairs])

    def encode(self, frame: pd.DataFrame) -> EncodedRows:
        return self.encoder.encode(dict(zip(self.encoder.names, _columns(frame), strict=True)))

    def finished(self, fit: Fit, rows: EncodedRows) -> Fit:
        return replace(fit, parameters=with_gaps_filled(fit.parameters, self.encoder, rows))


class _MatrixEncoder:
    """Each column is divided by its largest value, so that no setting depends on units."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        largest = abs(matrix).max(axis=0).toarray().ravel()
        self.scales = 1 / np.where(largest > 0, largest, 1)
        self.field_starts: Ints | None = None
        # One-hot columns side by side give their fields away, and each then has its own prior.
        rows = self.encode(matrix)
        lows, highs = rows.features.min(axis=0), rows.features.max(axis=0)
        if rows.values is None and (highs[:-1] < lows[1:]).all():
            self.field_starts = np.append(0, highs[:-1] + 1)

    def encode(self, matrix: sparse.csr_array) -> EncodedRows:
        matrix = matrix.astype(np.float64)  # A copy.
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        matrix.data *= self.scales[matrix.indices]
        features, values = padded(matrix)
        given = None if (values == 1).all() else values
        return EncodedRows(features, matrix.shape[1], values=given, field_starts=self.field_starts)

    def finished(self, fit: Fit, rows: EncodedRows) -> Fit:
        return fit


def _is_bare_matrix(frame: pd.DataFrame) -> bool:
    """Numbers without column names, or sparse columns, as an encoder gives them."""
    is_named = any(isinstance(name, str) for name in frame.columns)
    is_sparse = all(isinstance(kind, pd.SparseDtype) for kind in frame.dtypes)
    return is_sparse or (not is_named and all(map(pd.api.types.is_numeric_dtype, frame.dtypes)))


def _columns(frame: pd.DataFrame) -> list[Column]:
    def of(cells: pd.Series[Any]) -> Column:
        if cells.dtype == object:  # Which may hold anything, lists too.
            cells = cells.map(lambda c: list(map(str, c)) if pd.api.types.is_list_like(c) else c)
            cells = cells.map(str, na_action="ignore").astype("string")
        return Column.of(pa.array(cells, from_pandas=True))

    return [of(cells) for _, cells in frame.items()]


def _weights(given: Any, count: int) -> Floats:
    if given is None:
        return np.ones(count)
    weights: Floats = check_array(given, ensure_2d=False, dtype=np.float64)
    if weights.shape != (count,) or weights.min() < 0 or not weights.any():
        raise ValueError("Give each row one weight from 0 up. The weights may not all be zero.")
    return weights


def _merged(rows: EncodedRows) -> EncodedRows:
    """Equal rows as one with their summed weight, so that neither order nor copies matter."""
    floats = [rows.labels.astype(np.float32), *([] if rows.values is None else [rows.values])]
    cells = np.column_stack([rows.features, *(each.view(np.int32) for each in floats)])
    keys = cells.view(f"V{cells.shape[1] * cells.itemsize}").ravel()
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    return replace(rows.take(firsts), weights=np.bincount(kinds, rows.weights).astype(float))
