"""What the server needs to start. It loads no heavy library, so a browser is answered at once."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module

from starlette.responses import Response
from starlette.routing import Route

from recsys.core.errors import RecsysError
lazy from recsys.experiments.evaluation import evaluate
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
    for name in ("shell", "home"):  # In the order in which the first screen needs them.
        import_module(f"recsys.ui.{name}")
    with suppress(RecsysError):  # The pages report an unusable workspace.
        tidy()
    log = open_dataset(DEMO).log.session_range(0, 200)
    for recipe in ("blend", "classic"):
        evaluate(log, recipe)
