"""page_checks.py PAGE REPORT CHECK...: uses a page as a reader would, and compares it with the text report."""

import re
import sys
from pathlib import Path

from page_browser import CTRL, SHIFT, open_page

UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
SIZE = r"[\d.]+ (?:[KMG]i)?B"
# The name in page-names.test. The page spells out the bytes that are not UTF-8.
HOSTILE = (
    '</script><script>window.ran=1</script><!--<img src=x onerror="window.ran=1">\'&amp;\n'
    "@SCRIPT@ 重み שלום 🙂 \\xFF\\xED\\xA0\\x80\\xC3"
)


def reported_peak(report):
    return re.search(rf"peak +({SIZE})", report)[1]


def to_bytes(size):
    number, unit = size.split()
    return float(number) * UNITS[unit]


def exact_sizes(page, section):
    return page.each(f"{section} .amount", "Number(node.title.replace(/\\D/g, ''))")


def show_all_rows(page, section):
    while page.texts(f"{section} .more button"):
        page.click(page.point(f"{section} .more button"))


def moment(page):
    return float(page.each("#memory", "node.ariaValueNow")[0])


def picture(page, canvas):
    return page.each(canvas, "node.toDataURL()")[0]


def pixels_in_color(page, canvas, color):
    """Counts those that have the colour of a variable of the style sheet."""
    # The browser warns of repeated reads from one canvas, so each is from a copy.
    count = f"""{{
        const copy = node.cloneNode().getContext("2d");
        copy.drawImage(node, 0, 0);
        copy.fillStyle = getComputedStyle(node).getPropertyValue("--{color}");
        copy.fillRect(0, 0, 1, 1);
        const [wanted, ...pixels] = new Uint32Array(copy.getImageData(0, 0, node.width, node.height).data.buffer);
        return pixels.filter((pixel) => pixel === wanted).length;
    }}"""
    return page.each(canvas, count)[0]


def summary(page, report):
    assert page.text("#verdict strong") == "✓ Fits."
    assert page.text(".figure:first-child .value").startswith(reported_peak(report))
    assert page.text("#setting") == re.search(r"\d+ devices .*", report)[0]
    assert page.text("#program").endswith(".mlir")
    assert pixels_in_color(page, "#memory", "argument") > 0
    assert pixels_in_color(page, "#memory", "computed") > 0
    assert pixels_in_color(page, "#streams", "compute") > 0
    assert "all_gather {data}" in page.texts("#transfers td")
    assert len(page.texts("#sweep tr[aria-current]")) == 1


def buffers(page, report):
    """The rows at the peak add up to its heading, which is within the peak of the report."""
    assert "the peak" in page.text("#buffers-title")
    show_all_rows(page, "#buffers")
    sizes = exact_sizes(page, "#buffers")
    assert sizes == sorted(sizes, reverse=True)
    held = to_bytes(re.search(SIZE, page.text("#buffers-title"))[0])
    assert abs(sum(sizes) - held) <= 0.005 * held
    assert 0 < held <= to_bytes(reported_peak(report))


def moments(page, report):
    peak, at_peak = moment(page), page.texts("#buffers tbody tr")
    page.click(page.point("#memory", 0.12))
    early = moment(page)
    assert early != peak
    assert page.texts("#buffers tbody tr") != at_peak
    assert "the peak" not in page.text("#buffers-title")

    page.drag(page.point("#memory", 0.12), page.point("#memory", 0.9))
    late = moment(page)
    assert late > early
    page.press("ArrowLeft")
    assert early < moment(page) < late
    page.press("Home")
    assert moment(page) == 0
    page.press("ArrowRight", SHIFT)
    assert 0 < moment(page) < late
    page.press("p")
    assert (moment(page), page.texts("#buffers tbody tr")) == (peak, at_peak)


