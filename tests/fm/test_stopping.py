import signal
from contextlib import nullcontext

import numpy as np
import pytest

from recsys.core.errors import Cancelled
from recsys.fm.api import Stopped, train_fm
from recsys.fm.loading import load_fm
from recsys.fm.settings import FmSettings

LONG = {"epochs": 1000, "factors": 4, "early_stopping": False, "learning_rate": 0.05}
SETTINGS = FmSettings(task={"label": "y"}, training=LONG | {"factor_penalty": 0.01})


def stopped(table, settings, is_due):
    def progress(step):
        if is_due(step):
            raise Cancelled

    with pytest.raises(Stopped) as stop:
        train_fm(table, settings, progress)
    return stop.value.model


def at(epoch, trial=1):
    return lambda step: step.point and (step.point["epoch"], step.point["trial"]) == (epoch, trial)


def saved(model, path):
    model.save(path)
    return path.read_bytes()


def test_stop_keeps_the_model_of_that_epoch_and_it_can_go_on(interaction, tmp_path):
    stopped(interaction, SETTINGS, at(20)).save(tmp_path / "m")
    model = load_fm(tmp_path / "m")
    shorter = train_fm(
        interaction, SETTINGS.replace_each({"training.epochs": 20, "training.refit": False})
    )
    assert model.report.curve == shorter.report.curve
    assert np.array_equal(model.parameters.factors, shorter.parameters.factors)
    assert "stopped at epoch 20" in model.report.warnings[0]
    assert model.settings != SETTINGS

    longer = train_fm(interaction, model.settings.replace_at("training.epochs", 25), start=model)
    assert (longer.report.epoch, longer.report.stopped_at) == (45, None)
    assert longer.report.linear == shorter.report.linear
    again = train_fm(interaction, longer.settings)
    assert saved(again, tmp_path / "again") == saved(longer, tmp_path / "longer")


@pytest.mark.parametrize(
    "is_due",
    [
        at(2),
        at(2, trial=2),
        lambda step: "trial 3" in step.stage,
        lambda step: "baseline" in step.stage,
    ],
)
def test_a_stopped_models_settings_make_it_again(interaction, is_due, tmp_path):
    settings = FmSettings(task={"label": "y"}, training={"epochs": 4, "factors": 4})
    model = stopped(interaction, settings, is_due)
    again = train_fm(interaction, FmSettings.from_toml(model.settings.to_toml()))
    assert again.report.stopped_at
    assert saved(again, tmp_path / "again") == saved(model, tmp_path / "stopped")


def test_before_the_first_point_there_is_nothing_to_keep(interaction):
    def progress(step):
        if step.stage == "Training":
            raise Cancelled

    with pytest.raises(Cancelled) as stop:
        train_fm(interaction, SETTINGS, progress)
    assert not isinstance(stop.value, Stopped)


def test_ctrl_c_saves_the_model_so_far_and_replaces_no_file(
    cli, interaction, tmp_path, monkeypatch
):
    def press(step):
        if at(7)(step):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("recsys.cli.fm.progress_bar", lambda: nullcontext(press))
    interaction.to_csv("t.csv", index=False)
    (tmp_path / "s.toml").write_text(SETTINGS.to_toml())
    (tmp_path / "m.npz").write_text("finished")
    handler = signal.getsignal(signal.SIGINT)

    printed = cli("fm", "train", "t.csv", "--settings", "s.toml", "-o", "m.npz", code=130)

    assert "m-stopped.npz" in printed.err
    assert (tmp_path / "m.npz").read_text() == "finished"
    assert "stopped at epoch 8" in cli("fm", "predict", "m-stopped.npz", "t.csv", "-o", "p.csv").err
    cli("fm", "train", "t.csv", "--continue", "m-stopped.npz", "--epochs", 10, "-o", "m.npz")
    assert load_fm("m.npz").report.epoch == 18
    assert signal.getsignal(signal.SIGINT) is handler
