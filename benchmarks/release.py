"""Release 0.1.0 beside the checkout, on the same interpreter and libraries."""

import subprocess
import sys
from pathlib import Path

from benchmarks.measuring import RECSYS, Skipped, in_turns, process

NAME, COMMIT = "Release 0.1.0", "4c15495"
CHECKOUT = Path(__file__).parents[1]
FOLDER = CHECKOUT / "build" / COMMIT


def release_python(code):
    """The command that runs some code, in which `recsys` is the release."""
    if not FOLDER.is_dir():
        archive = subprocess.run(["git", "archive", COMMIT], cwd=CHECKOUT, capture_output=True)
        if archive.returncode:
            raise Skipped(f"git cannot find the commit {COMMIT}; clone the whole history")
        FOLDER.mkdir(parents=True)
        subprocess.run(["tar", "-x"], cwd=FOLDER, input=archive.stdout, check=True)
    return sys.executable, "-c", f"import sys; sys.path.insert(0, {str(FOLDER)!r})\n{code}"


def release():
    """The release's `recsys` command."""
    return release_python("from recsys.cli import main; main()")


def against_release(arguments, *, warm_up=None, turns=1):
    """Our least seconds for a command, and the release's. We run last, so the output is ours.

    Each first runs the arguments `warm_up`, or else the same ones, to compile its kernels.
    """
    programs = release(), (RECSYS,)
    for program in programs:
        process(*program, *(warm_up or arguments))
    theirs, ours = in_turns(turns, *((*program, *arguments) for program in programs))
    return ours, theirs
