"""The outside programs that integration tests run."""

import os
import shutil

import pytest


def program(name, package):
    """Its path. Without it the test skips, or fails where RECSYS_REQUIRE_PROGRAMS is set."""
    if path := shutil.which(name):
        return path
    give_up = pytest.fail if os.environ.get("RECSYS_REQUIRE_PROGRAMS") else pytest.skip
    return give_up(f"{name} is not on PATH: install {package}")
