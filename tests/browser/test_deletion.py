"""Delete for good, after a whole job in Chromium."""

from playwright.sync_api import expect

from tests.driving import ROOT, download, go_to, open_view, serving, settle, upload


def test_nothing_of_a_deleted_dataset_stays_on_disk(page, tmp_path):
    def files_of_the_dataset():
        """All but the server's log and the demo's runs."""
        runs = [run for run in tmp_path.glob("runs/*/run.json") if '"demo"' not in run.read_text()]
        stored = [*tmp_path.glob("datasets/**"), *tmp_path.glob("scratch/**"), *runs]
        return {path.name for path in stored if path.is_file()}

    log = ROOT / "data" / "synthetic_otto_train.csv"
    with serving(tmp_path) as server:
        upload(page, server, log)
        go_to(page, "Take it away")
        assert download(page, page.get_by_role("button", name="Download report"))
        open_view(page, "Lists", "Kaggle submission")
        assert download(page, page.get_by_role("button", name="Download submission"))
        assert {log.name, "submission.csv", "item.npy", "run.json"} <= files_of_the_dataset()

        go_to(page, "My data")
        open_view(page, "Import")
        page.get_by_role("button", name="Delete").last.click()
        page.get_by_role("button", name="Delete for good", disabled=False).click()
        expect(page.get_by_test_id("stMain").get_by_text(log.name)).to_have_count(0)
        settle(page)
        assert not files_of_the_dataset()
        page.goto("about:blank")
    assert "Traceback" not in (tmp_path / "server.log").read_text()
