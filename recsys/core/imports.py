"""Keep imports off the clock. They can take longer than the work on millions of events."""

import sys
import threading
from contextlib import suppress
from importlib import import_module

lazy import pyarrow as pa

_SWITCH_SECONDS = 1e-4


def import_ahead(*modules: str) -> None:
    """Import on another thread what will be needed once the files have been read."""

    def load() -> None:
        usual = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)  # Or readers wait 5 ms after each call to Arrow.
        with suppress(Exception):  # Whoever needs the module will meet the same error.
            for name in modules:
                import_module(name)
        sys.setswitchinterval(usual)

    threading.Thread(target=load).start()


def hide_pandas() -> None:
    """Arrow imports pandas to make its first array. This tells it that there is none.

    Call `reveal_pandas` before giving Arrow a DataFrame.
    """
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)


def reveal_pandas() -> None:
    """Arrow looks for pandas again whenever it is asked for a pandas object."""
    pa.array([0]).to_pandas()


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
