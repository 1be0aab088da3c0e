"""An import that is being prepared: its uploads, and the choices made so far."""

import re
import uuid
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from recsys.errors import RecsysError
from recsys.events.preview import preview
from recsys.events.read import import_log
from recsys.events.settings import Columns, Reading
from recsys.files import atomic
from recsys.progress import Progress, Step
from recsys.settings import Settings
from recsys.workspace.datasets import add_dataset
from recsys.workspace.home import SCRATCH, data_folder, folder

DATA = "data/"
"""How the names of the data folder's files start."""

_MOST_LISTED = 2_000


class Choices(Settings):
    """Files are named as in `Draft.files`."""

    log: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    products: str | None = None
    users: str | None = None
    name: str = ""
    reading: Reading = Reading()
    unknown_events: tuple[str, ...] = ()  # Names that an import found beyond the first rows.

    @property
    def title(self) -> str:
        more = f" and {len(self.log) - 1} more" if len(self.log) > 1 else ""
        return self.name.strip() or Path(self.log[0]).name + more


@dataclass(frozen=True)
class Draft:
    """It lives among the scratch files, so that it outlasts a refresh and is tidied in time."""

    id: str

    @classmethod
    def of(cls, draft_id: str = "") -> Draft:
        """The draft of that id, or else a new one."""
        return cls(draft_id if re.fullmatch("[0-9a-f]{12}", draft_id) else uuid.uuid4().hex[:12])

    @property
    def path(self) -> Path:
        return folder(SCRATCH) / f"draft-{self.id}"

    def choices(self) -> Choices:
        saved = self.path / "choices.toml"
        return Choices.from_file(saved) if saved.exists() else Choices()

    def choose(self, choices: Choices) -> None:
        with atomic(self.path / "choices.toml") as file:
            self.path.mkdir(exist_ok=True)
            file.write_text(choices.to_toml(), encoding="utf-8")

    def files(self) -> dict[str, Path]:
        """Every file that may be opened, by name: the uploads, and those in the data folder."""
        return {path.name: path for path in sorted(self.path.glob("files/[!.]*"))} | data_files()

    def paths(self, names: tuple[str, ...]) -> list[Path]:
        files = self.files()
        if gone := [name for name in names if name not in files]:
            raise RecsysError(f"{gone[0]} is no longer there. Choose or upload it again.")
        return [files[name] for name in names]

    def add_upload(self, name: str, content: bytes) -> str:
        """Keep a file under a harmless name of its own, which is returned."""
        name = stem = re.sub(r"[^\w.() -]", "_", name)[-56:].strip(". ") or "upload"
        place, copies = self.path / "files", 1
        while (place / name).exists():
            name = f"({(copies := copies + 1)}) {stem}"
        with atomic(place / name) as file:
            place.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        return name

    def place(self, names: list[str]) -> None:
        """Give new files the part that their headers and names suggest."""
        choices = self.choices()
        for name in sorted(names, key=_is_called_test):
            [path] = self.paths((name,))
            part = _likely_part(path, choices.reading.encoding)
            if part != "log" and not getattr(choices, part):
                choices = choices.replace(**{part: name})
            elif choices.log and _is_called_test(name) and not _is_called_test(choices.log[0]):
                choices = choices.replace(test=(*choices.test, name))
            else:
                choices = choices.replace(log=(*choices.log, name))
        if not choices.log:  # A lone file is the log, whatever its header.
            choices = self.choices().replace(log=names)
        self.choose(choices)

    def run(self, choices: Choices, progress: Progress) -> str:
        """Import the files. Returns the new dataset's id."""
        products, users = (
            self.paths((name,))[0] if name else None for name in (choices.products, choices.users)
        )
        read = partial(import_log, products=products, progress=progress)
        log, test = read(self.paths(choices.log), choices.reading, users=users), None
        if choices.test:
            test = read(self.paths(choices.test), choices.reading.for_test_file())
        progress(Step("Saving the dataset", 1))
        return add_dataset(choices.title, choices.reading, log, test)


def data_files() -> dict[str, Path]:
    """The files in the data folder. A link that leads out of it is not among them."""
    root = data_folder()
    found = {}
    for path in sorted(islice(root.rglob("*"), _MOST_LISTED)):
        inner = path.relative_to(root)
        is_hidden = any(part.startswith(".") for part in inner.parts) or path.suffix == ".md"
        if not is_hidden and path.is_file() and path.resolve().is_relative_to(root):
            found[DATA + inner.as_posix()] = path
    return found


def _is_called_test(name: str) -> bool:
    return bool(re.search(r"(?<![a-z])test(?![a-z])", name.lower()))


def _likely_part(path: Path, encoding: str) -> str:
    try:
        roles = preview(path, Reading(encoding=encoding)).roles(Columns())
    except RecsysError:  # The page says what is wrong with it.
        return "log"
    if roles.session or roles.type or bool(roles.item) == bool(roles.user):
        return "log"
    return "products" if roles.item else "users"
