"""The page in a real browser."""

import json
import re
from pathlib import Path
from threading import Event
from uuid import uuid4

import polars as pl
import pytest
from playwright.sync_api import expect

from recgraph.core.errors import ModelError
from recgraph.graphs import Context, import_data, register_data
from tests.eval.reports.test_page import browser, pytestmark  # noqa: F401
from tests.scripted import script_model
from tests.serve.pages import (
    choose,
    find_button,
    find_last_reply,
    find_titles,
    list_titles,
    name_user,
    open_page,
    press,
    say,
    send,
    settle,
    visit_as_stranger,
)
from tests.serve.servers import run_server

MARKUP = "<img src=x onerror=alert(1)></script><b>bold</b> & {{ 1 }}"
EXAMPLES = Path(__file__).parents[2] / "examples" / "shop"


class Reader:
    """A model's reply to a request, which a test can hold back or make fail."""

    def __init__(self):
        self.may_answer = Event()
        self.may_answer.set()
        self.is_down = False

    def __call__(self, prompt):
        assert self.may_answer.wait(60)
        if self.is_down:
            raise ModelError("Closed for the night.")
        return {}


@pytest.fixture(scope="module")
def site(home):
    titles = [MARKUP, "W" * 150, "Plain"]
    with pytest.MonkeyPatch.context() as patch:  # reading data strips markup, and the page must not count on that
        for module in ("catalog_builder", "io.column_types"):
            patch.setattr(f"recgraph.recsys.data.{module}.strip_markup_column", lambda cells: cells)
        register_data(
            "marked", pl.DataFrame({"item_id": ["<i>/1", "2", "3"], "title": titles, "description": MARKUP * 2})
        )
    host = pl.when(pl.col("Brand") == "Quenby").then(pl.lit("pictures.example")).otherwise(pl.lit("other.example"))
    products = pl.read_csv(EXAMPLES / "products.csv", infer_schema=False)
    products = products.with_columns(photo=pl.format("https://{}/{}", host, "SKU"))
    import_data(shop := f"shop-{uuid4().hex[:8]}", products, EXAMPLES / "orders.csv")
    reader = Reader()
    _, scripted = script_model(Context(), read=reader)
    with run_server(
        ["demo", "marked", f"shop={shop}"],
        ["shield", "popular", "i2agent"],
        ["none", f"scripted={scripted.model}"],
        token="secret",
        context=Context(cache=False),
        image_origins=["https://pictures.example"],
    ) as client:
        client.headers["Authorization"] = "Bearer secret"
        client.reader = reader
        yield client


@pytest.fixture(scope="module")
def window(browser, site):  # noqa: F811
    """A page that the tests share, and the faults that it has shown."""
    faults = []
    page = open_page(browser, site.server.url, faults)
    yield page, faults
    page.close()


@pytest.fixture
def visit(window, site):
    """Opens the page for a new visitor, with a token or a key unless that is None."""
    page, faults = window
    faults.clear()
    yield lambda key="secret": visit_as_stranger(page, site.server.url, key)
    site.reader.may_answer.set()
    site.reader.is_down = False
    assert faults == []


@pytest.fixture
def page(visit):
    return visit()


def find_entries(page):
    return page.locator("#entries bdi")


def add_rule(page, text):
    page.fill("#rule", text)
    press(page, "Add")
    expect(page.locator("#entries")).to_contain_text(text)
    settle(page)


def test_it_asks_for_the_token_once(visit):
    page = visit(None)
    expect(page.locator("#token")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.locator("#error")).to_have_text("That is not this server's token.")
    page.keyboard.type("secret\n")
    expect(page.locator("#request")).to_be_focused()
    page.reload()
    expect(page.locator("#request")).to_be_focused()


def test_a_second_line_goes_on_from_the_first_and_its_chips_can_be_removed_and_restored(page):
    chips = page.locator("#chips bdi")
    say(page, "a comedy from the 90s")
    say(page, "no romance")
    expect(chips).to_have_text(["Comedy", "1990s", "no Romance"])
    expect(page.locator("#results")).not_to_contain_text("Romance;")
    expect(page.locator("#notes")).to_contain_text("synthetic")
    expect(page.locator("#steps strong")).to_contain_text(["intake", "planner", "tools", "actor", "answer"])
    titles = list_titles(page)
    say(page, "why the second one?")
    expect(find_last_reply(page)).to_contain_text(f"I chose {titles[1]}")
    press(page, "Remove 1990s")
    expect(chips).to_have_text(["Comedy", "no Romance"])
    expect(page.locator("#chips button").first).to_be_focused()
    press(page, "Restore 1990s")
    expect(find_titles(page)).to_have_text(titles)


