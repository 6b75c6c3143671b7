"""The HTML page, in Chromium."""

import json

import pytest
from support.profiles import FIXTURES, chrome_trace

from bench import browser

pytestmark = pytest.mark.full
ROW_HEIGHT, AXIS_HEIGHT = 18, 22


@pytest.fixture
def open_page(lab):
    with browser.new_page() as page:
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.on("request", lambda request: requests.append(request.url))

        def open_one(log):
            assert lab.command(f"profile --html page.html --from '{log}'").status == 0
            page.goto((lab.folder / "page.html").as_uri())
            return page

        yield open_one
        assert not errors and requests == [(lab.folder / "page.html").as_uri()]


def click_box(page, depth, place, **options):
    """On the first track, at a fraction of the width. Gives the details pane's text."""
    width = page.locator("canvas").bounding_box()["width"]
    y = AXIS_HEIGHT + (depth + 1.5) * ROW_HEIGHT
    page.locator("canvas").click(position={"x": width * place, "y": y}, **options)
    return page.inner_text("#details")


def test_timeline_flame_graph_and_zoom(lab, open_page):
    events = [("Source", "a.h", 0, 200), ("Source", "b.h", 250, 50), ("Source", "c.h", 200, 300)]
    page = open_page(lab.write("t.json", chrome_trace([*events, ("Source", "a.h", 500, 500)])))
    assert click_box(page, 0, 0.4) == "header: 300 µs, self 250 µs\nc.h"
    assert click_box(page, 1, 0.27).endswith("b.h")
    click_box(page, 0, 0.4, click_count=2)
    assert click_box(page, 0, 0.95).endswith("c.h")
    page.keyboard.press("0")
    assert click_box(page, 0, 0.95) == "header: 500 µs, self 500 µs\na.h"
    page.get_by_role("tab", name="flame graph").click()
    assert click_box(page, 0, 0.4) == "header: 700 µs, self 700 µs\na.h"


def test_tables_search_and_sort(open_page):
    page = open_page(FIXTURES / "profile-v1.json.gz")
    page.get_by_role("tab", name="stages").click()
    page.get_by_role("button", name="name").click()
    names = page.locator("td:nth-child(4)").all_inner_texts()
    assert len(names) > 2 and names == sorted(names)
    page.fill("#search", "PTXas")
    assert page.locator("td:nth-child(4)").all_inner_texts() == ["ptxas"]
    page.fill("#search", "no such name")
    assert page.inner_text("#more") == "Nothing matches"


def test_a_build_opens_on_its_fixes_and_fits_the_screen(lab, open_page):
    jobs = [(i * 10, 9000 + i * 10, 10**9, f"<i>{i}.o", f"{i:x}") for i in range(200)]
    lab.write("log", "# ninja log v5\n" + "".join("\t".join(map(str, job)) + "\n" for job in jobs))
    data = json.loads(lab.command("profile --json p.json --from log").files["p.json"])
    data["advice"] = [
        {"kind": "include", "text": "Delete:", "estimated_saving_seconds": seconds, "file": ""}
        | {"place": f"k.cu:{seconds}", "code": "#include <b>"}
        for seconds in (1, 2)
    ]
    page = open_page(lab.write("fixes.json", json.dumps(data)))
    assert page.locator(".finding h3").all_inner_texts() == ["k.cu:2", "k.cu:1"]
    assert page.locator(".finding code").first.inner_text() == "#include <b>"
    for tab in ("overview", "timeline"):
        page.get_by_role("tab", name=tab).click()
        box = page.locator(".lanes").bounding_box()
        assert page.locator(".lanes button").count() == 200
        assert box["y"] + box["height"] <= page.viewport_size["height"]
    page.locator(".lanes .critical").click()
    assert page.evaluate("state.chart.span") == 9e9
    assert page.evaluate("state.chart.scroll") > 0  # To the last lane.


def test_one_compile_opens_with_its_stages_in_lanes(open_page):
    page = open_page(FIXTURES / "profile-v1.json.gz")
    page.locator(".lanes button[title^='cicc:']").click()
    assert page.locator("[aria-selected=true]").text_content() == "timeline"
    assert page.evaluate("state.chart.span < state.chart.length")


def test_names_stay_text(lab, open_page):
    name = "<!--<script></script><img src=x onerror=console.log(1)>{{data}}{{script}}\u2028&amp;"
    page = open_page(lab.write("<b>.json", chrome_trace([("OptFunction", name, 0, 10)])))
    assert name in page.evaluate("data.subjects.flat()") and "<b>.json" in page.inner_text("h1")
    page.get_by_role("tab", name="functions").click()
    assert page.locator("td:nth-child(4)").text_content() == name
    assert page.locator("img, b").count() == 0


def test_a_million_spans_are_drawn_by_the_pixel(lab, open_page):
    page = open_page(lab.write("t.json", browser.trace_with_spans(1_000_000)))
    assert (
        page.evaluate("state.chart.lines.reduce((n, row) => n + (row.ends?.length ?? 0), 0)")
        == 1_000_000
    )
    looked_at = page.evaluate(
        """() => {
          let count = 0;
          const box = Row.prototype.box;
          Row.prototype.box = function (i) { ++count; return box.call(this, i); };
          drawChart();
          return count;
        }"""
    )
    assert 1000 < looked_at < 20_000
    assert click_box(page, 0, 0.5).startswith("template")
