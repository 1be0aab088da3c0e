"""The command line. Commands import heavy libraries lazily, so that `--help` is instant."""

import gc
import os
import sys

import typer

from recsys.cli import fm, reading, recipes, scores, serve
from recsys.errors import RecsysError

app = typer.Typer(
    help="Co-visitation and factorization machines for logs of shop events.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (serve, reading, recipes, scores):
    app.add_typer(module.commands)
app.add_typer(fm.commands, name="fm")


def main() -> None:
    gc.set_threshold(100_000)  # Importing the libraries would set off hundreds of collections.
    # Nothing here multiplies large dense matrices, and idle BLAS threads spin on our cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except RecsysError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # Spares the exit a last collection, which takes a quarter of a second.
