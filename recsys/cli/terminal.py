"""What commands share: groups of options, a progress bar, Ctrl-C, and printing."""

import functools
import inspect
import json
import signal
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer
from pydantic.fields import FieldInfo
lazy from rich import progress as rich
lazy from rich.console import Console

from recsys.core.errors import Cancelled, RecsysError
from recsys.core.progress import Progress, Step, silent
from recsys.core.settings import (
    CliFlag,
    Settings,
    choices_of,
    format_duration,
    is_duration,
    type_of,
)

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]

INTERRUPTED = 128 + signal.SIGINT
"""The exit code of a command that Ctrl-C cut short."""

_IDLE = "would do nothing, since {}. Leave it out."

Given = dict[str, Any]
"""The settings that flags were given for, by dotted path."""


def flag_names(settings: Settings) -> dict[str, str]:
    """The parameter that sets each dotted path. Paths may share one."""
    marks = settings.marked(CliFlag)
    return {path: mark.name or path.rpartition(".")[2] for path, mark in marks.items()}


def options_for(
    defaults: Settings, *only: str, show_defaults: bool = False
) -> Callable[..., Given]:
    """For `shared`: an option for each field that has a `CliFlag`, or `only` for some paths."""
    names = {path: name for path, name in flag_names(defaults).items() if path in only or not only}
    marks, parameters = defaults.marked(CliFlag), {}
    for path, name in names.items():
        field, mark = defaults.field_at(path), marks[path]
        default = defaults.at(path) if show_defaults else None
        option = typer.Option(
            *mark.spellings,
            metavar=mark.metavar or "|".join(choices_of(field)) or None,
            help=mark.help or field.description,
        )
        parameters[name] = inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=format_duration(default) if default and is_duration(field) else default,
            annotation=Annotated[_option_type(field) | None, option],
        )

    def given(**values: Any) -> Given:
        return {path: values[name] for path, name in names.items() if values[name] is not None}

    return _taking(parameters.values(), given)


def shared(**makers: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a function each maker's options, and pass it the maker's result under that name."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        added = {name: inspect.signature(make).parameters for name, make in makers.items()}

        @functools.wraps(function)
        def run(**values: Any) -> Any:
            made = {name: makers[name](**{k: values[k] for k in added[name]}) for name in makers}
            return function(**{p.name: values[p.name] for p in own}, **made)

        own = [p for p in inspect.signature(function).parameters.values() if p.name not in makers]
        every = [*own, *(p for each in added.values() for p in each.values())]
        return _taking({p.name: p for p in every}.values(), run)  # Several may take the context.

    return decorate


def _taking[Function](parameters: Iterable[inspect.Parameter], function: Function) -> Function:
    """The function, with the signature that Typer is to see."""
    named = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    function.__signature__ = inspect.Signature(named)  # type: ignore[attr-defined]
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in named}
    return function


def _option_type(field: FieldInfo) -> Any:
    """Text is left to the field to check. A tuple's or a table's option may be repeated."""
    kind = type_of(field)
    if get_origin(kind) is tuple or (isinstance(kind, type) and issubclass(kind, Settings)):
        return list[str]
    return kind if kind in (bool, int, float) and not is_duration(field) else str


def is_given(context: typer.Context, name: str) -> bool:
    origin = context.get_parameter_source(name)
    return origin is not None and origin.name != "DEFAULT"


def refuse_given(context: typer.Context, names: Collection[str], why: str) -> None:
    """Stop at the first of these options that was given, even with its default value."""
    for parameter in context.command.params:
        if parameter.name in names and is_given(context, parameter.name or ""):
            raise RecsysError(f"{parameter.opts[0]} {why}")


def refuse_idle(context: typer.Context, reasons: Mapping[str, str]) -> None:
    """Refuse the options that have nothing to act on, each for its reason."""
    for name, reason in reasons.items():
        refuse_given(context, {name}, _IDLE.format(reason))


def idle_error(settings: Settings, path: str, reason: str) -> RecsysError:
    """For a flag that was given, and has nothing to act on."""
    flag = flag_names(settings).get(path, path).replace("_", "-")
    return RecsysError(f"--{flag} {_IDLE.format(reason)}")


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


@contextmanager
def stoppable(progress: Progress) -> Iterator[Progress]:
    """A callback that raises `Cancelled` after the first Ctrl-C. The second acts as usual."""
    is_asked = threading.Event()

    def ask(*_: object) -> None:
        is_asked.set()
        signal.signal(signal.SIGINT, usual)

    def report(step: Step) -> None:
        if is_asked.is_set():
            raise Cancelled
        progress(step)

    usual = signal.signal(signal.SIGINT, ask)
    try:
        yield report
    finally:
        signal.signal(signal.SIGINT, usual)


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
