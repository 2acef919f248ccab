"""Driving the page in a real browser."""

from playwright.sync_api import expect

PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
REFUSED = "Failed to load resource"


def open_page(browser, url, faults):
    """It adds to `faults` if the page raises an error, breaks its policy or asks another server for anything."""
    page = browser.new_page(reduced_motion="reduce")
    origins = (f"{url}/", "https://pictures.example/")
    page.route(f"{origins[1]}*", lambda route: route.fulfill(content_type="image/svg+xml", body=PICTURE))
    page.on("dialog", lambda dialog: dialog.accept())
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.text.startswith(REFUSED) or faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(origins) or faults.append(request.url))
    expect.set_options(timeout=30_000)
    return page


def visit_as_stranger(page, url, key):
    """Load the page with nothing stored. A new browser would do the same, at several times the cost."""
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"{url}/health")
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    page.goto(f"{url}/#key={key}" if key else f"{url}/")
    if key:
        settle(page)
    return page


def settle(page):
    expect(page.locator("#editing")).not_to_have_attribute("disabled", "")
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")


def send(page, message):
    page.fill("#request", message)
    page.press("#request", "Enter")


def say(page, message):
    send(page, message)
    settle(page)


def find_button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    find_button(page, name).press("Enter")
    settle(page)


def choose(page, **menus):
    for menu, label in menus.items():
        page.select_option(f"#{menu}", label=label)
        settle(page)


def name_user(page, name):
    page.fill("#user", name)
    page.press("#user", "Tab")


def find_titles(page):
    return page.locator("#results h3 bdi")


def list_titles(page):
    return find_titles(page).all_inner_texts()


def find_last_reply(page):
    return page.locator(".reply").last
