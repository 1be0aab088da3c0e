"""`recsys submit --recipe ranked` as a whole process, beside release 0.1.0."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import release
from benchmarks.logs import SIZES, csv_files
from benchmarks.measuring import Skipped, shared_folder, versus

CASES = ("rsc15", "retailrocket", "baskets", "shop", "tmall", "diginetica")
TIMES_AS_FAST = 3
DEMO, DEMO_SECONDS = "dataset:demo", 10


def run(seed):
    with TemporaryDirectory() as name:
        folder = Path(name)
        warm_up = submit([DEMO], folder)
        for work, files in logs(seed, folder):
            ours, theirs = release.against_release(submit(files, folder), warm_up=warm_up)
            warm_up = ["--help"]  # The kernels are compiled by now.
            row = versus(work, ours, release.NAME, theirs, TIMES_AS_FAST)
            if files == [DEMO]:
                row["Target"] = (
                    f"{DEMO_SECONDS} s, {'met' if ours <= DEMO_SECONDS else '**missed**'}"
                )
            yield row


def logs(seed, folder):
    yield "The demo shop", [DEMO]
    for size in ("1M", "10M"):
        yield f"{size} synthetic events", csv_files(SIZES[size], seed, folder)
    with suppress(Skipped):
        for case in CASES:
            files = shared_folder() / "cases" / case
            yield f"`{case}`", [files / "train.csv.gz", files / "test.csv.gz"]


def submit(files, folder):
    train, *test = files
    shown = ["--test", *test] if test else []
    return ["submit", train, *shown, "--recipe", "ranked", "-o", folder / "out.csv"]
