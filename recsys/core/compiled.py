"""Compile kernels."""

import hashlib
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^(?:lazy )?(?:from|import) (recsys[\w.]*)(?: import (\([^)]*|.*))?", re.M)


def kernel[Function: Callable[..., Any]](
    function: Function, *callees: Callable[..., Any], **options: Any
) -> Function:
    """Compile a serial function that releases the GIL. `callees` are any that it does not import.

    numba's own `parallel=True` can abort the process when two threads call it.
    """
    compiled = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
    # Without a writable folder or a source file, each process compiles for itself.
    with suppress(RuntimeError, OSError):
        stored = _StoredKernels(function)
        # numba's stamp covers one file, but callees and constants from others are compiled in.
        files = map(Path, [inspect.getfile(function), *map(inspect.getfile, callees)])
        # As its version, it is checked before the stored types are read, which may be gone.
        stored._cache_file._version += b"".join(map(_stamp, files)).hex()
        stored._cache_file._source_stamp = None
        compiled._cache = stored
    return cast(Function, compiled)


def specialised(
    function: Callable[..., Any],
    placeholder: Callable[..., Any],
    callee: Callable[..., Any],
    **options: Any,
) -> Callable[..., Any]:
    """A kernel with `callee` inlined where `function` calls `placeholder`, cached on its own.

    Given a function as an argument or in a closure, numba compiles again in every process.
    """
    names = function.__globals__ | {placeholder.__name__: inline(callee)}
    copy = FunctionType(function.__code__, names)
    copy.__qualname__ += f".{callee.__module__}.{callee.__qualname__}"
    return kernel(copy, callee, **options)


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that makes no arrays, and so can skip the counting of references to them."""
    return kernel(function, _nrt=False)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper into the kernels that call it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


class _StoredKernels(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import its whole compiler, and SciPy. Machine code needs neither."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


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
