"""A stored kernel is used again only while all that was compiled into it is unchanged."""

import os
import shutil
import subprocess
import sys

import pytest

from recsys.core import compiled

MODULES = {
    "__init__": "",
    "base": "BASE = 1",
    "constants": "from recsys.base import (\n    BASE,\n)\nSTEP = 10 * BASE",
    "callee": "from recsys.core.compiled import inline\n@inline\ndef helper():\n    return 100",
    "unrelated": "",
    "caller": "from recsys import callee\nfrom recsys.core.compiled import kernel\n"
    "from recsys.constants import STEP\n@kernel\ndef total():\n    return callee.helper() + STEP",
}
TAKES_A_TUPLE = """
from collections import namedtuple
from recsys.core.compiled import kernel
Pair = namedtuple("Pair", "a b")
@kernel
def add(pair):
    return pair.a + pair.b
def total():
    return add(Pair(1, 2))
total.stats = add.stats
"""
RUN = "from recsys.caller import total; print(total(), total.stats.cache_hits.total())"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "recsys"
    (folder / "core").mkdir(parents=True)
    shutil.copy(compiled.__file__, folder / "core")
    for name, source in MODULES.items():
        (folder / f"{name}.py").write_text(source)
    return folder


def test_an_edit_to_a_callee_or_a_constant_in_another_file_is_compiled(package):
    def result_and_hits_after(name, source):
        (package / f"{name}.py").write_text(source)
        settings = os.environ | {"PYTHONPATH": str(package.parent)}
        command = [sys.executable, "-B", "-c", RUN]
        return subprocess.check_output(command, cwd=package.parent, env=settings, text=True).split()

    assert result_and_hits_after("unrelated", "") == ["110", "0"]
    assert result_and_hits_after("unrelated", "EDITED = True") == ["110", "1"]
    assert result_and_hits_after("callee", MODULES["callee"].replace("100", "200")) == ["210", "0"]
    assert result_and_hits_after("base", "BASE = 2") == ["220", "0"]
    for name in ("Pair", "Renamed"):  # The stored kernel's argument has a type that is gone.
        source = TAKES_A_TUPLE.replace("Pair", name)
        assert result_and_hits_after("caller", source) == ["3", "0"]
