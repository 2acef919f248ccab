import json

from tests.recsys.data.sheets import EVENTS, ITEMS, save_frame


def listed(run):
    return {each["name"]: each for each in json.loads(run("data list --json")[1])}


def test_a_sheet_is_imported_shown_used_and_removed(run, tmp_path):
    items, events = (
        save_frame(ITEMS.rename({"Price": "Brutto"}), tmp_path / "a.xlsx"),
        save_frame(EVENTS, tmp_path / "b.csv"),
    )
    status, out, _ = run(f"data import --items {items} --interactions {events} --name my-shop --map price=Brutto")
    assert status == 0 and "my-shop: 3 items, 2 users, 3 interactions" in out and "user from 'Customer ID'" in out
    assert "19.99 to 1249.5" in run("data info --data my-shop")[1]
    assert listed(run)["my-shop"]["items"] == 3
    out = run("recommend 'below 25, anything but Sony' --data my-shop --model none --json")[1]
    assert [item["id"] for item in json.loads(out)["items"]] == ["A-12"]
    assert run("data remove my-shop")[0] == 0 and "my-shop" not in listed(run)


def test_a_wrong_option_names_its_flag(run, tmp_path):
    items = save_frame(ITEMS, tmp_path / "a.csv")
    for wrong in (
        "--map title",
        "--type price=money",
        "--weight view=lots",
        "--dates dmy",
        "--type a=text --type a=skip",
    ):
        status, _, error = run(f"data import {items} --name x {wrong}")
        assert status == 2 and error.startswith(f"Error: {wrong.split()[0]} ")


def test_options_are_kept_and_an_import_is_undone(run, tmp_path, home):
    items, few = save_frame(ITEMS, tmp_path / "a.csv"), save_frame(ITEMS[:1], tmp_path / "b.csv")
    run(f"data import {items} --name kept --type brand=skip --no-embed")
    _, out, error = run(f"data import {few} --name kept --no-embed")
    assert "Kept options applied: --type Brand=skip (items)." in out and "removed 2 of 3 items" in error
    assert "kept: 3 items" in run("data restore kept")[1]
    assert "--drop-option type:brand" in run("data info kept")[1]
    assert "Sony" in run(f"data import {items} --name kept --drop-option type:brand --no-embed")[1]
    run("data remove kept")
    assert not (home / "data" / "kept").exists() and run("data restore kept")[0] == 2
