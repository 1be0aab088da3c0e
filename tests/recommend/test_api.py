"""The public API, as a user of other libraries would guess it."""

import inspect
import re

import numpy as np
import pandas as pd
import pytest

import recsys
from tests.logs import frame_of


@pytest.fixture(scope="module")
def log():
    return recsys.demo_shop(600)


@pytest.fixture(scope="module")
def model(log):
    return recsys.fit(log)


def public_functions():
    for name in recsys.__all__:
        found = getattr(recsys, name)
        methods = vars(found).items() if inspect.isclass(found) else ()
        yield from (each for name, each in methods if inspect.isfunction(each) and name[0] != "_")
        yield from [found] * inspect.isfunction(found)


@pytest.mark.parametrize("function", list(public_functions()), ids=lambda each: each.__qualname__)
def test_every_public_parameter_is_typed_and_documented(function):
    assert function.__doc__
    for name, parameter in inspect.signature(function).parameters.items():
        if name != "self":
            assert parameter.annotation is not parameter.empty
            assert re.search(rf"{name}: |`{name}\b", function.__doc__)


def test_dir_shows_the_api_alone():
    assert [name for name in dir(recsys) if name[0] != "_"] == sorted(recsys.__all__)
    assert {"EventLog", "Recipe", "Model", "Lists"} <= set(recsys.__all__)


def test_frames_and_paths_serve_as_logs(log, tmp_path):
    frame_of(log).to_csv(path := tmp_path / "log.csv", index=False)
    read = recsys.read_log(path)
    expected = recsys.fit(read, "otto", test=read).recommend(read).to_frame()
    for given in (pd.read_csv(path), path, str(path), [path]):
        model = recsys.fit(given, "otto", test=given)
        assert model.recommend(given).to_frame().equals(expected)
        assert recsys.submit(model, given).rows == 3 * log.n_sessions
        assert recsys.explain(model, given)[0].item == expected.item[0]
        assert recsys.neighbours(given, model).equals(recsys.neighbours(read, "otto"))


@pytest.mark.parametrize("wrong", [None, 7, {"a": 1}])
def test_what_is_no_log_or_recipe_is_refused(log, wrong):
    with pytest.raises(recsys.RecsysError, match="Give a path or a DataFrame"):
        recsys.fit(wrong)
    with pytest.raises(recsys.RecsysError, match="no recipe"):
        recsys.fit(log, wrong)


@pytest.mark.parametrize("k", [0, -1, 2.5, "20", 10**9, print])
def test_a_length_that_makes_no_sense_is_refused(model, log, k):
    for call in (lambda: model.recommend(log, k), lambda: model.recommend_one([1002], k=k)):
        with pytest.raises(recsys.RecsysError, match="Cannot use k"):
            call()


def test_ids_may_come_in_any_collection_or_spelling(model):
    first, second, *rest = model.recommend_one([1002], k=7)
    ids = [int(first), float(second)]
    for given in (ids, set(ids), np.array(ids), pd.Series(ids), iter(ids), [first, second, "?"]):
        assert model.recommend_one([1002], k=5, exclude=given) == rest
    assert model.recommend_one([1002], items=second) == [second]
    for none, message in (([], "names no items"), (["?"], "may be listed")):
        with pytest.raises(recsys.RecsysError, match=message):
            model.recommend_one([1002], items=none)


def test_an_id_is_no_path_although_a_file_has_its_name(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1002").write_text("session,aid\n1,1008\n")
    assert [each.item for each in recsys.explain(model, "1002")] == model.recommend_one("1002")


@pytest.mark.parametrize("ids", [pd.DataFrame({"item": [1008]}), {"1": [1008]}, "1008, 1010"])
def test_ids_in_a_shape_that_would_exclude_nothing_are_refused(model, ids):
    with pytest.raises(recsys.RecsysError, match="as a list"):
        model.recommend_one([1002], exclude=ids)


def test_a_table_of_settings_is_amended_and_not_replaced():
    blending = recsys.load_recipe("ease", blending={"history_decay": 2}).blending
    assert (blending.history_decay, blending.two_hop) == (2, 0)


def test_slips_in_other_arguments_give_our_own_errors(model):
    frame = pd.DataFrame({"a": [1], "b": [2]})
    assert len(recsys.read_log(frame, {"columns": {"session": "a", "item": "b"}})) == 1
    with pytest.raises(recsys.RecsysError, match="'5' is not one of: click"):
        model.recommend_one([1002], 5)
