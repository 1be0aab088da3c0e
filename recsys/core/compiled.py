"""Compile kernels."""

import hashlib
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^(?:lazy )?(?:from|import) (recsys[\w.]*)(?: import (\([^)]*|.*))?", re.M)


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile a serial function that releases the GIL.

    numba's own `parallel=True` can abort the process when two threads call it.
    """
    compiled = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        stored = FunctionCache(function)
        # numba's stamp covers one file, but callees and constants from others are compiled in.
        stored._cache_file._source_stamp = _stamp(Path(inspect.getfile(function)))
        compiled._cache = stored
    return cast(Function, compiled)


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that makes no arrays, and so can skip the counting of references to them."""
    return kernel(function, _nrt=False)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper into the kernels that call it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


@cache
def _stamp(module: Path) -> bytes:
    """A digest of a module, and of all that it imports from this package, however indirectly."""
    modules = [module]
    for each in modules:
        modules += [path for path in _imports(each) if path not in modules]
    return hashlib.sha256("".join(map(_source, modules)).encode()).digest()


@cache
def _imports(module: Path) -> list[Path]:
    names = []
    for parent, members in _IMPORT.findall(_source(module)):
        names += [parent, *(f"{parent}.{member}" for member in re.findall(r"\w+", members))]
    paths = (_ROOT / f"{name.replace('.', '/')}.py" for name in dict.fromkeys(names))
    return [path for path in paths if path.is_file()]


@cache  # A running server keeps the text that it imported, whatever happens to the file.
def _source(module: Path) -> str:
    return module.read_text("utf-8")
