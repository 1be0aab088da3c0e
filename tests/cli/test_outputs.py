"""No command writes over its input, writes twice to one file, or works for nothing."""

import os
import shutil
from itertools import combinations
from pathlib import Path

import pytest
import typer

from recsys.cli import app

LOG = Path(__file__).parents[2] / "data" / "synthetic_otto_test.csv"
WRITTEN = {"output", "model_output", "table", "rejects", "save_mapping"}
READ = {"files", "products", "users", "mapping", "test", "recipe", "settings", "start"}
READ |= {"model_file", "submission", "labels", "data", "outside", "only"}
FOLDERS = {"folder"}  # The command checks each file that it writes there.
UPDATES = {
    ("fm train", "start", "output"),
    ("tune", "recipe", "output"),
    ("tune", "settings", "output"),
    ("inspect", "mapping", "save_mapping"),
}


def commands_of(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_of(command, f"{name} ")
        else:
            yield prefix + name, {each.name: each for each in command.params}


COMMANDS = dict(commands_of(typer.main.get_command(app)))
CLASHES = [
    (command, source, output)
    for command, names in COMMANDS.items()
    for output in sorted(WRITTEN & names.keys())
    for source in sorted(READ & names.keys())
    if (command, source, output) not in UPDATES
]
OUTPUTS = sorted({(command, output) for command, _, output in CLASHES})


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("logs/2024").mkdir(parents=True)
    shutil.copy(LOG, "logs/2024/in.csv")
    yield
    assert Path("logs/2024/in.csv").read_bytes() == LOG.read_bytes()


@pytest.fixture
def refusal(cli):
    """What a command says to those paths. Its other files are absent, so any work would fail."""

    def run(command, **paths):
        words = command.split()
        for name, parameter in COMMANDS[command].items():
            if name in paths or parameter.required:
                flag = parameter.opts[:1] if parameter.param_type_name == "option" else []
                words += [*flag, paths.get(name, f"{name}.csv")]
        return cli(*words, code=2).err

    return run


def test_every_path_parameter_is_known_to_be_read_or_written():
    for command, parameters in COMMANDS.items():
        for name, each in parameters.items():
            if "Path" in str(each.type_descriptor.annotation) or "FILE" in (each.metavar or ""):
                assert name in READ | WRITTEN | FOLDERS, f"{command}: does it read or write {name}?"
    assert len({command for command, _ in OUTPUTS}) >= 7


@pytest.mark.parametrize(("command", "source", "output"), CLASHES)
def test_no_output_replaces_an_input(refusal, command, source, output):
    paths = {source: "logs/2024/in.csv", output: "logs/2024/in.csv"}
    assert "which this command reads" in refusal(command, **paths)


@pytest.mark.parametrize("source", ["logs/2024/in.csv", "logs", "soft.csv", "hard.csv", "links"])
def test_links_folders_and_other_spellings_hide_nothing(refusal, source):
    real = Path("logs/2024/in.csv").resolve()
    Path("links").mkdir()
    Path("links/one.csv").symlink_to(real)
    Path("soft.csv").symlink_to(real)
    Path("hard.csv").hardlink_to(real)
    Path("year").symlink_to(real.parent)
    for output in (real, "soft.csv", "hard.csv", "year/in.csv", "year/../2024/./in.csv"):
        assert "which this command reads" in refusal("submit", files=source, output=output)


def test_nothing_is_added_to_an_input_folder_or_to_the_stored_datasets(refusal):
    assert "it is in logs" in refusal("submit", files="logs", output="logs/2024/new.csv")
    stored = Path(os.environ["RECSYS_HOME"], "tables", "abc")
    stored.mkdir(parents=True)
    assert "the workspace" in refusal("fm predict", output=stored / "rows.parquet")


@pytest.mark.parametrize(
    "second", ["out.csv", "logs/../out.csv", "OUT.csv", "soft.csv", "hard.csv"]
)
def test_two_outputs_are_two_files(refusal, second):
    Path("soft.csv").symlink_to("out.csv")
    if second == "hard.csv":
        Path("out.csv").touch()
        Path("hard.csv").hardlink_to("out.csv")
    for command, parameters in COMMANDS.items():
        for one, other in combinations(WRITTEN & parameters.keys(), 2):
            assert "they are one file" in refusal(command, **{one: "out.csv", other: second})


@pytest.mark.parametrize(("command", "output"), OUTPUTS)
def test_an_unwritable_output_is_refused_before_any_reading(refusal, command, output):
    Path("loop.csv").symlink_to("loop.csv")
    reasons = {
        "absent/out.csv": "does not exist",
        "logs": "it is a folder",
        "loop.csv": "in a circle",
        "x" * 300 + ".csv": "too long",
    }
    for path, reason in reasons.items():
        assert reason in refusal(command, **{output: path})
    assert not list(Path().glob(".*"))


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_permissions_are_respected(refusal):
    Path("kept.csv").touch(0o444)
    Path("closed").mkdir(0o555)
    assert "read-only" in refusal("submit", output="kept.csv")
    assert "Permission denied" in refusal("submit", output="closed/out.csv")


def test_a_model_a_recipe_and_a_mapping_may_be_updated_in_place(cli):
    def is_replaced(path, *words):
        before = Path(path).stat().st_ino
        cli(*words)
        return Path(path).stat().st_ino != before

    log = LOG.with_name("synthetic_otto_train.csv")
    cli("inspect", log, "--save-mapping", "m.toml")
    assert is_replaced("m.toml", "inspect", log, "--mapping", "m.toml", "--save-mapping", "m.toml")
    train = "fm", "train", log, "--epochs", 1, "-o", "m.npz"
    cli(*train)
    assert is_replaced("m.npz", *train, "--continue", "m.npz")
    Path("r.toml").write_text(cli("recipe").out)
    assert is_replaced(
        "r.toml", "tune", log, "--recipe", "r.toml", "--most-trials", 2, "-o", "r.toml"
    )
