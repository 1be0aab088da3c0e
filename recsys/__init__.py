"""Co-visitation and factorization machines for logs of shop events."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recsys.errors import RecsysError
    from recsys.events.read import import_log, read_log
    from recsys.events.settings import Reading
    from recsys.events.synthetic import demo_shop
    from recsys.experiments.comparison import compare
    from recsys.experiments.evaluation import evaluate
    from recsys.experiments.settings import Tuning
    from recsys.experiments.tuning import tune_fm, tune_recipe
    from recsys.export.submission import submit
    from recsys.export.tables import write_table
    from recsys.fm.api import load_fm, train_fm
    from recsys.fm.settings import FmSettings
    from recsys.recommend.matrices import neighbours
    from recsys.recommend.model import fit
    from recsys.recommend.reasons import explain
    from recsys.recommend.recipes import load_recipe
    from recsys.recommend.store import load_model
    from recsys.scoring.settings import Holdout
    from recsys.scoring.submissions import score_submission

__all__ = [
    "FmSettings",
    "Holdout",
    "Reading",
    "RecsysError",
    "Tuning",
    "compare",
    "demo_shop",
    "evaluate",
    "explain",
    "fit",
    "import_log",
    "load_fm",
    "load_model",
    "load_recipe",
    "neighbours",
    "read_log",
    "score_submission",
    "submit",
    "train_fm",
    "tune_fm",
    "tune_recipe",
    "write_table",
]

# Names load on first use, so that `recsys --help` imports neither NumPy nor numba.
_MODULES = {
    "errors": ["RecsysError"],
    "events.read": ["import_log", "read_log"],
    "events.settings": ["Reading"],
    "events.synthetic": ["demo_shop"],
    "experiments.comparison": ["compare"],
    "experiments.evaluation": ["evaluate"],
    "experiments.settings": ["Tuning"],
    "experiments.tuning": ["tune_fm", "tune_recipe"],
    "export.submission": ["submit"],
    "export.tables": ["write_table"],
    "fm.api": ["load_fm", "train_fm"],
    "fm.settings": ["FmSettings"],
    "recommend.matrices": ["neighbours"],
    "recommend.model": ["fit"],
    "recommend.reasons": ["explain"],
    "recommend.recipes": ["load_recipe"],
    "recommend.store": ["load_model"],
    "scoring.settings": ["Holdout"],
    "scoring.submissions": ["score_submission"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"recsys.{module}"), name)
    raise AttributeError(f"module 'recsys' has no attribute '{name}'")
