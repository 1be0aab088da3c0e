"""Write docs/settings.md from the settings' own declarations: python -m tools.reference"""

from inspect import getdoc
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, get_args, get_origin

from pydantic.fields import FieldInfo

from recsys import FmSettings, Goal, Holdout, Reading, Tuning
from recsys.core.settings import (
    KindParser,
    Settings,
    bounds,
    choices_of,
    format_duration,
    is_duration,
)
from recsys.recommend.settings import Recipe

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
INTRODUCTION = """# Settings

Every setting, as TOML files and Python spell it. `python -m tools.reference` writes this page. A
duration is written `90s`, `30m`, `24h`, `14d` or `unlimited`. A setting without a default is off,
inherited or worked out from the data. Built-in recipes change some of these defaults; `recsys
recipe --recipe NAME` prints them.
"""
DOCUMENTS = {
    "Recipe (`--recipe`)": Recipe,
    "Mapping (`--mapping`)": Reading,
    "Factorization machine (`--settings`)": FmSettings,
    "`Holdout`": Holdout,
    "`Goal`": Goal,
    "`Tuning`": Tuning,
}


def row(name, field):
    default = None if field.is_required() or field.default_factory else field.default
    if is_duration(field) and default:
        default = format_duration(default)
    if isinstance(default, tuple):
        default = ", ".join(default) or None
    is_many = get_origin(field.annotation) is tuple
    one = FieldInfo(annotation=get_args(field.annotation)[0]) if is_many else field
    allowed = ", ".join(choices_of(one))
    low, high = bounds(field)
    if low is not None:
        allowed = f"{low:,} or more" if high is None else f"{low:,} to {high:,}"
    is_shown = default is not None and not isinstance(default, Settings)
    shown = (
        f"`{str(default).lower() if isinstance(default, bool) else default}`" if is_shown else ""
    )
    return f"| `{name}` | {shown} | {allowed} | {field.description or summary(field.annotation)} |"


def summary(settings):
    return getdoc(settings).partition("\n")[0]


def table(settings, inherited=()):
    fields = settings.model_fields.items()
    rows = [row(name, f) for name, f in fields if name not in inherited and not f.exclude]
    return ["| Name | Default | Range | Meaning |", "|---|---|---|---|", *rows, ""] if rows else []


def inner_tables(settings, shown, prefix=""):
    """The tables inside a class, each once. A table of several kinds is followed by each kind's."""
    for name, field in settings.model_fields.items():
        is_list = get_origin(field.annotation) is tuple
        inner, marks = (
            get_args(field.annotation)[0] if is_list else field.annotation,
            field.metadata,
        )
        if get_origin(inner) is Annotated:
            inner, *marks = get_args(inner)
        if not isinstance(inner, type) or not issubclass(inner, Settings) or inner in shown:
            continue
        shown.add(inner)
        heading = f"### `[[{prefix}{name}]]`" if is_list else f"### `[{prefix}{name}]`"
        yield from (f"{heading}\n", *table(inner), *inner_tables(inner, shown, f"{prefix}{name}."))
        for parser in (mark.func for mark in marks if hasattr(mark, "func")):
            for kind, place in parser.kinds.items() if isinstance(parser, KindParser) else ():
                yield f'#### `kind = "{kind}"`\n\n{summary(resolve_name(place))}\n'
                yield from table(resolve_name(place), inherited=inner.model_fields)


def text():
    lines = [INTRODUCTION]
    for title, settings in DOCUMENTS.items():
        lines += [f"## {title}\n", *table(settings), *inner_tables(settings, set())]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(text(), "utf-8")
