"""python -m benchmarks [SECTION ...] measures, and rewrites those tables in docs/benchmarks.md."""

import argparse
import re
import secrets
from importlib import import_module
from pathlib import Path

from benchmarks.measuring import Skipped

SECTIONS = [
    "accuracy",
    "fm_accuracy",
    "matrices",
    "lists",
    "item_lists",
    "bundles",
    "service",
    "fm",
    "fm_tables",
    "fm_sampling",
    "fm_command",
    "reading",
    "files",
    "waiting",
    "controls",
    "pages",
    "commands",
    "ranked",
    "full_otto",
    "cluster",
    "sturdiness",
    "upload",
    "endurance",
]
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def markdown(rows):
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, ["---"] * len(names), *([row.get(name, "") for name in names] for row in rows)]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10_000))
    parser.add_argument("--megabytes", type=int, default=2000, help="the size of `upload`")
    parser.add_argument("--minutes", type=float, default=30, help="the length of `endurance`")
    arguments = parser.parse_args()
    sizes = {"upload": [arguments.megabytes], "endurance": [arguments.minutes]}
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")
    for section in arguments.sections or SECTIONS:
        print(f"{section}, seed {arguments.seed}", flush=True)
        rows = []
        try:
            run = import_module(f"benchmarks.{section}").run
            for row in run(arguments.seed, *sizes.get(section, ())):
                print(*row.values(), sep=" | ", flush=True)
                rows.append(row)
                old = re.compile(rf"<!-- {section}\b.*? -->\n\n(?:\|.*\n)*")
                new = f"<!-- {section}, seed {arguments.seed} -->\n\n{markdown(rows)}"
                PAGE.write_text(old.sub(new, PAGE.read_text("utf-8"), count=1), "utf-8")
        except Skipped as reason:
            print(f"Skipped: {reason}")


if __name__ == "__main__":
    main()
