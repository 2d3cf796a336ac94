"""Takes the README's pictures of the demo anew. Needs the extra `dev`, and Chromium."""

import shutil
import sys
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
PICTURES = {
    "dataset.png": ("/dataset?iri=customers.parquet", "light", 860),
    "search.png": ("/search?q=customer", "dark", 560),
}


def main() -> None:
    sys.path.insert(0, str(ROOT))
    from tests.demo import served_demo

    with (
        tempfile.TemporaryDirectory(prefix="kg-demo-") as home,
        served_demo(Path(home)) as (url, *_),
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, (address, colours, height) in PICTURES.items():
            page = browser.new_page(viewport={"width": 1280, "height": height}, color_scheme=colours)
            if not page.goto(url + address).ok:
                sys.exit(f"the demo has no page {address}")
            # A palette makes the file a third of the size.
            Image.open(BytesIO(page.screenshot())).quantize(dither=Image.Dither.NONE).save(
                ROOT / "docs" / name, optimize=True
            )


if __name__ == "__main__":
    main()
