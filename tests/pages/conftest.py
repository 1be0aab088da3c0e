import sys
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from recsys.ui.common import work
from recsys.workspace import jobs

ROOT = Path(__file__).parents[2]


def _script(page):
    import runpy

    from recsys.ui.shell import run_page

    run_page(lambda: runpy.run_path(page))


@pytest.fixture
def open_page(monkeypatch):
    """open_page("neighbours", item="1001") runs a page in the shell, from such an address."""
    jobs.forget_jobs(lambda key: True)
    monkeypatch.setattr(work, "PATIENCE", 60)  # So that one run shows the outcome.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # AppTest replaces it.

    def run(name, **address):
        app = AppTest.from_function(
            _script, args=[str(ROOT / "pages" / f"{name}.py")], default_timeout=120
        )
        app.query_params.update(address)
        app.run()
        assert not app.exception
        assert app.title, "the page drew nothing"
        return app

    return run
