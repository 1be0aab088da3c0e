"""Renew tests/golden/ranx: synthetic lists and labels, and what ranx makes of them.

It needs only ranx, so run it in an environment of its own: python tools/ranx_golden.py
"""

import json
import random
from importlib.metadata import version
from pathlib import Path

from ranx import Qrels, Run, evaluate

FOLDER = Path(__file__).parents[1] / "tests" / "golden" / "ranx"
METRICS = ("hits", "recall", "hit_rate", "ndcg", "mrr")
PLACES = (1, 5, 20, 50)


def figures(lists: dict[str, list[str]], truth: dict[str, list[str]]) -> dict[str, float]:
    qrels = Qrels({query: dict.fromkeys(items, 1) for query, items in truth.items()})
    run = Run({q: {item: 1 / rank for rank, item in enumerate(lists[q], 1)} for q in truth})
    names = [f"{metric}@{k}" for metric in METRICS for k in PLACES]
    return {name: float(value) for name, value in evaluate(qrels, run, names).items()}


if __name__ == "__main__":
    draw, items = random.Random(0), [f"i{code}" for code in range(90)]
    lists = {f"u{at}": draw.sample(items, draw.choice([3, 20, 40])) for at in range(30)}
    truth = {query: draw.sample(items, draw.choice([1, 2, 8, 30])) for query in lists}
    lines = (json.dumps({"user": q, "labels": {"orders": own}}) + "\n" for q, own in truth.items())
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "lists.json").write_text(json.dumps(lists))
    (FOLDER / "labels.jsonl").write_text("".join(lines))
    found = {"ranx": version("ranx"), **figures(lists, truth)}
    (FOLDER / "figures.json").write_text(json.dumps(found, indent=1))
