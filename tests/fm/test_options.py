"""Each option of each command changes what the command makes, or is refused."""

from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

from recsys.cli.fm import commands
from recsys.fm.loading import load_fm
from recsys.ingest.tables import read_table
from recsys.workspace.tables import add_table

READING = {
    "--products": "products.csv",
    "--users": "users.csv",
    "--mapping": "mapping.toml",
    "--encoding": "latin-1",
    "--layout": "baskets",
    "--no-header": "",
    "--column": "time=seen",
    "--event": "add_to_cart=order",
    "--idle-gap": "1m",
    "--sessions-per-user": "",
    "--time-zone": "Asia/Seoul",
    "--keep-returns": "",
    "--keep": "price=1.5",
    "--drop": "price=0",
    "--since": "2024-01-05",
    "--until": "2024-01-20",
    "--longest-session": "6",
}
TRAINING = {
    "--settings": "tutorial",
    "--label": "liked",
    "--positive": "click",
    "--drawn-negatives": "1",
    "--sample": "0.5",
    "--validation-share": "0.4",
    "--feature": "price",
    "--numbers": "scaled",
    "--bins": "2",
    "--min-count": "40",
    "--as-category": "price",
    "--as-number": "size_code",
    "--as-list": "words",
    "--weight": "size_code",
    "--task": "regression",
    "--refit": "",
    "--baselines": "",
    "--question": "visit",
    "--within": "3d",
    "--trust": "phone",
    "--epochs": "1",
    "--factors": "3",
    "--learning-rate": "0.05",
    "--weight-penalty": "0.1",
    "--factor-penalty": "0.5",
    "--optimiser": "sgd",
    "--no-early-stopping": "",
    "--patience": "1",
    "--negative-share": "0.5",
    "--seed": "1",
    "--continue": "begun.npz",
}
# These say how times are written, so each needs times of its own kind.
FORMS = {
    "--time-unit": (lambda time: int(time.timestamp()), "s", "ms"),
    "--date-order": ("{:%d/%m/%Y %H:%M}".format, "dmy", "mdy"),
}
IN_EVERY_TEST = {"--output", "--json"}
QUICK = "--no-baselines --no-refit "  # Which take most of the time.
QUICK += "--epochs 12 --factors 8 --learning-rate 0.4 --factor-penalty 0"  # Soon overfits.

ON_ANY_TABLE = "--products --users --mapping --column --time-zone --keep --drop"
# The reading options that act on each input. It refuses the others.
TRAINS = {
    "log": f"{ON_ANY_TABLE} --encoding --event --sessions-per-user --since --until "
    "--longest-session",
    "dataset": "",
    "table": f"{ON_ANY_TABLE} --encoding",
    "stored table": ON_ANY_TABLE,
}
PREDICTS = {
    "log": "--mapping --column --time-zone --keep --drop --encoding",
    "dataset": "",
    "table": "--mapping --column --time-zone --keep --drop --encoding",
    "stored table": "--mapping --column --time-zone --keep --drop",
}


@pytest.fixture
def inputs(run, cli, events):
    """What names each kind of input, and what training needs besides."""
    rows = events.assign(
        seen=events["timestamp"] + pd.Timedelta("7h"),
        device=events["device"].replace("app", "télé"),
        event=events["event"].mask(events.index % 7 == 0, "add_to_cart"),
        size_code=events.index % 30,
        words=[f"w{row % 5} v{row % 3}" for row in events.index],
        phone=events["user_id"].map("555-{}".format),
        liked=events.index % 3 == 0,
        bought=(events["event"] == "purchase") ^ (events.index % 5 == 0),
    )
    rows.to_csv("rows.csv", index=False)
    brands = pd.DataFrame({"sku": range(100, 120), "brand": list("abcd") * 5})
    brands.to_csv("products.csv", index=False)
    tiers = pd.DataFrame({"user_id": range(1000, 1050), "tier": list("ab") * 25})
    tiers.to_csv("users.csv", index=False)
    Path("mapping.toml").write_text('time_zone = "America/Lima"')
    return {
        "log": ("rows.csv", ""),
        "dataset": (cli("import", "rows.csv").out.split()[1], ""),
        "table": ("rows.csv", "--label bought"),
        "stored table": (add_table("rows", read_table("rows.csv")), "--label bought"),
    }


