"""Each command as a whole process, with the kernels cached."""

import json
from collections import defaultdict
from contextlib import chdir
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.logs import SIZES, csv_files
from benchmarks.measuring import RECSYS, process, spell

COMMANDS = {
    "--help": "",
    "inspect": "train.csv",
    "import": "train.csv",
    "neighbours": "train.csv -o neighbours.parquet",
    "submit --recipe classic": "train.csv --test test.csv -o out.csv",
    "submit --recipe otto": "train.csv --test test.csv -o out.csv",
    "submit --recipe blend": "train.csv --test test.csv -o out.csv",
    "submit --recipe ranked": "train.csv --test test.csv -o out.csv",
    "submit --recipe fm": "train.csv --test test.csv -o out.csv",
    "fit": "train.csv -o shop.npz",
    "recommend --for sessions": "--model shop.npz --test test.csv -o lists.parquet",
    "recommend --for items": "--model shop.npz -o feed.json",
    "score": "out.csv --labels labels.jsonl",
    "evaluate": "train.csv",
    "tune --budget 5s": "train.csv -o best.toml",
    "fm train": "train.csv -o model.npz",
    "fm predict": "model.npz test.csv -o chances.csv",
}


def run(seed):
    rows = defaultdict(dict)
    with TemporaryDirectory() as name, chdir(name):
        for size, events in [("Compiling", 10_000), *SIZES.items()]:
            write_labels(csv_files(events, seed, Path(name))[1])
            for command, arguments in COMMANDS.items():
                run_once = partial(process, RECSYS, *f"{command} {arguments}".split())
                seconds = run_once(RECSYS_HOME=name)[0]
                if seconds < 1:
                    seconds = median(run_once(RECSYS_HOME=name)[0] for _ in range(5))
                if size in SIZES:
                    rows[command] |= {"Command": f"`recsys {command}`", size: spell(seconds)}
    return list(rows.values())


def write_labels(test):
    """Any labels serve for timing: each session's last item."""
    last = dict(line.split(",")[:2] for line in test.read_text().splitlines()[1:])
    records = ({"session": session, "labels": {"clicks": item}} for session, item in last.items())
    test.with_name("labels.jsonl").write_text("\n".join(map(json.dumps, records)))
