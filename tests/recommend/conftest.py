import re
from pathlib import Path

import pytest

from recsys import sources

ARCHITECTURE = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")


@pytest.fixture(scope="module")
def example_source(tmp_path_factory):
    """Adds the architecture page's file and its one line, as a contributor would."""
    [code] = re.findall(r"```python\n(.*?)```", ARCHITECTURE, re.S)
    [(kind, path)] = re.findall(r'`"(\w+)": "([\w.:]+)",`', ARCHITECTURE)
    assert code.count("\n") < 40
    (folder := tmp_path_factory.mktemp("sources")).joinpath(f"{kind}.py").write_text(code, "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "__path__", [*sources.__path__, str(folder)])
        patch.setitem(sources.SOURCES, kind, path)
        yield kind
