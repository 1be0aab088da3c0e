"""A tuning recommends only what proved better, and its result is never lost."""

import json
import signal
import subprocess
import time

import pytest

import recsys
from recsys.cli import scores
from recsys.core.errors import Cancelled, RecsysError
from recsys.experiments import tuning
from recsys.experiments.comparison import Interval
from recsys.experiments.tuned import Check, Tuned
from recsys.workspace.datasets import add_dataset, open_dataset
from recsys.workspace.home import home
from recsys.workspace.runs import list_runs
from recsys.workspace.tunings import TuningRecord, candidate_file, tuned_of
from tests.driving import PROGRAM
from tests.logs import frame_of, log_of

FEW = recsys.Tuning(budget="unlimited", most_trials=4)
POOR = recsys.load_recipe("classic", window="10s")
POOR_OPTIONS = ("--recipe", "classic", "--window", "10s", "--most-trials", "4")


@pytest.fixture
def shop():
    imported = recsys.import_log(frame_of(recsys.demo_shop(1500, seed=1)))
    return open_dataset(add_dataset("shop", recsys.Reading(), imported))


@pytest.fixture
def table(tmp_path):
    rows = [f"{'abc'[at * at % 7 % 3]},{'abc'[at % 3]},{at % 7}" for at in range(900)]
    (path := tmp_path / "t.csv").write_text("\n".join(["y,colour,size", *rows]))
    return path


@pytest.mark.parametrize(
    ("gain", "is_recommended"),
    [((0.1, 0.05, 0.2), True), ((0.1, -0.01, 0.2), False), ((-0.1, -0.2, -0.05), False)],
)
def test_only_a_candidate_that_proved_better_is_the_best(gain, is_recommended):
    candidate = POOR.replace(window="1h")
    tuned = Tuned(POOR, candidate, "score", [], check=Check(0.5, 0.5 + gain[0], Interval(*gain)))
    expected = (candidate, {"window": "1h"}, 0.6) if is_recommended else (POOR, {}, 0.5)
    assert (tuned.best, tuned.summary()["changes"], tuned.after) == expected
    assert tuned.summary()["candidate"]["changes"] == {"window": "1h"}


def test_the_command_writes_the_start_when_it_is_too_close_to_call(
    cli, shop, tmp_path, monkeypatch
):
    monkeypatch.setattr(tuning, "compare", lambda *hits: Interval(0.01, -0.01, 0.03))
    printed = cli("tune", f"dataset:{shop.id}", *POOR_OPTIONS, "-o", tmp_path / "b.toml", "--json")
    summary, [run] = json.loads(printed.out), list_runs("tuning", shop.id)
    assert (summary["verdict"], summary["changes"]) == ("too close to call", {})
    assert recsys.load_recipe(tmp_path / "b.toml") == POOR
    candidate = recsys.load_recipe(candidate_file(run))
    assert recsys.evaluate(shop.log, candidate).score == summary["candidate"]["after"]
    assert summary["candidate"]["after"] != summary["after"] == summary["before"]
    assert summary["run"] == run.id


@pytest.mark.parametrize("stop", [Cancelled, KeyboardInterrupt])
def test_a_stop_during_the_check_leaves_the_candidate(shop, stop):
    def progress(step):
        if step.stage.startswith("Checking"):
            raise stop

    whole, record = recsys.tune_recipe(shop.log, POOR, FEW), TuningRecord(shop.listing)
    fresh = recsys.read_log(frame_of(shop.log))
    stopped = recsys.tune_recipe(fresh, POOR, FEW, progress=progress, keep=record.keep)
    assert (stopped.verdict, stopped.best) == ("not checked", POOR)
    assert stopped.candidate == whole.candidate != POOR
    assert [tuned_of(run) for run in list_runs("tuning")] == [stopped]


def test_a_crash_leaves_the_best_so_far_and_each_search_has_its_own_run(shop):
    def crash(step):
        if step.point and step.point["trial"] == 4:
            raise MemoryError

    whole = recsys.tune_recipe(shop.log, POOR, FEW, keep=TuningRecord(shop.listing).keep)
    with pytest.raises(MemoryError):
        recsys.tune_recipe(
            shop.log, POOR, FEW, progress=crash, keep=TuningRecord(shop.listing).keep
        )
    crashed, finished = map(tuned_of, list_runs("tuning"))
    assert (crashed.candidate, finished) == (whole.candidate, whole)


