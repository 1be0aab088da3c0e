import sys
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

from recsys.ui.common import work
from recsys.workspace import jobs

ROOT = Path(__file__).parents[2]


def _script(pages):
    from recsys.ui.shell import run_page

    run_page(pages)


@pytest.fixture
def open_page(monkeypatch):
    """open_page("products", item="1001") opens the app at such an address."""
    jobs.forget_jobs(lambda key: True)
    monkeypatch.setattr(work, "PATIENCE", 60)  # So that one run shows the outcome.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # AppTest replaces it.

    def run(name, **address):
        app = AppTest.from_function(_script, args=[ROOT / "pages"], default_timeout=120)
        app.query_params.update(address)
        app._page_hash = calc_hash(name)
        app.run()
        assert not app.exception
        assert app.title, "the page drew nothing"
        return app

    return run