@pytest.mark.parametrize(
    ("name", "walked"), [("train", READING | TRAINING), ("predict", READING), ("factors", {})]
)
def test_no_option_is_missed(name, walked):
    parameters = get_command(commands).commands[name].params
    options = [{*p.opts, *p.secondary_opts} for p in parameters if p.param_type_name == "option"]
    assert not [flags for flags in options if not flags & {*walked, *FORMS, *IN_EVERY_TEST}]


def acting(options, outcome):
    """Those of the options that are not refused. Each must change the outcome."""
    usual = outcome("")
    outcomes = {flag: outcome(f"{flag} {value}") for flag, value in options.items()}
    assert usual is not None
    assert not [flag for flag, each in outcomes.items() if each == usual]
    return {flag for flag, each in outcomes.items() if each is not None}


@pytest.mark.parametrize("kind", TRAINS)
def test_each_option_of_train_acts_or_is_refused(run, inputs, kind):
    command = f"train {' '.join(inputs[kind])} {QUICK} --json"
    run(f"{command} --epochs 1 --learning-rate 0.01 -o begun.npz")

    def learned(option):
        if isinstance(error := run(f"{command} {option} -o m.npz"), str):
            return error if "diverged" in error else None  # Plain SGD does, at this rate.
        model = load_fm("m.npz")
        report = model.report
        made = model.encoder.labels(), report.learned_rows, report.metrics
        return report.curve, report.epoch, report.preparation.split, made

    refused = {
        "--task",
        "--within",
        *(("--positive", "--drawn-negatives", "--question") if "table" in kind else ()),
    }
    assert acting(READING | TRAINING, learned) == {*TRAINS[kind].split(), *TRAINING} - refused


@pytest.mark.parametrize("kind", PREDICTS)
def test_each_option_of_predict_acts_or_is_refused(run, inputs, kind):
    run(f"train {' '.join(inputs[kind])} {QUICK} -o m.npz")

    def chances(option):
        if isinstance(run(f"predict m.npz {inputs[kind][0]} {option} -o out.csv --json"), str):
            return None
        return pd.read_csv("out.csv")["probability"].tolist()

    assert acting(READING, chances) == set(PREDICTS[kind].split())


@pytest.mark.parametrize("label", ["", "--label bought"])
@pytest.mark.parametrize("flag", FORMS)
def test_the_form_of_times_acts_or_without_times_is_refused(run, inputs, flag, label):
    form, right, wrong = FORMS[flag]
    rows = pd.read_csv("rows.csv", parse_dates=["timestamp"]).drop(columns="seen")
    rows = rows[rows["timestamp"].dt.day <= 12]
    rows.assign(timestamp=rows["timestamp"].map(form)).to_csv("dated.csv", index=False)
    rows.drop(columns="timestamp").to_csv("undated.csv", index=False)
    train, predict = f"train {label} {QUICK} --json -o m", "predict m dated.csv -o out.csv"
    assert run(f"{train} dated.csv {flag} {wrong}") != run(f"{train} dated.csv {flag} {right}")
    chances = [
        run(f"{predict} {said} --json") and pd.read_csv("out.csv")["probability"].tolist()
        for said in ("", f"{flag} {right}", f"{flag} {wrong}")
    ]
    assert chances[0] == chances[1] != chances[2]
    assert "time column" in run(f"{train} undated.csv {flag} {right}")


@pytest.mark.parametrize(
    "flags",
    [
        "--patience 2 --no-early-stopping",
        "--factor-penalty 0.1 --factors 0",
        "--bins 3 --numbers scaled",
        "--trust phone --feature price",
        "--as-number price --as-category price",
    ],
)
def test_an_option_that_another_undoes_is_refused(run, inputs, flags):
    assert f"{flags.split()[0]} would do nothing" in run(f"train rows.csv {flags} -o m.npz")


@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("train rows.csv", "rows.csv"),
        ("train rows.csv --products products.csv", "products.csv"),
        ("train rows.csv --settings mapping.toml", "mapping.toml"),
        ("predict model.csv rows.csv", "rows.csv"),
        ("predict model.csv rows.csv --users users.csv", "users.csv"),
        ("predict model.csv rows.csv", "model.csv"),
        ("factors model.csv", "model.csv"),
    ],
)
def test_no_command_writes_over_an_input(run, inputs, command, victim):
    run("train rows.csv --epochs 1 -o model.csv")
    before = Path(victim).read_bytes()
    assert "which this command reads" in run(f"{command} -o {victim}")
    assert Path(victim).read_bytes() == before
