"""Write docs/settings.md from the settings' own declarations: python -m tools.reference"""

from pathlib import Path
from typing import Literal, get_args, get_origin

from recsys.core.settings import Settings, bounds, format_duration, is_duration
from recsys.experiments.settings import Tuning
from recsys.fm.settings import Features, Task, Training
from recsys.ingest.settings import Columns, Filter, Reading
from recsys.recommend.settings import Blending, Recipe, Reranking
from recsys.scoring.settings import Holdout
from recsys.sources.controls import TypeWeights
from recsys.sources.covisit.source import Covisitation

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
INTRODUCTION = """# Settings

Every setting, as TOML files and Python spell it. `python -m tools.reference` writes this page. A
duration is written `90s`, `30m`, `24h`, `14d` or `unlimited`. A setting without a default is off,
inherited or worked out from the data. Built-in recipes change some of these defaults; `recsys
recipe --recipe NAME` prints them.
"""
TABLES = {
    "Recipe (`--recipe`)": {
        "": Recipe,
        "[type_weights]": TypeWeights,
        "[blending]": Blending,
        "[reranking]": Reranking,
        "[[matrices]]": Covisitation,
    },
    "Mapping (`--mapping`)": {"": Reading, "[columns]": Columns, "[[filters]]": Filter},
    "Factorization machine (`--settings`)": {
        "[task]": Task,
        "[features]": Features,
        "[training]": Training,
    },
    "Experiments": {"Holdout": Holdout, "Tuning": Tuning},
}


def row(name, field):
    default = None if field.is_required() or field.default_factory else field.default
    if is_duration(field) and default:
        default = format_duration(default)
    if isinstance(default, tuple):
        default = ", ".join(default) or None
    kinds = [kind for kind in (field.annotation, *get_args(field.annotation)) if get_origin(kind)]
    allowed = ", ".join(get_args(next((k for k in kinds if get_origin(k) is Literal), None)))
    low, high = bounds(field)
    if low is not None:
        allowed = f"{low:,} or more" if high is None else f"{low:,} to {high:,}"
    is_shown = default is not None and not isinstance(default, Settings)
    shown = (
        f"`{str(default).lower() if isinstance(default, bool) else default}`" if is_shown else ""
    )
    return f"| `{name}` | {shown} | {allowed} | {field.description} |"


def text():
    lines = [INTRODUCTION]
    for title, tables in TABLES.items():
        lines += [f"## {title}\n"]
        for table, settings in tables.items():
            lines += [f"### `{table}`\n"] if table else []
            lines += ["| Name | Default | Range | Meaning |", "|---|---|---|---|"]
            lines += [*(row(*entry) for entry in settings.model_fields.items()), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(text(), "utf-8")