def zoom(page, report):
    """The two charts move together, and the chosen moment stays."""

    def pictures():
        return [picture(page, "#memory"), picture(page, "#streams")]

    def both_differ(before, after):
        return all(a != b for a, b in zip(before, after, strict=True))

    chosen, whole = moment(page), pictures()
    page.wheel(page.point("#streams"), -100, CTRL)
    zoomed, stretch = pictures(), page.text("#range")
    assert both_differ(whole, zoomed)
    page.drag(page.point("#streams", 0.5), page.point("#streams", 0.6))
    assert both_differ(zoomed, pictures())
    assert page.text("#range") not in ("", stretch)
    page.click(page.point("#zoom-reset"))
    assert (page.text("#range"), moment(page)) == ("", chosen)


def tooltips(page, report):
    page.hover(page.point("#memory"))
    assert "Argument" in page.text("#tooltip")
    tips = []
    for tenth in range(2, 10):
        page.hover(page.point("#streams", tenth / 10, 0.02))
        tips += page.texts("#tooltip")
    assert any("Takes" in tip for tip in tips), tips
    page.hover(page.point("#collectives-title"))
    assert not page.texts("#tooltip")


def collectives(page, report):
    """The table has the lines and the runs of `--explain`, with the repeats joined."""
    explained = re.findall(rf"^  (\S+): \w+ {{.*}}, {SIZE}(?: in (\d+) runs)?$", report, re.MULTILINE)

    def column(number):
        return page.texts(f"#collectives td:nth-child({number})")

    def runs():
        return [int(count.replace(",", "")) for count in column(2)]

    show_all_rows(page, "#collectives")
    assert set(column(4)) == {location for location, _ in explained}
    assert sum(runs()) == sum(int(count or 1) for _, count in explained)
    assert len(runs()) < len(explained)
    assert any("because of" in cause for cause in column(5))

    for is_descending in (True, False):
        page.click(page.point("#collectives th:nth-child(2) button"))
        assert runs() == sorted(runs(), reverse=is_descending)

    gathers = [name for name in column(3) if "all_gather" in name]
    assert 0 < len(gathers) < len(column(3))
    page.type("#collectives input", "ALL_gather")
    assert column(3) == gathers


def screens(page, report):
    """The charts follow the colour scheme, and nothing is wider than a narrow window."""
    light = picture(page, "#memory")
    page.set_screen(1200, dark=True)
    assert picture(page, "#memory") != light
    page.set_screen(800)
    assert set(page.each("html, .scroller", "node.scrollWidth <= node.clientWidth")) == {True}


def over_budget(page, report):
    """The program holds 3072 bytes, and the budget is 3000."""
    assert page.text("#verdict").startswith("✕ Does not fit. The least budget is 3.00 KiB (3,072 bytes)")
    assert "72 B over the budget" in page.text("#verdict")
    assert page.each("main > section", "node.id")[0] == "remedies"
    assert any("donate" in row and "enough" in row for row in page.texts("#remedies tbody tr"))
    assert pixels_in_color(page, "#memory", "bad") > 0


def names(page, report):
    assert any(f"({HOSTILE})" in text for text in page.texts("#buffers bdi")), page.texts("#buffers bdi")
    page.hover(page.point("#streams", 0.5, 0.02))
    assert page.evaluate("window.ran") is None
    assert len(page.each("script, img", "0")) == 2


def idle(page, report):
    """A step with nothing to run still shows what it holds."""
    assert page.text(".figure:nth-child(2) .value").strip() == "0 s"
    assert any("argument 0" in row for row in page.texts("#buffers tbody tr"))
    assert page.text("#collectives .empty") == "The step has no collectives."
    assert not page.texts("#streams")
    page.click(page.point("#memory"))
    page.press("+")
    assert not re.search("NaN|undefined|Infinity|null", page.text("main"))


page_path, report_path, *chosen_checks = sys.argv[1:]
with open_page(page_path) as opened:
    for name in chosen_checks:
        opened.load(page_path)
        globals()[name](opened, Path(report_path).read_text(errors="replace"))
