"""Take the README's picture of the running app: python -m tools.screenshot"""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.driving import ROOT, chromium, new_page, serving, settle

if __name__ == "__main__":
    with TemporaryDirectory() as home, serving(Path(home)) as server, chromium() as browser:
        page = new_page(browser)
        page.goto(server.url)
        page.get_by_text("strongest baseline").wait_for()
        settle(page)
        page.screenshot(path=ROOT / "docs" / "screenshot.png")
