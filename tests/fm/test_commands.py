import numpy as np
import pandas as pd
import pytest

from recsys.data.types import EVENT_TYPES
from recsys.fm.loading import load_fm

TUTORIAL_EVENTS = {"click": "click_item", "like": "like_item", "cart": "add_to_cart"}
TUTORIAL_EVENTS["order"] = "purchase_success"


def test_a_labelled_table_is_trained_on_and_scored_in_order(run, interaction):
    interaction[:5000].to_csv("train.csv", sep=";", index=False)
    later = interaction[5000:].reset_index(drop=True).astype({"noise": "Int64"})
    later.loc[0, "noise"], later.loc[1:2, "noise"] = 999, None
    later.drop(columns="y").to_csv("later.csv", index=False)

    assert run("train train.csv --label y -o m --json")["auc"] > 0.99
    counted = run("predict m later.csv -o out.csv --json")

    assert counted == {"rows": 1000, "unseen": {"noise": 1}, "missing": {"noise": 2}}
    scored = pd.read_csv("out.csv")
    assert scored["a"].equals(later["a"])
    assert ((scored["probability"] > 0.5) == (later["y"] > 0)).mean() > 0.99
    run("factors m -o factors.parquet")
    assert pd.read_parquet("factors.parquet").shape == (96, 4 + load_fm("m").parameters.n_factors)


def test_training_prints_its_findings_first_and_its_file_last(run, interaction):
    interaction[:2000].to_csv("t.csv", index=False)
    lines = run("train t.csv --label y --epochs 3 --no-early-stopping -o m.npz").splitlines()
    report = load_fm("m.npz").report
    assert report.headline in lines[0]
    assert lines[1 : lines.index("")] == report.findings != []
    assert "epoch kept 3" in [" ".join(line.split()) for line in lines]
    assert lines[-1] == "Saved the model to m.npz."


def test_the_tutorials_three_files_score_as_their_log_does(run, shop):
    columns = {name: shop.column(name).to_pylist() for name in shop.column_names}
    rows = pd.DataFrame(columns).rename(columns={"user": "user_no"})
    rows["session_id"] = np.repeat(shop.session_ids, shop.lengths)
    rows["item_no"], rows["event_timestamp"] = (
        np.asarray(shop.item_ids)[shop.item],
        shop.time // 1000,
    )
    rows["event_name"] = [TUTORIAL_EVENTS[EVENT_TYPES[code]] for code in shop.type]
    products, users = (
        ["item_no", "category1_name", "category2_name", "price"],
        ["user_no", "age", "gender"],
    )
    rows[products].drop_duplicates().to_csv("products.csv", index=False)
    rows[users].drop_duplicates().to_csv("users.csv", index=False)
    shuffled = rows.drop(columns=products[1:] + users[1:]).sample(frac=1, random_state=0)
    shuffled.to_csv("events.csv", index=False)
    files = "events.csv --products products.csv --users users.csv"

    summary = run(f"train {files} --settings tutorial --time-zone Asia/Seoul -o m --json")
    run(f"predict m {files} -o out.csv")

    assert 0.55 < summary["auc"] < 0.9
    assert {"age band", "category1_name", "hour"} < {field["name"] for field in summary["fields"]}
    expected = load_fm("m").predict(shop).probability[shuffled.index]
    np.testing.assert_allclose(pd.read_csv("out.csv")["probability"], expected)


def test_flags_overrule_a_settings_file_and_training_continues(run, interaction, tmp_path):
    interaction.to_csv("t.csv", index=False)
    text = '[task]\nlabel = "y"\n[training]\nepochs = 9\nfactors = 3\n'
    (tmp_path / "s.toml").write_text(text)
    run("train t.csv --settings s.toml --epochs 2 --no-early-stopping --drop noise=0 -o first")
    summary = run("train t.csv --continue first --epochs 3 -o second --json")
    assert summary["epoch"] == 5
    assert sum(summary["rows"].values()) == (interaction["noise"] != 0).sum()
    assert load_fm("second").parameters.n_factors == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train t.csv --label z -o m", "no column 'z'"),
        ("train t.csv --label a -o m", "is not 0/1"),
        ("train t.csv -o m", "--label"),
        ("train t.csv --label y --factors -1 -o m", "factors"),
        ("train t.csv --label y --since 2024-01-01 -o m", "event logs only"),
        ("train t.csv --label y --optimiser sgd --learning-rate 2 -o m", "diverged"),
        ("train t.csv --label y -o nowhere/m", "does not exist"),
        ("predict t.csv t.csv -o m.csv", "not a saved factorization machine"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(run, interaction, tmp_path, arguments, message):
    interaction.to_csv("t.csv", index=False)
    assert message in run(arguments)
    assert not list(tmp_path.glob("m*"))


def test_the_tables_of_a_saved_model_name_its_items(run, events):
    events.assign(product_name="Mug " + events["sku"].astype(str)).to_csv("log.csv", index=False)
    run("train log.csv --feature item --feature 'earlier items' --feature device --epochs 2 -o m")
    run("factors m -o factors.csv")
    weights = pd.DataFrame(run("weights m --json")["weights"])
    for table in (weights, pd.read_csv("factors.csv")):
        is_item = table["value"].str.isdigit()
        assert is_item.sum() == 40
        assert table["name"][is_item].tolist() == ("Mug " + table["value"][is_item]).tolist()
        assert table["name"][~is_item].isna().all()
    parts = {part["part"]: part["value"] for part in run("explain m log.csv --json")["parts"]}
    assert parts["item"] == "Mug {0} · {0}".format(events["sku"][0])
