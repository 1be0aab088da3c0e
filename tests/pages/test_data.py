import pytest

from recsys.ingest.settings import Reading
from recsys.ui.data import importing
from recsys.workspace.datasets import list_datasets, open_dataset
from recsys.workspace.drafts import data_files
from tests.pages.widgets import labelled, press

LOG = "session,aid,ts,type\n1,a,1659304800,clicks\n1,b,1659304801,carts\n2,a,1659304802,clicks\n"


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """The data folder. Imports are waited for, so that one run shows their outcome."""
    monkeypatch.setattr(importing, "PATIENCE", 60)
    monkeypatch.setenv("RECSYS_DATA", str(tmp_path / "data"))
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def upload(app, files):
    contents = {name: c if isinstance(c, bytes) else c.encode() for name, c in files.items()}
    app.file_uploader[0].set_value([(n, c, "text/csv") for n, c in contents.items()]).run()
    assert not app.exception
    return app


def loaded(app):
    return open_dataset(labelled(app.sidebar.selectbox, "Dataset").value)


def said(elements):
    return " ".join(each.value for each in elements).replace("\\", "").replace("\u2060", "")


def test_uploads_find_their_parts_and_give_a_receipt(open_page):
    files = {
        "test.csv": "session,aid,ts\n9,a,1659304900\n",
        "monday.csv": LOG,
        "things.csv": "aid,name\na,Tent\n",
        "tuesday.csv": LOG.replace("\n1,", "\n3,") + "broken\n",
    }
    app = upload(open_page("data", data="Import"), files)
    assert labelled(app.selectbox, "Item").value == "aid"
    press(app, "Import")
    dataset = loaded(app)
    assert dataset.name == "monday.csv and 1 more"
    assert dataset.log.item_names.to_pylist() == ["Tent", None]
    assert dataset.test.session_ids.to_pylist() == ["9"]
    assert "Loaded: 5 events, 1 rows ignored, 1 rejected" in said(app.sidebar.info)
    app = open_page("data", data="Receipt", dataset=dataset.id)
    assert [metric.value for metric in app.main.metric[:6]] == ["7", "5", "1", "1", "3", "2"]
    assert "already given by another file" in app.main.table[0].value["Because of"].tolist()
    assert app.main.table[1].value["Line"].tolist() == [5]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("\n", "is empty"), ("session,aid,ts\n1,a,soon\n", "unreadable time, as on line 2: 'soon'")],
)
def test_a_failed_import_leaves_the_loaded_dataset(content, cause, open_page):
    app = upload(open_page("data", data="Import"), {"good.csv": LOG})
    press(app, "Import")
    app = upload(open_page("data", data="Import", dataset=loaded(app).id), {"bad.csv": content})
    if not labelled(app.button, "Import").disabled:
        press(app, "Import")
    assert cause in said(app.main.error)
    assert "--" not in said(app.main.error)
    assert loaded(app).name == "good.csv"
    assert len(list_datasets()) == 2


def test_another_encoding_is_offered_with_a_preview(open_page):
    app = upload(open_page("data", data="Import"), {"a.csv": "세션,상품\n1,텐트\n".encode("cp949")})
    assert "not UTF-8" in said(app.main.error)
    labelled(app.selectbox, "Encoding").select("cp949").run()
    assert app.main.table[0].value.values.tolist() == [["세션", "1"], ["상품", "텐트"]]
    press(app, "Import")
    assert loaded(app).log.item_ids.to_pylist() == ["텐트"]


def test_a_file_without_a_header_is_mapped_by_hand(open_page):
    app = upload(open_page("data", data="Import"), {"a.dat": "1,a\n1,b\n"})
    assert "no header" in said(app.main.info)
    assert labelled(app.button, "Import").disabled
    labelled(app.selectbox, "Session").select("column 1").run()
    labelled(app.selectbox, "Item").select("column 2").run()
    press(app, "Import")
    assert len(loaded(app).log) == 2


def test_event_names_are_asked_about_also_beyond_the_preview(open_page):
    late = LOG + "3,a,1659304802,clicks\n" * 20_000 + "2,b,1659304803,undo\n"
    files = {"a.csv": LOG + "2,b,1659304803,peek\n", "b.csv": late}
    app = upload(open_page("data", data="Import"), files)
    assert labelled(app.button, "Import").disabled
    labelled(app.selectbox, "peek").select("like").run()
    press(app, "Import")
    assert labelled(app.selectbox, "undo").value is None
    press(app, "Ignore the 1 unanswered")
    press(app, "Import")
    assert dict(loaded(app).reading.events) == {"peek": "like", "undo": "ignored"}


def test_day_and_month_are_asked_about(open_page):
    app = upload(open_page("data", data="Import"), {"a.csv": "session,aid,date\n1,a,01/02/2024\n"})
    press(app, "Import")
    press(app, "Month/day/year: 02 January 2024")
    assert loaded(app).receipt().summary["first"] == "2024-01-02T00:00:00Z"


def test_a_filter_counts_what_it_drops(open_page):
    app = upload(open_page("data", data="Import"), {"a.csv": LOG})
    labelled(app.selectbox, "Filter by").select("aid").run()
    labelled(app.multiselect, "Values").select("b").run()
    press(app, "Drop these")
    press(app, "Import")
    assert loaded(app).receipt().summary["ignored_by_reason"] == {"the filter on aid": 1}


