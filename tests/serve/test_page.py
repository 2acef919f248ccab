"""The page in a real browser."""

import json
from pathlib import Path
from uuid import uuid4

import polars as pl
import pytest
from playwright.sync_api import expect

from recgraph.graphs import register_data
from tests.eval.reports.test_page import browser, pytestmark  # noqa: F401
from tests.serve.servers import run_server

MARKUP = "<img src=x onerror=alert(1)></script><b>bold</b> & {{ 1 }}"
REFUSED = "Failed to load resource: the server responded with a status of 4"


@pytest.fixture(scope="module")
def site(home):
    titles = [MARKUP, "W" * 150, "Plain"]
    with pytest.MonkeyPatch.context() as patch:  # reading data strips markup, and the page must not count on that
        for module in ("catalog_builder", "io.column_types"):
            patch.setattr(f"recgraph.recsys.data.{module}.strip_markup_column", lambda cells: cells)
        register_data(
            "marked", pl.DataFrame({"item_id": ["<i>/1", "2", "3"], "title": titles, "description": MARKUP * 2})
        )
    with run_server(["demo", "marked"], token="secret") as client:
        client.headers["Authorization"] = "Bearer secret"
        yield client


@pytest.fixture
def locked(browser, site):  # noqa: F811
    """It fails the test if the page raises an error, breaks its policy or asks another server for anything."""
    page, faults, url = browser.new_page(), [], site.server.url
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.text.startswith(REFUSED) or faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(f"{url}/") or faults.append(request.url))
    expect.set_options(timeout=30_000)
    page.goto(url)
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def page(locked):
    locked.fill("#token", "secret")
    locked.press("#token", "Enter")
    locked.fill("#user", f"a/{uuid4().hex}")
    return locked


def ask(page, request):
    page.fill("#request", request)
    page.press("#request", "Enter")
    expect(page.locator("#status")).to_contain_text("result")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def remembered(site, page):
    entries = site.get("/memory", params={"user": page.input_value("#user")}).json()
    return [(entry.get("title") or entry["text"], entry.get("liked")) for entry in entries]


def test_it_asks_for_the_token_once(locked):
    expect(locked.locator("#token")).to_be_focused()
    locked.keyboard.type("wrong\n")
    expect(locked.get_by_role("alert")).to_have_text("That is not this server's token.")
    locked.keyboard.type("secret\n")
    expect(locked.locator("#request")).to_be_focused()
    locked.reload()
    expect(locked.locator("#request")).to_be_focused()


def test_a_chip_is_removed_and_restored_while_the_rest_still_counts(page, site):
    def titles(request):
        return [item["title"] for item in site.post("/recommend", json={"request": request}).json()["items"]]

    results = page.locator("#results h3 bdi")
    ask(page, "a 90s comedy, no romance")
    expect(page.locator("#chips bdi")).to_have_text(["1990s", "Comedy", "no Romance"])
    expect(page.locator(".reason").first).to_contain_text("Comedy")
    expect(page.locator("#notes")).to_contain_text("synthetic")
    expect(page.locator("#steps strong")).to_contain_text(["intake", "planner", "tools", "actor", "answer"])
    press(page, "Remove 1990s")
    expect(results).to_have_text(titles("a comedy, no romance"))
    expect(page.locator("#chips button").first).to_be_focused()
    press(page, "Restore 1990s")
    expect(results).to_have_text(titles("a 90s comedy, no romance"))
    press(page, "Show more")
    expect(results.nth(10)).to_be_visible()
    assert len(set(results.all_inner_texts())) == results.count()


def test_likes_and_dislikes_are_remembered_and_taken_back(page, site):
    ask(page, "a western")
    first, second = page.locator("#results h3 bdi").all_inner_texts()[:2]
    for count, name in enumerate([f"Like {first}", f"Dislike {second}"], 1):
        press(page, name)
        expect(page.locator("[aria-pressed=true]")).to_have_count(count)
    assert remembered(site, page) == [(first, True), (second, False)]
    press(page, f"Like {first}")
    expect(page.locator("#entries bdi")).to_have_text([second])
    page.press("#request", "Enter")
    expect(page.locator("#results")).not_to_contain_text(second)


def test_memory_is_edited_exported_and_forgotten(page, site):
    ask(page, "a thriller")
    page.fill("#rule", "never show me crime")
    press(page, "Add")
    expect(page.locator(".chip.rule")).to_contain_text("no Crime")
    press(page, "Edit never show me crime")
    page.get_by_label("The rule").fill("no drama")
    press(page, "Save")
    expect(page.locator(".chip.rule")).to_contain_text("no Drama")
    expect(page.locator("#results")).not_to_contain_text("Drama")
    page.click("summary")
    page.fill("#profile", "Likes the sea.")
    with page.expect_response("**/recommend"):
        press(page, "Save profile")
    with page.expect_download() as download:
        press(page, "Export")
    exported = json.loads(Path(download.value.path()).read_text())
    assert [entry["text"] for entry in exported["entries"]] == ["no drama", "Likes the sea."]
    press(page, "Remove the standing rule “no drama” from memory")
    expect(page.locator(".chip.rule")).to_have_count(0)
    assert remembered(site, page) == [("Likes the sea.", None)]
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Forget everything")
    expect(page.locator("#profile")).to_have_value("")
    assert remembered(site, page) == []


def test_markup_stays_text_and_long_words_fit_a_phone(page):
    page.set_viewport_size({"width": 340, "height": 700})
    page.select_option("#data", "marked")
    page.fill("#user", MARKUP)
    ask(page, MARKUP)
    press(page, f"Like {MARKUP}")
    expect(page.locator("#entries")).to_contain_text(MARKUP)
    page.fill("#rule", f"I love {MARKUP}")
    press(page, "Add")
    expect(page.locator("#entries")).to_contain_text(f"I love {MARKUP}")
    expect(page.locator("#results")).to_contain_text(MARKUP)
    expect(page.locator("#steps")).to_contain_text("onerror")
    assert page.locator("b, i, img, body script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_a_refusal_is_shown_and_the_page_goes_on_in_the_dark(page):
    page.fill("#rule", "   ")
    press(page, "Add")
    expect(page.get_by_role("alert")).to_have_text("The rule is empty. Give some text.")
    ask(page, "a western")
    expect(page.locator("#error")).to_be_hidden()
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 27)")
