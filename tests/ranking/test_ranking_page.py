"""The page, in a real browser."""

import shutil

import pytest
from ranking_samples import runs, task

from agentzoo.ranking import Leaderboard

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no chromium on PATH")
playwright = pytest.importorskip("playwright.sync_api")

MARKUP = "<img src=x onerror=alert(1)>'\""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    other = task("B-v0", actions="continuous")
    stored = runs("zeta", [0.9, 1.0, 1.1]) + runs("zeta", [0.5, 0.6, 0.7], other)
    stored += runs("alpha", ["unsupported"] * 3) + runs("alpha", [1.0, 1.1, 1.2], other)
    stored += runs(MARKUP, [0.1, 0.2, "failed"], settings={"note": MARKUP}, error=MARKUP)
    stored += runs("zeta", [1.0] * 3, task(budget=9000), track="large")
    path = Leaderboard(stored).write(tmp_path_factory.mktemp("site"))[0]
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        page, faults = browser.new_context(offline=True).new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog) or dialog.dismiss())
        page.on("request", lambda r: r.url == path.as_uri() or faults.append(r.url))
        page.goto(path.as_uri())
        yield page
        browser.close()
    assert not faults


def column(table, number):
    return table.locator(f"tbody td:nth-child({number})").all_inner_texts()


def test_tables_sort_by_text_and_by_number(page):
    ranking, returns = page.locator(".ranking").first, page.locator(".returns").first
    assert column(ranking, 2) == ["zeta", "alpha", MARKUP]
    ranking.get_by_role("button", name="Entrant").click()
    assert column(ranking, 2) == [MARKUP, "alpha", "zeta"]
    for order in (["zeta", MARKUP, "alpha"], [MARKUP, "zeta", "alpha"]):
        returns.get_by_role("button", name="A-v0").click()
        assert column(returns, 1) == order


def test_a_cell_shows_its_command_and_settings(page):
    page.get_by_role("button", name="70.0 ± 10.0").click()
    command = "agentzoo bench s.yaml --algos zeta --envs B-v0 --seeds 3 --out rerun"
    assert page.inner_text("#command") == command
    page.keyboard.press("Escape")
    page.get_by_role("button", name="1 failed").click()
    assert "<img" in page.inner_text("#settings")
    assert page.locator("img").count() == 0
    page.keyboard.press("Escape")


def test_curves_have_bands_and_can_be_hidden(page):
    band = page.locator('#track-1 g[data-place="0"] polygon').first
    assert band.bounding_box()["height"] > 20
    page.locator("#track-1").get_by_label("zeta").uncheck()
    assert not band.is_visible()


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_one_track_shows_at_a_time(page):
    page.get_by_role("link", name="s, large").click()
    playwright.expect(page.locator("h2:visible")).to_have_text(
        "s, large: 9,000 steps, by final score"
    )
    page.go_back()
