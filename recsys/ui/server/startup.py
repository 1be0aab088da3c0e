"""What the server needs to start. It loads no heavy library, so a browser is answered at once."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module

from starlette.responses import Response
from starlette.routing import Route

from recsys.core.errors import RecsysError
from recsys.core.progress import silent
lazy from recsys.experiments.evaluation import evaluate
lazy from recsys.experiments.item_lists import evaluate_items
lazy from recsys.recommend.items.lister import lister_of
lazy from recsys.recommend.recipes import load_recipe
lazy from recsys.workspace.datasets import DEMO, open_dataset
lazy from recsys.workspace.home import tidy

# A browser that opens a page's own address first looks for the server below that address. A 404
# would be logged as an error in its console; this answer turns it away quietly.
ROUTES = [Route("/{page}/_stcore/{probe}", Response(status_code=304))]


@asynccontextmanager
async def warm_up(app: object) -> AsyncIterator[None]:
    """Tidy the workspace and load libraries and kernels while the browser starts."""
    threading.Thread(target=_prepare, daemon=True).start()
    yield


def _prepare() -> None:
    """Kernels are compiled one at a time, so those of the first screen go first."""
    for name in ("shell", "home"):
        import_module(f"recsys.ui.{name}")
    with suppress(RecsysError):  # The pages report an unusable workspace.
        tidy()
    log, recipe = open_dataset(DEMO).log, load_recipe("blend")
    lister_of(log, recipe, "together", silent).lists(log.item_ids[0].as_py(), 1, silent)
    evaluate_items(log, recipe)
    for name in ("blend", "classic"):
        evaluate(log.session_range(0, 200), name)
