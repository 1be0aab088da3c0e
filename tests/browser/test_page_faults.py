"""What only a real browser gets wrong: double clicks, typing, and edits not yet entered."""

import json
import tomllib
from urllib.parse import parse_qs, urlsplit

import pandas as pd
from playwright.sync_api import expect

import recsys
from recsys.workspace.datasets import add_dataset, open_dataset
from recsys.workspace.runs import list_runs, record_run, update_run
from tests.driving import choose, download, serving, settle
from tests.logs import frame_of


def test_a_double_click_deletes_one_run(page, server, monkeypatch):
    monkeypatch.setenv("RECSYS_HOME", str(server.home))
    demo, recipe = open_dataset("demo").listing, recsys.load_recipe()
    for name, score in (("doomed", 0.1), ("precious", 0.2)):
        update_run(record_run("recipe", name, demo, recipe, {"score": score}), is_saved=True)
    page.goto(f"{server.url}/experiments?experiments=Runs")
    settle(page)
    choose(page, "Run", "doomed")
    page.get_by_role("button", name="Delete").click()
    confirmation = page.get_by_role("button", name="Delete for good")
    confirmation.hover()
    settle(page)
    page.mouse.down()
    page.mouse.up()
    # The worst second click comes when the next run has taken the first one's place.
    expect(page.get_by_role("textbox", name="Name")).to_have_value("precious")
    page.mouse.down()
    page.mouse.up()
    settle(page)
    expect(confirmation).to_have_count(0)
    assert {run.name for run in list_runs()} & {"doomed", "precious"} == {"precious"}


def test_a_download_holds_a_name_that_was_not_yet_entered(page, server):
    downloads = []
    page.on("download", lambda each: downloads.append(each.suggested_filename))
    page.goto(f"{server.url}/recommendations?recommendations=Edit+the+recipe&matrix=next")
    for name in ("één", "two"):
        settle(page)
        page.get_by_role("textbox", name="Name").fill(name)
        saved = download(page, page.get_by_role("button", name="Download recipe.toml"))
        assert tomllib.loads(saved.decode())["matrices"][1]["name"] == name
        expect(page.get_by_role("combobox", name="Matrix")).to_have_value(name)
    choose(page, "Rule", "votes")
    assert downloads == ["recipe.toml"] * 2


def test_a_typed_id_is_that_item_and_not_one_that_holds_it(page, server, monkeypatch):
    monkeypatch.setenv("RECSYS_HOME", str(server.home))
    common = [*map(str, range(1000, 1060)), "1376", "3760", "3761"]
    rows = [(str(s), item) for s in range(376000, 376003) for item in common]
    rows += [("376", item) for item in ("376", "1376", "3760", "3761")]
    frame = pd.DataFrame(rows, columns=["session", "aid"])
    dataset = add_dataset("ids", recsys.Reading(), recsys.import_log(frame))

    def enter(label, name):
        settle(page)
        box = page.get_by_role("combobox", name=label, exact=True)
        box.click()
        box.fill("376")
        box.press("Enter")
        page.wait_for_url(lambda url: "376" in parse_qs(urlsplit(url).query).get(name, [""])[0])
        return parse_qs(urlsplit(page.url).query)[name][0]

    page.goto(f'{server.url}/export?export=Report&dataset={dataset}&report=["1000"]')
    page.get_by_role("button", name="Sample products").click()
    assert json.loads(enter("Add an item", "report")) == ["1000", "376"]
    page.goto(f"{server.url}/neighbours?dataset={dataset}&item=1000")
    assert enter("Item", "item") == "376"


def small_shop(home, monkeypatch):
    monkeypatch.setenv("RECSYS_HOME", str(home))
    imported = recsys.import_log(frame_of(recsys.demo_shop(4000)))
    return add_dataset("export.csv", recsys.Reading(), imported)


def test_an_edit_outlasts_another_recipe_and_a_rerankers_training(page, server, monkeypatch):
    dataset = small_shop(server.home, monkeypatch)
    page.goto(f"{server.url}/recommendations?recommendations=Edit+the+recipe&dataset={dataset}")
    name = page.get_by_role("textbox", name="Name")
    settle(page)
    name.fill("mine")
    name.press("Enter")
    expect(page.get_by_role("combobox", name="Matrix")).to_have_value("mine")
    for recipe, matrix in (("classic", "classic"), ("blend", "mine")):
        choose(page, "Recipe", recipe)
        expect(name).to_have_value(matrix)
    page.get_by_text("What it learned", exact=True).click()
    page.get_by_role("button", name="Rerank with a network").click()
    page.get_by_text("The ceiling is").or_(page.get_by_test_id("stException")).wait_for()
    settle(page)
    page.get_by_text("Edit the recipe", exact=True).click()
    expect(page.get_by_role("combobox", name="Rule", exact=True)).to_have_value("network")
    expect(name).to_have_value("mine")


def test_a_stopped_tuning_is_still_there_after_a_restart(page, tmp_path, monkeypatch):
    address = f"experiments?experiments=Tune&dataset={small_shop(tmp_path, monkeypatch)}"
    main = page.get_by_test_id("stMain")
    with serving(tmp_path) as server:
        page.goto(f'{server.url}/{address}&tuning={{"budget":"1h","most_trials":100000}}')
        main.get_by_test_id("stBaseButton-primary").filter(visible=True).click()
        main.get_by_text("Best so far", exact=True).wait_for()
        main.get_by_role("button", name="Stop").click()
        main.get_by_role("button", name="Apply best").wait_for()
        settle(page)
        verdict = main.get_by_test_id("stAlert").inner_text()
        page.goto("about:blank")
    with serving(tmp_path) as server:
        page.goto(f"{server.url}/{address}")
        expect(main.get_by_test_id("stAlert")).to_have_text(verdict)
        page.goto("about:blank")


def test_a_dataset_is_renamed(page, server, monkeypatch):
    dataset = small_shop(server.home, monkeypatch)
    page.goto(f"{server.url}/data?data=Import&dataset={dataset}")
    settle(page)
    page.locator(f".st-key-rename-{dataset}").get_by_role("button").click()
    name = page.get_by_role("textbox", name="Name")
    name.fill("March")
    name.press("Enter")
    expect(page.get_by_role("combobox", name="Dataset")).to_have_value("March")
