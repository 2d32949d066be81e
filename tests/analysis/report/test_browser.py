import shutil

import pytest
from building import YOKED, lights

from epicycle.analysis import report

playwright = pytest.importorskip("playwright.sync_api")
NAMES = ["<script>document.title='ran'</script>", "$x_1$"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the path")
def test_the_report_loads_offline_and_answers_on_the_first_screen(simulate):
    groups = {name: {"model": "edge_tester", "roles": YOKED} for name in NAMES}
    page_file = report(simulate(lights(30, log="beliefs") | {"groups": groups, "title": "Mine"}))
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for width, height in [(1366, 768), (390, 844)]:
            page = browser.new_page(viewport={"width": width, "height": height})
            seen = []
            for event in ("console", "pageerror", "request"):
                page.on(event, lambda thing, seen=seen: seen.append(getattr(thing, "url", thing)))
            page.goto(page_file.as_uri())
            assert [url for url in seen if not str(url).startswith("data:")] == [page_file.as_uri()]
            assert page.title() == "Mine"
            assert all(name in page.inner_text("table") for name in NAMES)
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            figure = page.locator("img").first.bounding_box()
            assert figure["y"] + figure["height"] < height
            assert figure["width"] >= 600  # On a phone it scrolls, so that its text stays legible.
        browser.close()
