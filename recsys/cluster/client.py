"""Run tasks on a Dask cluster, and say plainly when it fails."""

import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

lazy from distributed import Client, KilledWorker

from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, Step, silent

type Future = Any

_PATIENCE = 60  # Seconds that a cluster may be without workers, as while they restart.


@dataclass
class Cluster:
    client: Any
    progress: Progress = silent
    shuffled: Counter[str] = field(default_factory=Counter)  # bytes of "events" and of "sums"

    def task(self, function: Callable[..., Any], *arguments: Any) -> Future:
        return self.client.submit(function, *arguments, pure=False)

    def share(self, value: Any) -> Future:
        """Scattered data would be lost with its worker, but a task can be run again."""
        return self.task(lambda: value)

    def reduce(self, combine: Callable[[Any, Any], Any], futures: list[Future]) -> Future:
        if len(futures) == 1:
            return futures[0]
        halves = futures[: len(futures) // 2], futures[len(futures) // 2 :]
        return self.task(combine, *(self.reduce(combine, half) for half in halves))

    def wait(self, stage: str, futures: list[Future]) -> list[Any]:
        return [
            self._result(future, Step(stage, done, len(futures)))
            for done, future in enumerate(futures)
        ]

    def _result(self, future: Future, step: Step) -> Any:
        had_workers = time.monotonic()
        while time.monotonic() < had_workers + _PATIENCE:
            self.progress(step)
            with suppress(TimeoutError):
                return future.result(timeout=1)
            if self.client.nthreads():
                had_workers = time.monotonic()
        raise RecsysError("The cluster has lost all its workers. Start some, and run this again.")


@contextmanager
def connect(address: str, progress: Progress = silent) -> Iterator[Cluster]:
    try:
        client: Any = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except ImportError:
        raise RecsysError(
            "A cluster needs the dask extra: pip install 'dask[distributed]'."
        ) from None
    except (OSError, ValueError) as error:
        raise RecsysError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # `share` means to.
        if not client.nthreads():
            raise RecsysError(f"The scheduler at {address} has no workers. Start some first.")
        try:
            yield Cluster(client, progress)
        except KilledWorker:
            raise RecsysError(
                "Workers keep dying on one step, most likely for want of memory. Give each more, "
                "or write the Parquet files in smaller row groups."
            ) from None
        except CancelledError, OSError:
            raise RecsysError(f"The connection to the cluster at {address} was lost.") from None