def test_a_reload_keeps_the_data_the_thread_and_the_results_and_earlier_chats_reopen(page):
    choose(page, data="shop")
    say(page, "headphones")
    say(page, "under $50")
    titles = list_titles(page)
    page.reload()
    expect(find_titles(page)).to_have_text(titles)
    expect(page.locator(".said bdi")).to_have_text(["headphones", "under $50"])
    press(page, "New chat")
    expect(page.locator("#results li, .said, .chip")).to_have_count(0)
    say(page, "speakers")
    press(page, "Open the chat “headphones”")
    expect(find_titles(page)).to_have_text(titles)
    expect(page.locator(".chip")).to_have_count(2)
    press(page, "Delete the chat “speakers”")
    expect(page.locator("#thread-list bdi")).to_have_text(["headphones"])


def test_show_more_goes_to_the_end_with_no_complaint_and_later_items_take_questions(page):
    choose(page, data="shop")
    press(page, "Show me some")
    expect(page.locator("#status")).to_have_text("10 of 16 results")
    press(page, f"Like {list_titles(page)[0]}")
    expect(find_entries(page)).to_have_count(1)
    press(page, "Show more")
    titles = list_titles(page)
    assert len(set(titles)) == 16
    expect(find_button(page, f"Like {titles[10]}")).to_be_focused()
    expect(page.locator("#more")).to_be_hidden()
    expect(page.locator("main")).not_to_contain_text(re.compile("Nothing|exclude"))
    press(page, f"Ask about {titles[14]}")
    say(page, "how much is it?")
    expect(find_last_reply(page)).to_contain_text(f"{titles[14]} — price")


def test_each_browser_is_a_user_whom_no_other_can_name(visit, browser, site):  # noqa: F811
    first = visit()
    second = visit_as_stranger(open_page(browser, site.server.url, []), site.server.url, "secret")
    add_rule(first, "no horror")
    with first.expect_download() as download:
        press(first, "Export")
    exported = json.loads(Path(download.value.path()).read_text())
    assert [entry["text"] for entry in exported["entries"]] == ["no horror"]
    second.reload()
    expect(second.locator("#memory-empty")).to_contain_text("Nothing yet")
    name_user(second, exported["user"])
    expect(second.locator("#error")).to_contain_text("another browser's")
    expect(find_entries(second)).to_have_count(0)
    second.close()
    first.reload()
    expect(find_entries(first)).to_have_text(["no horror"])


def test_a_users_key_fixes_the_identity_and_their_history_in_the_shop_is_shown(visit, site):
    page = visit(site.post("/keys", json={"data": "shop", "user": "0042"}).json()["key"])
    assert "key" not in page.url
    expect(page.locator("#user")).to_have_value("0042")
    expect(page.locator("#user")).not_to_be_editable()
    history = ["boughtVessel Shower", "viewedLarkwell Pebble", "boughtLarkwell Stride"]
    expect(page.locator("#history-items li")).to_have_text(history)
    expect(page.locator("#memory")).not_to_contain_text("Nothing yet")
    find_button(page, "Sign out").click()
    expect(page.locator("#token")).to_be_focused()


@pytest.mark.parametrize("method", ["shield", "popular"])
def test_a_shops_cards_have_prices_and_allowed_pictures_and_can_be_narrowed_and_sorted(page, method):
    choose(page, data="shop", method=method)
    press(page, "Show me some")
    press(page, "Category: Speakers, 4 items")
    choose(page, sort="Price: high to low")
    expect(page.locator("#status")).to_have_text("4 results")
    expect(page.locator(".price")).to_have_text(["Price 219.00", "Price 129.00", "Price 34.00", "Price 18.00"])
    expect(page.locator(".prose").first).to_have_text("A pair of powered speakers for a turntable.")
    expect(page.locator("#results img")).to_have_attribute("src", "https://pictures.example/0204")
    expect(page.locator("#results img")).to_have_js_property("naturalWidth", 9)
    page.reload()
    expect(page.locator("#sort option:checked")).to_have_text("Price: high to low")
    press(page, "More like this: Vessel Shower")
    expect(page.locator("#chips")).to_contain_text("like Vessel Shower")
    assert "Vessel Shower" not in list_titles(page)


def test_a_double_click_counts_once_and_what_is_being_typed_survives(page):
    say(page, "a western")
    first, second, third = list_titles(page)[:3]
    page.fill("#profile", "Likes the sea.")
    for count, title in enumerate([first, second, third], 1):
        find_button(page, f"Like {title}").dblclick(delay=100)
        expect(find_entries(page)).to_have_count(count)
    find_button(page, f"Remove {third}").dblclick(delay=150)
    expect(find_entries(page)).to_have_text([second, first])
    press(page, "Undo")
    expect(find_entries(page)).to_have_text([third, second, first])
    press(page, f"Like {first}")
    expect(page.locator("[aria-pressed=true]")).to_have_count(2)
    expect(page.locator("#profile-state")).to_have_text("Not saved yet")
    press(page, "Save profile")
    expect(page.locator("#toast")).to_contain_text("Profile saved.")
    page.reload()
    expect(page.locator("#profile")).to_have_value("Likes the sea.")


