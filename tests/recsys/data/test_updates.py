"""Kept options, and the version before an import."""

from uuid import uuid4

import polars as pl
import pytest
import xlsxwriter

from recgraph.graphs import RecgraphError, data_info, import_data, restore_data
from tests.recsys.data.sheets import EVENTS, ITEMS, get_codes

COSTED = ITEMS.with_columns(Margin=pl.lit(3), Brutto=pl.lit(5))


@pytest.fixture
def name():
    return uuid4().hex


@pytest.fixture
def store(name):
    return lambda *parts, **options: import_data(name, *parts, embed=False, **options)


def get_columns(report):
    return [column["name"] for column in report["columns"]]


def get_statuses(report):
    return {option["option"]: option["status"] for option in report["options"]}


def test_a_skipped_column_stays_hidden_until_the_option_is_dropped(store, name):
    store(COSTED, types={"margin": "skip"})
    assert get_statuses(store(None, EVENTS)) == {}
    report = store(ITEMS)
    assert (get_statuses(report), get_codes(report)) == (
        {"--type Margin=skip": "unused"},
        ["unused_option", "removed_data"],
    )
    report = store(COSTED)
    assert get_statuses(report) == {"--type Margin=skip": "kept"}
    assert "margin" not in get_columns(report)
    assert "margin" in get_columns(store(COSTED, drop_options=["type:Margin"]))
    assert data_info(name)["options"] == []


def test_an_option_can_be_dropped_without_a_file(store, name):
    store(COSTED, types={"margin": "skip"}, dates="day-first")
    assert get_codes(store(drop_options=["dates"])) == ["dropped_options"]
    assert get_statuses(data_info(name)) == {"--type Margin=skip": "kept"}
    with pytest.raises(RecgraphError, match="Name one of type:margin, or all"):
        store(drop_options=["dates"])
    store(drop_options=["all"])
    assert data_info(name)["options"] == []


def test_a_given_option_replaces_the_kept_one_of_its_part_only(store, name):
    events = EVENTS.rename({"SKU": "Ware"})
    store(ITEMS.rename({"SKU": "Nr"}), events, columns={"id": ["Nr", "Ware"]})
    store(ITEMS.rename({"SKU": "Art"}), columns={"id": "Art"})
    assert list(get_statuses(data_info(name))) == ["--map id=Ware", "--map id=Art"]
    assert store(None, events)["interactions"] == 3


def test_a_kept_type_stays_with_its_column_when_another_takes_its_name(store):
    first = store(COSTED, columns={"price": "Brutto"}, types={"other_price": "skip"})
    assert store(COSTED)["columns"] == first["columns"]


def test_the_items_skipped_rating_is_not_the_users(store):
    parts = ITEMS.with_columns(Stars=pl.lit(3)), EVENTS
    assert store(*parts, types={"stars": "skip"})["ratings"] == [1, 5]
    assert store(*parts)["ratings"] == [1, 5]


def test_dates_weights_and_sheets_are_kept(store, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        for sheet, user in (("Old", "x"), ("New", "y")):
            frame = pl.DataFrame({"user": [user], "sku": "7", "event": "view", "date": "03/04/2024"})
            frame.write_excel(book, sheet)
    store(ITEMS)
    store(None, book.filename, dates="day-first", weights={"view": 0.7}, sheets=["new"])
    report = store(None, book.filename)
    assert (report["times"][0], report["events"][0]["weight"]) == ("2024-04-03", 0.7)
    assert list(get_statuses(report).values()) == ["kept"] * 3


@pytest.mark.parametrize(
    ("parts", "options", "message"),
    [
        ((None, EVENTS), {"columns": {"title": "Date"}}, "the items come from a catalogue"),
        ((ITEMS, EVENTS), {"columns": {"price": "Stars"}}, "the items come from a catalogue"),
        ((ITEMS,), {"columns": {"user": "Brand"}}, "it is for interactions"),
        ((ITEMS, EVENTS), {"columns": {"user": "Brand"}}, "interactions lacks that column"),
        ((ITEMS,), {"columns": {"id": ["SKU", "Brand"]}}, "id=Brand would have no effect"),
        ((COSTED,), {"columns": {"cost": "Margin"}}, "keeps --type Margin=skip"),
        ((ITEMS,), {"weights": {"view": 1}}, "it is for interactions"),
        ((ITEMS,), {"sheets": ["Stock"]}, "no sheet of that name"),
        ((ITEMS,), {"types": {"price": "text", "Price": "skip"}}, "contradict"),
        ((None, EVENTS), {"types": {"price": "skip"}}, "no attribute in interactions"),
        ((None, EVENTS), {"types": {"Stars": "list"}}, "can't be read so"),
        ((), {"dates": "day-first", "drop_options": ["all"]}, "no effect without a file"),
    ],
)
def test_an_option_that_would_have_no_effect_is_an_error(store, parts, options, message):
    store(COSTED, types={"margin": "skip"})
    with pytest.raises(RecgraphError, match=message):
        store(*parts, **options)


def test_an_import_says_what_it_removed(store, name):
    store(ITEMS, pl.concat([EVENTS, EVENTS[0]]))
    report = store(ITEMS[:2].drop("Brand"), EVENTS[0].drop("Stars"))
    assert report["interaction_changes"] == {"added": 0, "removed": 3}
    assert report["notes"][-1]["message"] == (
        "This removed 1 of 3 items, such as \"Kids' Set\"; the items' brand; 3 of 4 interactions; "
        f"the interactions' ratings. To undo it, run: recgraph data restore {name}"
    )


def test_as_many_other_interactions_are_a_removal_but_a_new_order_is_not(store):
    store(ITEMS, EVENTS)
    assert store(ITEMS.reverse(), EVENTS.reverse())["interaction_changes"] == {"added": 0, "removed": 0}
    assert store(None, EVENTS.with_columns(Date=pl.lit("2025-01-01")))["interaction_changes"]["removed"] == 3


def test_a_restore_undoes_an_import_that_ran_twice_and_can_itself_be_undone(store, name):
    store(ITEMS, EVENTS)
    with pytest.raises(RecgraphError, match="no earlier version"):
        restore_data(name)
    for _ in range(2):
        store(None, EVENTS[0], dates="day-first")
    assert data_info(name)["previous"]["interactions"] == 3
    assert "dropped_options" in get_codes(restore_data(name))
    assert (data_info(name)["interactions"], data_info(name)["options"]) == (3, [])
    assert restore_data(name)["interactions"] == 1


def test_a_damaged_version_can_be_restored_from(store, name, home):
    store(ITEMS, EVENTS)
    folders = set((home / "data" / name).glob("*/"))
    store(ITEMS[:2])
    (new_folder,) = set((home / "data" / name).glob("*/")) - folders
    (new_folder / "items.parquet").write_text("")
    assert restore_data(name)["items"] == 3
