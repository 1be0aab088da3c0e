"""Gibbs sampling on MovieLens 100k's third fold, with user and item alone, beside myFM."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.metrics import root_mean_squared_error

from benchmarks.fm_peers import myfm, require_peers
from benchmarks.fm_tables import movielens
from benchmarks.measuring import best_of, versus
from recsys import FMRegressor, train_fm


def run(seed):
    require_peers("myfm")
    table, is_held = movielens()
    past, later = table[~is_held], table[is_held]
    settings = {"task": {"label": "rating", "objective": "regression"}, "training": {"seed": seed}}
    whole_s, model = best_of(3, partial(train_fm, past, settings))
    rows, held_out = model.encoded(past), model.encoded(later)
    fit = partial(FMRegressor(random_state=seed).fit, rows.to_sparse(), rows.labels)
    fit_s, fitted = best_of(3, fit)
    with TemporaryDirectory() as folder:
        runs = [myfm(Path(folder), rows, held_out) for _ in range(3)]
    peer_s, peer_scores = min(runs, key=lambda run: run[0])

    def errors(scores):
        ours, theirs = (root_mean_squared_error(later["rating"], s) for s in (scores, peer_scores))
        verdict = "met" if ours <= 0.8925 else "**missed**"
        return {"RMSE, at most 0.8925": f"{ours:.4f}, {verdict}", "myFM's": f"{theirs:.4f}"}

    scores = fitted.predict(held_out.to_sparse())
    yield versus("`FMRegressor.fit` on the same matrix", fit_s, "myFM", peer_s, 2, **errors(scores))
    work, scores = "`train_fm`, with its test and baselines", model.predict(later).values
    yield versus(work, whole_s, "myFM", peer_s, 2, **errors(scores))