def test_a_saved_mapping_is_used_and_a_refresh_keeps_the_draft(open_page):
    mapping = Reading(columns={"session": "who", "item": "what"}).to_toml()
    app = upload(
        open_page("data", data="Import"), {"a.csv": "who,what\n1,a\n", "mapping.toml": mapping}
    )
    app = open_page("data", **app.session_state["link"])
    press(app, "Import")
    assert loaded(app).log.item_ids.to_pylist() == ["a"]


def test_a_files_name_cannot_choose_where_it_is_saved(open_page, tmp_path):
    press(upload(open_page("data", data="Import"), {"../../../../out.csv": LOG}), "Import")
    [saved] = tmp_path.rglob("*out.csv")
    assert saved.parent.name == "files"


def test_only_the_data_folders_own_files_are_offered(open_page, data, tmp_path):
    (data / "inner").mkdir()
    (data / "inner" / "big.csv").write_text(LOG)
    (tmp_path / "private.csv").write_text(LOG)
    (data / "link.csv").symlink_to(tmp_path / "private.csv")
    (data / "up").symlink_to(tmp_path)
    assert list(data_files()) == ["data/inner/big.csv"]
    app = open_page("data", data="Import")
    labelled(app.multiselect, "Event log").select("data/inner/big.csv").run()
    press(app, "Import")
    assert loaded(app).name == "big.csv"


def test_deleting_the_loaded_dataset_returns_to_the_demo(open_page):
    app = upload(open_page("data", data="Import"), {"a.csv": LOG})
    press(app, "Import")
    doomed = loaded(app).id
    app = open_page("data", dataset=doomed, data="Import")
    app.button(key=f"delete {doomed}").click().run()
    assert [listing.id for listing in list_datasets()] == [loaded(app).id] == ["demo"]


@pytest.mark.parametrize("order", [1, -1])
def test_train_and_test_are_told_apart_in_either_order(order, open_page):
    files = {
        "test.csv": "session,aid,ts\n9,a,1659304900\n",
        "sample_submission.csv": "session_type,labels\n9_clicks,a b\n",
        "train.csv": LOG,
    }
    app = open_page("data", data="Import")
    for name in list(files)[::order]:
        upload(app, {name: files[name]})
    dataset = loaded(press(app, "Import"))
    assert (len(dataset.log), dataset.test.session_ids.to_pylist()) == (3, ["9"])


@pytest.mark.parametrize("bad", ["%PDF-1.4", "x,y\nm,n\n", "session,aid,ts\n1,a,soon\n"])
def test_a_good_upload_replaces_a_refused_one(bad, open_page):
    app = upload(upload(open_page("data", data="Import"), {"bad.csv": bad}), {"good.csv": LOG})
    assert "bad.csv" in said(app.main.info)
    assert loaded(press(app, "Import")).name == "good.csv"


def test_a_bad_mapping_spares_the_rest_of_its_upload(open_page):
    app = upload(open_page("data", data="Import"), {"mapping.toml": "columns = 3", "good.csv": LOG})
    assert "mapping.toml was not used" in said(app.main.error)
    assert loaded(press(app, "Import")).name == "good.csv"


def test_lines_of_baskets_are_asked_about(open_page):
    app = upload(
        open_page("data", data="Import"),
        {"a.csv": "bread,milk,eggs\ntea,milk\nmilk\nbread,jam,tea\n"},
    )
    assert loaded(press(app, "Each line is a basket")).log.lengths.tolist() == [3, 2, 1, 3]


def test_a_file_uploaded_again_is_listed_once(open_page):
    app = upload(upload(open_page("data", data="Import"), {"a.csv": LOG}), {"a.csv": LOG})
    assert labelled(app.multiselect, "Event log").value == ["a.csv"]
    upload(app, {"a.csv": LOG.replace("a,", "c,")})
    assert labelled(app.multiselect, "Event log").value == ["a.csv", "(2) a.csv"]


def test_an_export_is_added_to_a_dataset_once(open_page):
    def add(dataset):
        app = open_page("data", data="Import", dataset=dataset.id)
        app.button(f"add to {dataset.id}").click().run()
        assert "Adding to **monday.csv**" in said(app.info)
        return press(upload(app, {"tuesday.csv": LOG + "3,c,1659400000,clicks\n"}), "Add")

    app = add(
        loaded(press(upload(open_page("data", data="Import"), {"monday.csv": LOG}), "Import"))
    )
    receipt = open_page("data", data="Receipt", dataset=loaded(app).id)
    assert "added 1 events, and repeated 3" in said(receipt.markdown)
    assert labelled(app.sidebar.selectbox, "Dataset").options[1:] == [
        "monday.csv", "monday.csv (earlier)",
    ]  # fmt: skip
    longer = loaded(app)
    assert len(longer.log) == 4
    app = add(longer)
    assert loaded(app).id == longer.id
    assert "holds all of that export already" in said(app.sidebar.info)


def test_a_log_without_types_can_be_read_as_orders(open_page):
    app = upload(
        open_page("data", data="Import"),
        {"sales.csv": "t_dat,customer_id,article_id\n2024-05-01,u,a\n"},
    )
    labelled(app.toggle, "Every row is an order").set_value(True).run()
    assert loaded(press(app, "Import")).receipt().summary["types"] == {"order": 1}
