"""Follow a model's file: take up a sound replacement, and outlast a damaged one."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from recsys.core.errors import RecsysError
from recsys.recommend.model import load_model
from recsys.serving.answers import Answering
from recsys.serving.messages import Health

_PAUSE_SECONDS = 0.5

log = logging.getLogger(__package__)


class _Stamp(NamedTuple):
    """What differs once a file is replaced, rewritten, or made readable."""

    modified: float = 0
    changed: int = 0
    inode: int = 0
    size: int = 0


class ModelFile:
    """A request reads `answering` once, so it never sees parts of two models."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._problem: str | None = None
        self._tried = self._stamp()
        self._load()

    def health(self) -> Health:
        model = self.answering.model
        return {
            "status": "stale" if self._problem else "ok",
            "problem": self._problem,
            "recipe": model.recipe.name,
            "items": len(model.catalogue),
            "saved": datetime.fromtimestamp(self._saved, UTC).isoformat(),
        }

    def refresh(self) -> None:
        """Load the file if it has changed since the last try."""
        if (stamp := self._stamp()) == self._tried:
            return
        self._tried = stamp
        try:
            self._load()
        except Exception as error:  # Whatever went wrong, the earlier model is sound.
            is_expected = isinstance(error, RecsysError)
            self._problem = str(error) if is_expected else f"Cannot load {self._path.name}."
            log.warning("%s The earlier model answers.", self._problem, exc_info=not is_expected)
        else:
            log.info("Loaded the new %s.", self._path.name)

    @contextmanager
    def followed(self) -> Iterator[None]:
        """Refresh in the background."""

        def follow() -> None:
            while not is_over.wait(_PAUSE_SECONDS):
                self.refresh()

        is_over = threading.Event()
        (thread := threading.Thread(target=follow)).start()
        try:
            yield
        finally:
            is_over.set()
            thread.join()

    def _load(self) -> None:
        self.answering = Answering(load_model(self._path))
        self._saved = self._tried.modified
        self._problem = None

    def _stamp(self) -> _Stamp:
        try:
            found = self._path.stat()
        except OSError:
            return _Stamp()
        return _Stamp(found.st_mtime, found.st_ctime_ns, found.st_ino, found.st_size)
