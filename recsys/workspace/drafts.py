"""An import that is being prepared: its uploads, and the choices made so far."""

import hashlib
import re
import uuid
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pydantic import Field

from recsys.core.errors import RecsysError
from recsys.core.files import atomic
from recsys.core.progress import Progress
from recsys.core.settings import Settings
from recsys.ingest.aliases import is_called_test
from recsys.ingest.planning.parts import Kind, kind_of
from recsys.ingest.planning.plan import make_plans
from recsys.ingest.preview import preview
from recsys.ingest.questions import WhichDateOrder, WhichTimeUnit
from recsys.ingest.read import import_with_test
from recsys.ingest.rows.interpret import interpret
from recsys.ingest.settings import Reading
from recsys.workspace.datasets import add_dataset
from recsys.workspace.home import ID, SCRATCH, data_folder, folder, tie
from recsys.workspace.versions import add_export

DATA = "data/"
"""How the names of the data folder's files start."""

_MOST_LISTED = 2_000


class Choices(Settings):
    """Files are named as in `Draft.files`."""

    log: tuple[str, ...] = ()
    test: tuple[str, ...] = Field(
        (),
        title="Test file",
        description="The sessions that a submission is for. Filters do not apply to it.",
    )
    products: str | None = Field(
        None, title="Product table", description="Gives items their names, categories and so on."
    )
    users: str | None = Field(
        None, title="User table", description="Gives users their age, gender and so on."
    )
    name: str = Field("", description="What the list of datasets calls it.")
    add_to: str = ""  # The id of the dataset that the files extend, if they are no new one.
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
        return cls(draft_id if re.fullmatch(ID, draft_id) else uuid.uuid4().hex[:12])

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
            if (place / name).stat().st_size == len(content) and _holds(place / name, content):
                return name
            name = f"({(copies := copies + 1)}) {stem}"
        with atomic(place / name) as file:
            place.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        return name

    def place(self, names: list[str]) -> None:
        """Give new files the part that their contents and names suggest, in whatever order."""
        choices, logs = self.choices(), []
        placed = {*choices.log, *choices.test, choices.products, choices.users}
        for name in (name for name in dict.fromkeys(names) if name not in placed):
            kind = _kind_of(self.paths((name,))[0], choices.reading)
            if kind in ("products", "users") and not getattr(choices, kind):
                choices = choices.replace(**{kind: name})
            elif kind != "answers":
                logs.append(name)
        logs = [*choices.log, *logs]
        tests = [name for name in logs if is_called_test(Path(name).name)]
        if any(name not in tests for name in logs):
            logs = [name for name in logs if name not in tests]
            choices = choices.replace(test=(*choices.test, *tests))
        self.choose(choices.replace(log=logs))

    def make_way_for(self, names: list[str]) -> list[str]:
        """If a new file is a sound log, take the refused ones out, and return their names."""
        choices = self.choices()
        sound = [name for name in choices.log if self._is_sound(name, choices.reading)]
        refused = [name for name in choices.log if name not in sound]
        # What was chosen for the refused files may not suit the new one.
        for reading in (choices.reading, *([] if sound else [Reading()])) if refused else ():
            if any(self._is_sound(name, reading) for name in names):
                self.choose(choices.replace(log=sound, reading=reading, unknown_events=()))
                return refused
        return []

    def _is_sound(self, name: str, reading: Reading) -> bool:
        """Whether a file's first rows are events."""
        try:
            plan = make_plans(self.paths((name,)), reading.for_test_file()).log[0]
            for counts in interpret(plan, plan.table.sample).counts:
                counts.refuse_if_mostly_broken(name)
        except RecsysError as error:
            return isinstance(error, WhichDateOrder | WhichTimeUnit)
        return True

    def run(self, choices: Choices, progress: Progress) -> str:
        """Import the files. Returns the new dataset's id."""
        products, users = (
            self.paths((name,))[0] if name else None for name in (choices.products, choices.users)
        )
        if choices.add_to:
            added = add_export(
                choices.add_to, self.paths(choices.log), choices.reading,
                products=products, users=users, progress=progress,
            )  # fmt: skip
            tie(self.path, added.dataset.id)
            return added.dataset.id
        files = self.paths(choices.log), self.paths(choices.test)
        log, test = import_with_test(*files, choices.reading, products, users, progress)
        dataset_id = add_dataset(choices.title, choices.reading, log, test, progress=progress)
        tie(self.path, dataset_id)
        return dataset_id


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


def _holds(path: Path, content: bytes) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest() == hashlib.sha256(content).digest()


def _kind_of(path: Path, reading: Reading) -> Kind:
    try:
        return kind_of(preview(path, reading).tables[0], reading)
    except RecsysError:  # The page says what is wrong with it.
        return "log"
