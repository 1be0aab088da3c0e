"""Recall@20 and MRR@20 on the real cases, through the command line, learning from `train` alone."""

from pathlib import Path
from tempfile import TemporaryDirectory

import recsys
from benchmarks.measuring import RECSYS, process, shared_folder
from recsys.experiments.comparison import interval

# The best peer's recall, then the least recall and MRR that blend and ranked should reach.
CASES = {
    "rsc15": (0.673, (0.692, 0), (0.700, 0)),
    "retailrocket": (0.606, (0.622, 0), (0.625, 0)),
    "baskets": (0.271, (0.276, 0), (0.293, 0)),
    "diginetica": (0.542, (0.552, 0.203), (0.578, 0.212)),
    "tmall": (0.364, (0.500, 0.230), (0.535, 0.240)),
    "shop": (None, (0.315, 0), (0.340, 0)),
    "shop-next": (0.258, (0.270, 0), (0.290, 0)),
    "tafeng-next": (0.146, (0.150, 0), (0.161, 0)),
}
OTHERS = ("classic", "ease", "session-knn")


def run(seed):
    """The recipes keep their own seed, as they do for a user."""
    for case, (peer, *floors) in CASES.items():
        row = {"Case": case + ", clicks" * (case == "retailrocket"), "Best peer": peer or ""}
        for recipe in OTHERS:
            is_run = case in ("rsc15", "retailrocket", "baskets") or recipe == "classic"
            is_run &= not case.endswith("-next")
            row[f"`{recipe}`"] = f"{scored(case, recipe).hits.score:.4f}" if is_run else ""
        for recipe, floor in zip(("blend", "ranked"), floors, strict=True):
            result = scored(case, recipe)
            recall, mrr = interval(result.hits), result.summary["mrr"]
            target = " / ".join(f"{least:.3f}" for least in floor if least)
            is_met = recall.value >= floor[0] and mrr >= floor[1]
            row[f"`{recipe}`"] = (
                f"**{recall.value:.4f}** ({recall.low:.3f}–{recall.high:.3f}) / {mrr:.4f}; "
                f"target {target}: {'met' if is_met else 'missed'}"
            )
        yield row


def scored(case, recipe):
    folder = shared_folder() / "cases" / case
    command = "submit", "--test", folder / "test.csv.gz"
    if case.endswith("-next"):
        command = "recommend", "--for", "users"
    with TemporaryDirectory() as name:
        output = Path(name) / "out.csv"
        process(RECSYS, *command, folder / "train.csv.gz", "--recipe", recipe, "-o", output)
        goal = recsys.Goal(target="clicks" if case == "retailrocket" else "all")
        return recsys.score_submission(output, folder / "labels.jsonl", goal)
