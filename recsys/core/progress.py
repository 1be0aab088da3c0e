"""The one callback through which long work reports and is cancelled."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """How far a stage of work has come. `point` is a new point of a live curve."""

    stage: str
    done: float = 0
    total: float = 1
    point: Mapping[str, float | str] | None = None


Progress = Callable[[Step], None]
"""Called between steps, on the caller's thread. It raises `Cancelled` to stop the work."""


def silent(step: Step) -> None:
    """Report nothing and never cancel."""
