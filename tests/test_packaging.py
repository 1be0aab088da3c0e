"""What is imported is declared, and `make` mends or explains an older Python."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.programs import program

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
VERSION = (ROOT / ".python-version").read_text().strip()
# Claims to be that version, makes environments that hold a copy of it, and only notes an install.
PYTHON = """#!/bin/sh
case "$1 $2" in
"-m venv") rm -rf .venv; mkdir -p .venv/bin; cp "$0" .venv/bin/python; echo venv >> calls
    printf '#!/bin/sh\\necho app >> calls' > .venv/bin/recsys; chmod +x .venv/bin/recsys;;
"-m pip") echo pip >> calls;;
*) exec "{real}" -S -c "import sys; sys.version_info = {version}; $2";;
esac
"""


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_every_imported_package_is_declared():
    declared = set()
    for each in map(
        Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dask"]
    ):
        declared |= {each.name, *each.extras}
    paths = [ROOT / "app.py", *ROOT.glob("pages/*.py"), *ROOT.glob("recsys/**/*.py")]
    names = {name for path in paths for name in imported_names(path)}
    providers = packages_distributions()
    outside = names - sys.stdlib_module_names - {"recsys"}
    assert {canonicalize_name(providers[name][0]) for name in outside} - declared == set()


@pytest.mark.parametrize("name", ["requirements.txt", "requirements-dev.txt"])
def test_the_pins_are_within_the_declared_bounds(name):
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", (ROOT / name).read_text(), re.M))
    for each in map(Requirement, PROJECT["dependencies"]):
        assert pins[each.name] in each.specifier
    assert PROJECT["requires-python"] == f">={VERSION}"


@pytest.mark.parametrize("name", ["app.py", "recsys/__init__.py"])
def test_the_line_at_which_an_older_python_stops_says_what_to_do(name):
    first = re.search(r"^lazy .*", (ROOT / name).read_text("utf-8"), re.M)
    assert f"Use Python {VERSION}" in first[0]


@pytest.fixture
def make_run(tmp_path):
    """make_run(version) runs `make run` with such a Python, and gives its output and the calls."""
    for name in ("Makefile", ".python-version", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)

    def run(version):
        (python := tmp_path / "python").write_text(
            PYTHON.format(real=sys.executable, version=version)
        )
        python.chmod(0o755)
        (calls := tmp_path / "calls").write_text("")
        command = [program("make", "make"), "run", f"PYTHON={python}"]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return ended, calls.read_text().split()

    return run


def test_make_replaces_an_older_environment_once_it_has_a_current_python(make_run, tmp_path):
    assert make_run(sys.version_info[:2])[1] == ["venv", "pip", "app"]
    assert make_run((3, 9))[1] == ["app"]  # The environment's own Python is enough.

    inner = tmp_path / ".venv" / "bin" / "python"
    inner.write_text(PYTHON.format(real=sys.executable, version=(3, 9)))
    ended, calls = make_run((3, 9))
    assert (ended.returncode, calls, inner.exists()) == (2, [], True)
    assert f"needs Python {VERSION} or newer" in ended.stdout

    assert make_run(sys.version_info[:2])[1] == ["venv", "pip", "app"]
