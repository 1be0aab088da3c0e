"""The command line. Commands import heavy libraries lazily, so that `--help` is instant."""

import atexit
import gc
import os
import sys
from typing import NoReturn

from recsys.core.errors import RecsysError
lazy from recsys.cli.program import app  # Lazy, so that `main` catches a Ctrl-C during the import.

__all__ = ["app", "main"]


def main() -> None:
    gc.set_threshold(100_000)  # Importing the libraries would set off hundreds of collections.
    # Only EASE works on a large dense matrix, and idle BLAS threads spin on our cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except RecsysError as error:
        _fail(str(error))
    except MemoryError:
        _fail("Out of memory. Close other programs, or give a smaller part of the data.")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        atexit.register(gc.freeze)  # Spares a last collection, which takes a quarter of a second.


def _fail(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
