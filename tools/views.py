"""Take a picture of every view at 1280×720, and lay them out on sheets: python -m tools.views"""

import argparse
import os
import tempfile
from itertools import batched
from pathlib import Path

from PIL import Image

import recsys
from recsys.workspace.datasets import add_dataset
from tests.driving import chromium, every_view, finish, new_page, scrolls_sideways, serving


def pictures(browser, server, options, address):
    page, only = new_page(browser), options.only.split(",") if options.only else ()
    for path, view in every_view(page, server, address, only):
        finish(page)
        for theme in options.themes.split(","):
            page.emulate_media(color_scheme=theme)
            page.wait_for_timeout(1200)  # Charts are drawn again.
            file = options.out / f"{theme} {path} {view}.png".replace(" .", ".")
            page.screenshot(path=file)
            print(file, "scrolls sideways" * bool(scrolls_sideways(page)), flush=True)
            yield file


def lay_out(files, folder):
    for number, four in enumerate(batched(files, 4, strict=False), 1):
        sheet = Image.new("RGB", (2570, 1450), "magenta")
        for at, file in enumerate(four):
            sheet.paste(Image.open(file), (at % 2 * 1290, at // 2 * 730))
        sheet.save(folder / f"sheet {number}.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="an event log; by default the demo shop")
    parser.add_argument("--only", help="pages, such as data,fm")
    parser.add_argument("--themes", default="light,dark")
    parser.add_argument("--address", default="", help="such as recipe=classic")
    parser.add_argument("--out", type=Path, default=Path(tempfile.gettempdir()) / "recsys-views")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as home, chromium() as browser:
        os.environ["RECSYS_HOME"], address = home, options.address
        if data := options.data:
            dataset = add_dataset(data.name, recsys.Reading(), recsys.import_log(data))
            address += f"&dataset={dataset}"
        with serving(Path(home)) as server:
            lay_out(list(pictures(browser, server, options, address)), options.out)
