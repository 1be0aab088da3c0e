"""A field's declaration is all that its flag, its search range and its reference need."""

from typing import Annotated, Literal

import pytest
import typer
from pydantic import Field
from typer.testing import CliRunner

import recsys
from recsys.cli.terminal import options_for, shared
from recsys.core.settings import CliFlag, Duration, Searched, Settings
from recsys.experiments.tuning import recipe_space
from recsys.sources import SOURCES
from recsys.sources.ease import Ease
from tools import reference


class Inner(Settings):
    pause: Annotated[Duration, CliFlag()] = Field(60.0, description="How long to wait.")
    tags: Annotated[tuple[str, ...], CliFlag(name="tag")] = ()


class Outer(Settings):
    shape: Annotated[Literal["round", "flat"], CliFlag()] = "round"
    is_on: Annotated[bool, CliFlag()] = True
    size: int = 1
    inner: Inner = Inner()


class Damped(Ease):
    """EASE with one more setting."""

    reach: Annotated[int, Searched((1, 2, 3))] = Field(2, description="How far it reaches.")


def test_an_annotated_field_is_a_flag():
    app, made = typer.Typer(rich_markup_mode=None), []

    @app.command()
    @shared(given=options_for(Outer()))
    def command(given):
        made.append(Outer().replace_each(given))

    for options in ("", "--shape flat --no-is-on --pause 2h --tag a --tag b", "--size 2"):
        CliRunner().invoke(app, options)
    changed = Outer(shape="flat", is_on=False, inner=Inner(pause=7200, tags=("a", "b")))
    assert made == [Outer(), changed]
    shown = CliRunner().invoke(app, "--help").output
    assert "round|flat" in shown
    assert "How long to wait." in shown


def test_a_registered_source_is_searched_and_documented(monkeypatch):
    monkeypatch.setitem(SOURCES, "damped", f"{__name__}:Damped")
    recipe = recsys.load_recipe("blend", sources=[{"kind": "damped"}])
    space = recipe_space(recsys.demo_shop(300), recipe)
    assert space["sources.0.reach"].among == (1, 2, 3)
    assert "sources.0.strength" in space
    assert "matrices.0.strength" not in space
    section = reference.text().partition('kind = "damped"')[2].partition("###")[0]
    assert Damped.__doc__ in section
    assert "| `reach` | `2` |  | How far it reaches. |" in section


@pytest.mark.parametrize("flag", ["--window=1h", "--last-events=5", "--neighbours=5"])
def test_a_matrixs_flag_is_refused_without_one(cli, flag):
    printed = cli("evaluate", "dataset:demo", "--recipe", "ease", flag, code=2)
    assert "no matrix of this recipe follows it" in printed.err
