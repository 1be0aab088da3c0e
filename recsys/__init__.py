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
    from recsys.export.submission import submit
    from recsys.export.tables import write_table
    from recsys.recommend.matrices import neighbours
    from recsys.recommend.model import fit
    from recsys.recommend.reasons import explain
    from recsys.recommend.recipes import load_recipe
    from recsys.recommend.store import load_model
    from recsys.scoring.submissions import score_submission

__all__ = [
    "Reading",
    "RecsysError",
    "compare",
    "demo_shop",
    "evaluate",
    "explain",
    "fit",
    "import_log",
    "load_model",
    "load_recipe",
    "neighbours",
    "read_log",
    "score_submission",
    "submit",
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
    "export.submission": ["submit"],
    "export.tables": ["write_table"],
    "recommend.matrices": ["neighbours"],
    "recommend.model": ["fit"],
    "recommend.reasons": ["explain"],
    "recommend.recipes": ["load_recipe"],
    "recommend.store": ["load_model"],
    "scoring.submissions": ["score_submission"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"recsys.{module}"), name)
    raise AttributeError(f"module 'recsys' has no attribute '{name}'")
