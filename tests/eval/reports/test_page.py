"""report.html in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.eval.reports.test_reports import reported
from tests.eval.reports.test_summary import FAILED, HIT, MISS, SECOND, run_folder

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
MARKUP = "</script><b>bold</b> & <!-- {{ 1 }}"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    explained = {"items": HIT, "reasons": ["It is set in space."]}
    lists = {"popular": [MISS, HIT, MISS, SECOND], "agent": [explained, SECOND, FAILED, MISS]}
    asks = [{"request": "a horror film"}, {"request": "something funny"}, {}, {"request": MARKUP}]
    reported(folder := run_folder(tmp_path_factory.mktemp("page") / "run", lists, asks, caveats=[MARKUP], own_key=5))
    return (folder.path / "report.html").as_uri()


@pytest.fixture
def page(browser, address):
    """It fails the test if the page raises an error or asks for anything but itself."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url == address or faults.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert faults == []


def listed(page):
    return [text.split()[0] for text in page.locator("#list button").all_inner_texts()]


def test_cases_are_filtered_by_outcome_and_by_words(page):
    for outcome, cases in {"wins": ["c0"], "losses": ["c1"], "ties": ["c2", "c3"], "failures": ["c2"]}.items():
        page.select_option("#outcome", outcome)
        assert listed(page) == cases
    assert FAILED["error"] in page.inner_text("#case")
    page.select_option("#outcome", "all")
    page.fill("#search", "FUNNY alien")
    assert listed(page) == ["c1"]
    page.fill("#search", "western")
    assert page.inner_text("#case") == "No case matches."


def test_a_case_shows_what_was_asked_offered_and_answered(page):
    history, candidates = (part.locator("li").all_inner_texts() for part in page.locator("#case dd ol").all())
    assert (history, candidates) == (["Eraserhead"], ["Casablanca", "Alien target", "Dune", "Brazil"])
    assert page.locator(".answer li.target").all_inner_texts() == ["Alien target\nIt is set in space."]


def test_markup_in_a_request_or_a_caveat_is_shown_as_text(page):
    page.locator("#list button").last.click()
    assert MARKUP in page.inner_text("#case") and MARKUP in page.inner_text(".cautions")
    assert page.locator("b").count() == 0


def test_the_plots_follow_the_chosen_metric_and_fit_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.select_option("#plotted", "NDCG@2")
    names = [plot.get_attribute("aria-label") for plot in page.locator("svg:visible").all()]
    assert names == [f"NDCG@2 against {cost} a case" for cost in ("US dollars", "tokens", "seconds")]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert "Own key" in page.text_content("header")
