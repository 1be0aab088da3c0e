"""Co-visitation and factorization machines for logs of shop events."""

# Lazy, so that `recsys --help` imports neither NumPy nor numba.
lazy from recsys.core.errors import RecsysError  # A SyntaxError? Use Python 3.15, or `make run`.
lazy from recsys.data.lists import Lists
lazy from recsys.data.log import EventLog
lazy from recsys.data.synthetic import demo_shop
lazy from recsys.experiments.comparison import compare
lazy from recsys.experiments.evaluation import evaluate, evaluate_lists
lazy from recsys.experiments.folds import evaluate_folds
lazy from recsys.experiments.item_lists import evaluate_items
lazy from recsys.experiments.rule_effects import likely_fees, rule_effects
lazy from recsys.experiments.scoreboard import scoreboard
lazy from recsys.experiments.settings import Tuning
lazy from recsys.experiments.top_items import evaluate_fm
lazy from recsys.experiments.tuning import tune_fm, tune_recipe
lazy from recsys.export.lists import write_lists
lazy from recsys.export.splits import write_split
lazy from recsys.export.submission import submit
lazy from recsys.export.tables import write_table
lazy from recsys.fm.api import train_fm
lazy from recsys.fm.estimators import FMClassifier, FMRegressor
lazy from recsys.fm.explanations.frames import explain_fm, fm_interactions, fm_weights, study_fm
lazy from recsys.fm.loading import load_fm
lazy from recsys.fm.model import FmModel
lazy from recsys.fm.settings import FmSettings
lazy from recsys.ingest.read import import_log, read_log
lazy from recsys.ingest.settings import Reading
lazy from recsys.recommend.fitting import fit
lazy from recsys.recommend.items.bundles import bundles
lazy from recsys.recommend.learning import neighbours
lazy from recsys.recommend.model import Model, load_model
lazy from recsys.recommend.reasons import explain, explain_user
lazy from recsys.recommend.recipes import load_recipe
lazy from recsys.recommend.settings import Recipe
lazy from recsys.scoring.holdout import hold_out
lazy from recsys.scoring.settings import Goal, Holdout
lazy from recsys.scoring.submissions import score_submission
lazy from recsys.workspace.datasets import list_datasets
lazy from recsys.workspace.versions import add_export, load_dataset

__all__ = [
    "EventLog",
    "FMClassifier",
    "FMRegressor",
    "FmModel",
    "FmSettings",
    "Goal",
    "Holdout",
    "Lists",
    "Model",
    "Reading",
    "Recipe",
    "RecsysError",
    "Tuning",
    "add_export",
    "bundles",
    "compare",
    "demo_shop",
    "evaluate",
    "evaluate_fm",
    "evaluate_folds",
    "evaluate_items",
    "evaluate_lists",
    "explain",
    "explain_fm",
    "explain_user",
    "fit",
    "fm_interactions",
    "fm_weights",
    "hold_out",
    "import_log",
    "likely_fees",
    "list_datasets",
    "load_dataset",
    "load_fm",
    "load_model",
    "load_recipe",
    "neighbours",
    "read_log",
    "rule_effects",
    "score_submission",
    "scoreboard",
    "study_fm",
    "submit",
    "train_fm",
    "tune_fm",
    "tune_recipe",
    "write_lists",
    "write_split",
    "write_table",
]


def __dir__() -> list[str]:
    return __all__
