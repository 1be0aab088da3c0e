"""LightGBM, which is slow to import and may lack a library of the system's."""

import os
from typing import Any

lazy import lightgbm

from recsys.core.errors import RecsysError


def load_lightgbm() -> Any:
    # Threads that spin while they wait crawl as soon as two jobs share the cores.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    try:
        return lightgbm  # The first use of a lazy name imports it.
    except OSError as error:
        raise RecsysError(
            "LightGBM needs the OpenMP runtime: install libgomp1 on Debian, or run "
            "`brew install libomp` on macOS. The built-in recipes work without it."
        ) from error
