"""Takes a picture of a page that `shardfit plan --html` wrote."""

import argparse
from pathlib import Path

from page_browser import open_page

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("page")
parser.add_argument("png", type=Path)
parser.add_argument("--width", type=int, default=1200)
parser.add_argument("--scale", type=float, default=1, help="pixels of the picture for one of the page")
parser.add_argument("--dark", action="store_true")
parser.add_argument("--through", default="main", metavar="SELECTOR", help="the last element shown, such as #timeline")
options = parser.parse_args()

with open_page(options.page, options.width, scale=options.scale, dark=options.dark) as page:
    (bottom,) = page.each(options.through, "node.getBoundingClientRect().bottom")
    options.png.parent.mkdir(parents=True, exist_ok=True)
    options.png.write_bytes(page.screenshot(round(bottom) + 12))
