"""report.html in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.eval.reports.test_findings import robustness_folder, simulation_folder
from tests.eval.reports.test_reports import reported
from tests.eval.reports.test_summary import FAILED, HIT, MISS, SECOND, USAGE, run_folder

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
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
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
    page.select_option("#plotted", label="NDCG@2")
    names = [plot.get_attribute("aria-label") for plot in page.locator("svg:visible").all()]
    assert names == [f"NDCG@2 against {cost} a case" for cost in ("US dollars", "tokens", "seconds")]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert "Own key" in page.text_content("header")


def open_report(page, folder):
    reported(folder)
    page.goto((folder.path / "report.html").as_uri())


def controls(page):
    return [page.input_value(f"#{name}") for name in ("search", "method", "outcome")]


def test_misses_are_listed_where_every_list_holds_the_target(page, tmp_path):
    open_report(page, run_folder(tmp_path / "run", {"one": [HIT, SECOND, SECOND]}, candidate_count=2))
    page.select_option("#outcome", label="missed in the top 1")
    assert listed(page) == ["c1", "c2"]
    assert "top 2" not in page.inner_text("#outcome")


def test_failures_of_any_method_are_listed(page):
    page.select_option("#method", "popular")
    page.select_option("#outcome", "failures")
    assert listed(page) == ["c2"] and "failed: agent" in page.inner_text("#list")
    page.select_option("#outcome", "own-failures")
    assert listed(page) == []


def test_a_number_finds_its_user_or_a_whole_number_in_the_text(page, tmp_path):
    asks = [{"user": "7"}, {"user": "17", "request": "7 samurai"}, {"user": "70", "request": "from 1977"}]
    open_report(page, run_folder(tmp_path / "run", {"one": [HIT] * 3}, asks))
    for search, cases in {"7": ["c0"], "text:7": ["c0", "c1"], "1977": ["c2"], "97": [], "case:c1": ["c1"]}.items():
        page.fill("#search", search)
        assert listed(page) == cases


def test_a_link_and_back_restore_the_controls_and_the_case(page, address):
    page.select_option("#outcome", "ties")
    page.locator("#list button").last.click()
    link = page.get_attribute("#case a", "href")
    page.fill("#search", "western")
    page.go_back()
    assert (controls(page), page.inner_text("#case h3")) == (["", "agent", "ties"], "Case c3")
    page.goto(address)
    assert (controls(page), len(listed(page))) == (["", "agent", "all"], 4)
    page.go_back()
    assert (controls(page), listed(page)) == (["", "agent", "ties"], ["c2", "c3"])
    page.goto(link)
    assert page.inner_text("#case h3") == "Case c3"
    page.goto(f"{address}?case=gone&method=gone")
    assert "holds no case gone" in page.inner_text("#case")


def test_the_list_is_one_tab_stop_and_arrows_move_in_it(page):
    page.focus("#outcome")
    for key in ("Tab", "ArrowDown", "Tab"):
        page.keyboard.press(key)
    assert (page.evaluate("document.activeElement.id"), page.inner_text("#case h3")) == ("case", "Case c1")


def test_robustness_filters_against_the_methods_own_clean_arm(page, tmp_path):
    clean = [MISS] * 39 + [HIT]
    open_report(page, robustness_folder(tmp_path / "run", {"other clean": clean, "other text": [MISS] * 40}))
    page.select_option("#method", "other text")
    page.select_option("#outcome", label="loses to other clean on HR@1")
    assert listed(page) == ["c39"]


def test_a_simulation_opens_with_its_finding_and_defines_its_measures(page, tmp_path):
    open_report(page, simulation_folder(tmp_path / "run"))
    assert page.locator(".finding").first.inner_text().startswith("steady (4.000) wins on Reward")
    assert page.locator("#scores tr:has(.best) th").all_inner_texts() == ["steady baseline"]
    assert {"Reward", "Pages", "Satisfaction"} <= set(page.locator("#measures dt").all_inner_texts())


def test_an_unknown_cost_has_no_dot(page, tmp_path):
    lists = {"paid": [HIT], "unpriced": [{"items": HIT, "notes": ["unknown_price"], "usage": USAGE | {"cost_usd": 0}}]}
    open_report(page, run_folder(tmp_path / "run", lists))
    assert page.locator("svg:visible").first.locator("circle").count() == 1
    assert "US dollars a case, which are unknown: unpriced" in page.inner_text("#cost")
