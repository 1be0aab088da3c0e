"""Stop ends training at a point of its curve, from which the same model can be made again."""

from dataclasses import dataclass

from recsys.core.errors import Cancelled
from recsys.core.progress import Progress, Step


@dataclass
class Brake:
    """Passes progress on, and holds a cancellation back once there is a model to keep."""

    progress: Progress
    last_point: int | None  # Where an earlier run of these settings was stopped.
    n_points: int = 0
    epoch: float = 0
    is_cancelled: bool = False

    def __call__(self, step: Step) -> None:
        if step.point:
            self.n_points, self.epoch = self.n_points + 1, float(step.point["epoch"])
        try:
            self.progress(step)
        except Cancelled:
            if not self.n_points:
                raise
            self.is_cancelled = True

    def is_on(self) -> bool:
        return self.is_cancelled or self.n_points == self.last_point
