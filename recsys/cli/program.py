"""All commands as one program, and what happens around each."""

import sys
from typing import Any

import typer
from typer.core import TyperCommand

from recsys.cli import datasets, evaluation, fm, lists, reading, recipes, refresh, scores, serve
from recsys.cli.outputs import check_outputs, named_paths
from recsys.core.imports import hide_pandas, import_ahead
from recsys.core.threads import thread_count

_FITTING = ("recsys.recommend.fitting",)
_NEEDS = frozendict(
    inspect=(),
    neighbours=("recsys.recommend.learning",),
    submit=_FITTING,
    fit=_FITTING,
    recommend=_FITTING,
    train=(),
    **{"import": ()},
)
"""The commands that use no DataFrame, and what each imports while it reads."""


class CheckedCommand(TyperCommand):
    """Refuses what is bound to fail or do harm before any work starts."""

    def invoke(self, ctx: Any) -> None:
        thread_count()
        check_outputs(str(self.name), list(named_paths(self.params, ctx.params)))
        if self.name in _NEEDS:
            hide_pandas()
            import_ahead(*_NEEDS[self.name])
        super().invoke(ctx)
        sys.stdout.flush()  # Here Typer takes a closed pipe quietly; at exit, Python would not.


app = typer.Typer(
    help="Co-visitation and factorization machines for logs of shop events.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (serve, reading, recipes, lists, refresh, evaluation, scores):
    app.add_typer(module.commands)
app.add_typer(datasets.commands, name="dataset")
app.add_typer(fm.commands, name="fm")
for module in (serve, reading, recipes, lists, refresh, evaluation, scores, datasets, fm):
    for command in module.commands.registered_commands:
        command.cls = CheckedCommand
