"""What commands share: groups of options, a progress bar, and printing."""

import functools
import inspect
import json
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
lazy from rich import progress as rich
lazy from rich.console import Console

from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, Step, silent
from recsys.core.settings import Settings

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]

Command = Callable[..., None]


def option(settings: type[Settings], name: str, *flags: str, **details: Any) -> Any:
    """An option with the help text of a setting."""
    help_text = settings.model_fields[name].description
    return typer.Option(*flags, **{"help": help_text, "show_default": False, **details})


def shared(name: str, make: Callable[..., Any]) -> Callable[[Command], Command]:
    """Give a command the options of `make`, and pass it their result as the argument `name`."""

    def decorate(command: Command) -> Command:
        own, added = (inspect.signature(function).parameters for function in (command, make))

        @functools.wraps(command)
        def run(**values: Any) -> None:
            made = make(**{key: values.pop(key) for key in added})
            command(**values, **{name: made})

        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own.values(), *added.values())]
        kept = [p for at, p in enumerate(parameters) if p.name != name or at >= len(own)]
        run.__signature__ = inspect.Signature(kept)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in kept}
        return run

    return decorate


def refuse_given(context: typer.Context, names: Collection[str], why: str) -> None:
    """Stop at the first of these options that was given, even with its default value."""
    for parameter in context.command.params:
        origin = context.get_parameter_source(parameter.name or "")
        if parameter.name in names and origin and origin.name != "DEFAULT":
            raise RecsysError(f"{parameter.opts[0]} {why}")


def refuse_idle(context: typer.Context, reasons: Mapping[str, str]) -> None:
    """Refuse the options that have nothing to act on, each for its reason."""
    for name, reason in reasons.items():
        refuse_given(context, {name}, f"would do nothing, since {reason}. Leave it out.")


def pairs(texts: list[str] | None, example: str) -> dict[str, str]:
    """Options of the form name=value."""
    found = {}
    for text in texts or ():
        name, sign, value = text.partition("=")
        if not sign:
            raise RecsysError(f"Cannot read '{text}'. Write it like {example}.")
        found[name.strip()] = value.strip()
    return found


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    columns = rich.TextColumn("{task.description}", markup=False), rich.BarColumn()
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting")

        def show(step: Step) -> None:
            bar.update(task, description=step.stage, completed=step.done, total=step.total)

        yield show


def note(*lines: str) -> None:
    """Tell the user something on standard error."""
    for line in lines:
        print(line, file=sys.stderr)


def report(content: Mapping[str, Any], as_json: bool, indent: str = "") -> None:
    """Print a result on standard output."""
    if as_json:
        print(json.dumps(content))
        return
    width = max(map(len, content), default=0) + 2
    for name, value in content.items():
        label = name.replace("_", " ")
        if isinstance(value, Mapping) and value:
            print(f"{indent}{label}")
            report(value, False, indent + "  ")
        elif isinstance(value, list | tuple) and value:
            print(f"{indent}{label}", *(f"{indent}  {_spell(each)}" for each in value), sep="\n")
        elif value not in (None, {}, [], ()):
            print(f"{indent}{label:<{width}}{_spell(value)}")


def _spell(value: Any) -> str:
    if isinstance(value, Mapping):
        return "   ".join(
            f"{name} {_spell(each)}" for name, each in value.items() if each is not None
        )
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if type(value) is int else str(value)