def test_ctrl_c_checks_and_writes_the_best_so_far(shop, tmp_path):
    output = tmp_path / "best.toml"
    command = [PROGRAM, "tune", f"dataset:{shop.id}", *POOR_OPTIONS[:4], "-o", output, "--json"]
    with subprocess.Popen(
        [*command, "--budget", "5m"],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not any(tuned_of(run).candidate_changes for run in list_runs("tuning")):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        summary = json.loads(process.communicate()[0])
    [run] = list_runs("tuning")
    assert (process.returncode, summary["run"], summary["verdict"]) == (130, run.id, "better")
    assert recsys.load_recipe(output) == tuned_of(run).candidate


def test_ctrl_c_during_the_check_writes_no_output_but_names_the_run(
    cli, shop, tmp_path, monkeypatch
):
    def interrupt(*hits):
        raise KeyboardInterrupt

    monkeypatch.setattr(tuning, "compare", interrupt)
    printed = cli("tune", f"dataset:{shop.id}", *POOR_OPTIONS, "-o", tmp_path / "b.toml", code=130)
    [run] = list_runs("tuning")
    assert str(candidate_file(run)) in printed.err
    assert recsys.load_recipe(candidate_file(run)) != POOR
    assert not (tmp_path / "b.toml").exists()


def test_an_output_that_fails_late_leaves_a_named_run(cli, shop, tmp_path, monkeypatch):
    def full(path, text):
        raise RecsysError("No space left on device.")

    monkeypatch.setattr(scores, "write_text", full)
    printed = cli("tune", f"dataset:{shop.id}", *POOR_OPTIONS, "-o", tmp_path / "b.toml", code=2)
    [run] = list_runs("tuning")
    assert str(candidate_file(run)) in printed.err
    assert recsys.load_recipe(candidate_file(run)) == tuned_of(run).best != POOR


def test_a_workspace_that_cannot_be_written_costs_only_the_run(cli, table, tmp_path):
    home().write_text("a file in the folder's place")
    options = "--label", "y", "--positive", "a", "--most-trials", "2", "-o", tmp_path / "b.toml"
    assert "not kept as a run" in cli("tune", table, *options).err
    assert recsys.FmSettings.from_file(tmp_path / "b.toml").task.positives == ("a",)


def test_a_damaged_result_is_our_own_error(shop):
    record = TuningRecord(shop.listing)
    record.keep(Tuned(POOR, POOR, "score", []))
    path = record.run.file("tuning.json")
    path.write_text(path.read_text().replace('"trials": []', '"trials": 7'))
    with pytest.raises(RecsysError, match="damaged"):
        tuned_of(record.run)


@pytest.mark.parametrize("mode", [["--fm"], ["--label", "y"]])
@pytest.mark.parametrize(
    "option",
    [
        *("--recipe blend", "--window 1h", "--last-events 9", "--type-weights cart=2"),
        *("--neighbours 9", "--sample 0.5", "--chunk-size 9", "--hide-seen", "--learn-from-test"),
        *("--held-out 0.2", "--most-sessions 99", "--split-seed 0"),
    ],
)
def test_the_fm_refuses_a_recipes_options(cli, table, tmp_path, mode, option):
    printed = cli("tune", table, *mode, *option.split(), "-o", tmp_path / "b.toml", code=2)
    assert f"{option.split()[0]} is for recipes" in printed.err


def test_a_recipe_refuses_the_fms_options(cli, tmp_path):
    printed = cli("tune", "dataset:demo", "--positive", "cart", "-o", tmp_path / "b.toml", code=2)
    assert "--positive is for the FM" in printed.err


def test_the_seed_decides_the_fms_split_and_training(cli, table, tmp_path):
    def before(seed):
        options = "--label", "y", "--positive", "a", "--most-trials", "2", "--seed", seed, "--json"
        return json.loads(cli("tune", table, *options, "-o", tmp_path / "b.toml").out)["before"]

    assert before(1) == before(1) != before(2)
    written = recsys.FmSettings.from_file(tmp_path / "b.toml")
    assert written.task.seed == written.training.seed == 2


@pytest.mark.parametrize(
    ("command", "option"), [("evaluate", "--users"), ("tune", "--users"), ("tune", "--products")]
)
def test_a_recipes_score_refuses_side_tables_that_cannot_act(cli, table, tmp_path, command, option):
    output = ["-o", tmp_path / "b.toml"] if command == "tune" else []
    printed = cli(command, table, option, table, *output, code=2)
    assert f"{option} would do nothing" in printed.err


@pytest.mark.parametrize(
    "option",
    [
        *("--recipe classic", "--window 30s", "--last-events 2", "--type-weights cart=40"),
        *("--neighbours 2", "--sample 0.3", "--hide-seen", "--learn-from-test"),
        *("--held-out 0.3", "--most-sessions 50", "--split-seed 1"),
    ],
)
def test_an_option_changes_the_score_and_tune_starts_from_that_score(cli, shop, tmp_path, option):
    def printed(command, *options):
        return json.loads(cli(command, f"dataset:{shop.id}", *options, "--json").out)

    score = printed("evaluate", *option.split())["score"]
    tuned = printed("tune", *option.split(), "--most-trials", 2, "-o", tmp_path / "b.toml")
    assert tuned["before"] == score != printed("evaluate")["score"]


def test_evaluate_takes_a_seed_only_where_it_draws_something(cli, shop):
    command = "evaluate", f"dataset:{shop.id}", "--json", "--seed"
    assert "--seed would do nothing" in cli(*command, 1, code=2).err
    assert len({cli(*command, seed, "--sample", 0.5).out for seed in (1, 1, 2)}) == 2


def test_a_trial_that_counts_no_pair_does_not_end_the_search():
    hour, tries = 3600, recsys.Tuning(budget="unlimited", most_trials=12)
    rows = [(s, s % 9 + at, 1.7e9 + (s + 3 * at) * hour, 0) for s in range(300) for at in range(4)]
    assert len(recsys.tune_recipe(log_of(rows), recsys.load_recipe(), tries).trials) == 12


def test_settings_tuned_from_a_stopped_model_train_to_their_end(shop):
    stopped = recsys.FmSettings().replace_at("training.stopped_after", 1)
    tuned = recsys.tune_fm(shop.log, stopped, FEW)
    assert tuned.start.training.stopped_after is tuned.candidate.training.stopped_after is None
