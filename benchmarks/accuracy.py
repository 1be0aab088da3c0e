"""Recall@20 on the real cases, through `recsys submit`, learning from `train` alone."""

from pathlib import Path
from tempfile import TemporaryDirectory

import recsys
from benchmarks.measuring import RECSYS, process, shared_folder
from recsys.experiments.comparison import interval
from recsys.scoring.metrics import Hits

RECIPES = ("classic", "blend", "ranked", "fm", "ease", "session-knn")
COLUMNS = {
    "rsc15": ("rsc15", [1, 1, 1]),
    "retailrocket, clicks": ("retailrocket", [1, 0, 0]),
    "baskets": ("baskets", [1, 1, 1]),
    "retailrocket, weighted": ("retailrocket", [1, 1, 1]),
}


def run(seed):
    """The recipes keep their own seed, as they do for a user."""
    cases, rows = shared_folder() / "cases", []
    with TemporaryDirectory() as name:
        alone = Path(name) / "fm.toml"
        alone.write_text(
            recsys.load_recipe("fm").replace_at("reranking.fall_back", False).to_toml()
        )
        for recipe in RECIPES:
            row, hits = {"Recipe": f"`{recipe}`"}, {}
            for column, (case, targets) in COLUMNS.items():
                if case not in hits:
                    chosen = alone if recipe == "fm" else recipe
                    hits[case] = submitted(cases / case, chosen, Path(name) / "out.csv")
                score = interval(Hits(hits[case].found * targets, hits[case].possible * targets))
                row[column] = f"**{score.value:.4f}** ({score.low:.3f}–{score.high:.3f})"
            rows.append(row)
    return rows


def submitted(case, recipe, output):
    files = case / "train.csv.gz", "--test", case / "test.csv.gz"
    process(RECSYS, "submit", *files, "--recipe", recipe, "-o", output)
    return recsys.score_submission(output, case / "labels.jsonl").hits
