"""How datasets, tables and runs are kept: a folder each, with a JSON document in it."""

import hashlib
import json
import re
import threading
from collections.abc import Buffer, Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Protocol

from pydantic import TypeAdapter

from recsys.core.errors import RecsysError
from recsys.core.files import StoredFormat, atomic, damage_as, expect
from recsys.workspace.home import ID, discard, entries, folder

lock = threading.RLock()
"""Held while the workspace changes, so that nothing is saved for what is being deleted."""


class Stored(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def created(self) -> str: ...


@dataclass(frozen=True)
class Store[Document: Stored]:
    format: StoredFormat
    shape: type[Document]  # A dataclass.
    content: str  # A name that only such a folder holds.
    prefix: str = ""  # Of its ids.

    @property
    def kind(self) -> str:
        return self.format.kind

    def owns(self, stored_id: str) -> bool:
        return bool(re.fullmatch(self.prefix + ID, stored_id))

    def new_id(self, identity: object) -> str:
        return self.prefix + short_hash(json.dumps(identity, sort_keys=True).encode())

    def folder_of(self, stored_id: str) -> Path:
        if not self.owns(stored_id):
            raise RecsysError(f"'{stored_id}' is not the id of a stored {self.kind}.")
        return folder(f"{self.kind}s") / stored_id.removeprefix(self.prefix)

    def read(self, stored_id: str) -> Document:
        path = self.folder_of(stored_id) / f"{self.kind}.json"
        with damage_as(f"The {self.kind} '{stored_id}' is damaged."):
            values = self.format.read(path)
            document = self._adapter.validate_python(values)
            expect(*(type(getattr(document, name)) is type(values[name]) for name in values))
            expect(document.id == stored_id, datetime.fromisoformat(document.created))
        return document

    def read_all(self) -> dict[str, Document | RecsysError]:
        """By id. One that cannot be read must not hide the others, so it gives its error."""
        found: dict[str, Document | RecsysError] = {}
        for path in entries(f"{self.kind}s"):
            stored_id = self.prefix + path.name
            try:
                found[stored_id] = self.read(stored_id)
            except RecsysError as error:
                if (path / self.content).exists():
                    found[stored_id] = error
        return found

    def put(self, document: Document, fill: Callable[[Path], object]) -> None:
        """Have `fill` make a document's folder, whole or not at all, in place of a damaged one."""
        path = self.folder_of(document.id)
        with atomic(path) as draft:
            fill(draft)
            self.format.write(draft / f"{self.kind}.json", vars(document))
            discard(path.resolve())

    def update(self, document: Document) -> None:
        self.format.write(self.folder_of(document.id) / f"{self.kind}.json", vars(document))

    @cached_property
    def _adapter(self) -> TypeAdapter[Document]:
        return TypeAdapter(self.shape)


def short_hash(content: Buffer) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