def test_a_rules_chip_only_sets_it_aside_and_edits_can_be_undone(page):
    say(page, "a thriller")
    add_rule(page, "never show me crime")
    expect(page.locator(".chip.rule")).to_contain_text("no Crime")
    press(page, "Set the rule “never show me crime” aside for this chat")
    expect(page.locator("#results")).to_contain_text("Crime")
    expect(find_entries(page)).to_have_text(["never show me crime"])
    press(page, "Edit never show me crime")
    page.get_by_label("The rule", exact=True).fill("no drama")
    press(page, "Save")
    expect(page.locator(".chip.rule")).to_contain_text("no Drama")
    expect(page.locator("#memory-title")).to_be_focused()
    page.keyboard.press("Control+z")
    expect(find_entries(page)).to_have_text(["never show me crime"])
    settle(page)
    press(page, "Forget everything")
    expect(page.locator("#entries li, #thread-list li, .said")).to_have_count(0)


def test_a_stale_entry_just_goes_and_a_server_that_is_down_leaves_nobodys_data_in_view(page, site):
    name_user(page, user := f"a/{uuid4().hex}")
    settle(page)
    say(page, "a western")
    add_rule(page, "no drama")
    add_rule(page, "no horror")
    stale = site.get("/memory", params={"user": user}).json()[0]
    site.delete(f"/memory/{stale['id']}", params={"user": user})
    press(page, "Remove no drama")
    expect(find_entries(page)).to_have_text(["no horror"])
    expect(page.locator("#failure")).to_be_hidden()
    page.route("**/*", lambda route: route.abort())
    name_user(page, "1")
    expect(page.locator("#error")).to_contain_text("can't be reached")
    expect(page.locator("#entries li, #results li, #thread-list li, .said, .chip")).to_have_count(0)
    page.unroute("**/*")
    press(page, "Try again")
    expect(page.locator("#history")).to_be_visible()


def test_on_a_phone_markup_stays_text_long_words_fit_and_memory_is_one_tap_away(page):
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    choose(page, data="marked")
    name_user(page, MARKUP)
    say(page, MARKUP)
    press(page, f"Like {MARKUP}")
    expect(page.locator("#toast")).to_contain_text(MARKUP)
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.locator("#results li").last.scroll_into_view_if_needed()
    expect(find_button(page, "Memory")).to_be_in_viewport()
    press(page, "Memory")
    expect(page.locator("#entries")).to_be_in_viewport()
    add_rule(page, f"I love {MARKUP}")
    assert page.locator("b, i, img, body script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 27)")
    page.fill("#rule", "   ")
    press(page, "Add")
    expect(page.locator("#error")).to_have_text("The rule is empty. Give some text.")


def test_a_slow_model_shows_its_step_and_holds_up_neither_likes_nor_a_reload(page, site):
    say(page, "a western")
    site.reader.may_answer.clear()
    page.select_option("#model", "scripted")
    send(page, "before 1990")
    expect(page.locator(".progress").last).to_contain_text("Reading your message")
    find_button(page, f"Like {list_titles(page)[0]}").click()
    expect(find_entries(page)).to_have_count(1)
    page.reload()
    expect(page.locator(".progress")).to_be_visible()
    site.reader.may_answer.set()
    expect(page.locator(".said bdi")).to_have_text(["a western", "before 1990"])


def test_a_model_that_fails_keeps_the_list_and_the_message_can_be_sent_again(page, site):
    choose(page, model="scripted")
    say(page, "a western")
    titles = list_titles(page)
    site.reader.is_down = True
    say(page, "before 1990")
    expect(page.locator(".failed [role=alert]")).to_have_text("The model didn't answer. Try again in a moment.")
    assert list_titles(page) == titles
    site.reader.is_down = False
    press(page, "Try again")
    expect(page.locator("#chips bdi")).to_have_text(["Western", "before 1990"])
    expect(page.locator(".said bdi")).to_have_text(["a western", "before 1990"])


def test_a_learned_profile_is_shown_as_learned_and_can_be_corrected(page):
    say(page, "a western")
    press(page, f"Like {list_titles(page)[0]}")
    expect(find_entries(page)).to_have_count(1)
    choose(page, method="i2agent", model="scripted")
    expect(page.locator("#how-to")).to_contain_text("each message is a new search")
    say(page, "a drama")
    expect(page.locator("#profile")).to_have_value(re.compile("slow dramas"))
    expect(page.locator("#profile-state")).to_have_text("Learned from what you liked")
    page.fill("#profile", "Only westerns.")
    press(page, "Save profile")
    expect(page.locator("#profile-state")).to_have_text("Saved, in your words")
