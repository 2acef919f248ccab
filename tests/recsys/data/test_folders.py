import polars as pl
import pytest

from recgraph.graphs import RecgraphError
from recgraph.recsys.data.datasets.demo import read_demo
from recgraph.recsys.data.sources import read_dataset_folder

ITEMS = """item_id,title,tags,brand,price,description
007,Café crème,hot|milk,Ébène,1234.5,"Short, strong and sweet"
7,Thé vert,hot,Ébène,3.25,Green leaves
x,Jus d'été,,Verger,,Pressed apples
"""
EVENTS = "user_id,item_id,rating,timestamp,review\nann,7,4.5,200,Lovely\nann,007,1,100,\n"


def load(folder, items=ITEMS, events=EVENTS):
    for name, content in (("items.csv", items), ("interactions.csv", events)):
        if content is not None:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_dataset_folder(folder)


def test_attributes_are_typed_and_ids_stay_text(tmp_path):
    catalog = load(tmp_path).catalog
    assert catalog.ids == ["007", "7", "x"]
    assert list(catalog.column_types.values()) == ["text", "categories", "category", "number", "text"]
    expected = {"tags": ["hot", "milk"], "brand": "Ébène", "price": 1234.5, "description": "Short, strong and sweet"}
    assert catalog.item(0).attributes == expected


def test_a_history_is_oldest_first_with_opinions_and_reviews(tmp_path):
    history = load(tmp_path).interactions.history("ann")
    assert (history.rows, history.opinions, history.reviews) == ([0, 1], [-1, 1], [None, "Lovely"])


@pytest.mark.parametrize(
    "saved",
    [
        ITEMS.encode("utf-8-sig"),
        ITEMS.encode("utf-16"),
        ITEMS.replace("\n", "\r\n").encode("cp1252"),
        "Our drinks, spring\n\n" + ITEMS.replace("\n7", "\n,,,,,\n\n7"),
        ITEMS.replace("item_id,title,tags", "Item ID, Title ,TAGS"),
        ITEMS.replace("1234.5", '"$1,234.50"').replace("Verger,", "Verger,N/A"),
        ITEMS.replace(",", ";").replace("Short; ", "Short, ").replace("1234.5", "1.234,5").replace("3.25", "3,25"),
        ITEMS.replace("Green leaves", "<p>Green <b>leaves</b></p>").replace("Thé", "Th&eacute;"),
        ITEMS + ITEMS.splitlines()[2],
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, saved):
    assert load(tmp_path, saved).catalog.frame.equals(load(tmp_path).catalog.frame)


@pytest.mark.parametrize(
    "dates",
    [("2024-03-14", "2024-03-02"), ("14/03/2024", "02/03/2024"), ("2024-03-02T10:00:00Z", "2024-03-02T10:30:00+01:00")],
)
def test_dates_order_a_history(tmp_path, dates):
    events = "user_id,item_id,date\nann,7,{}\nann,007,{}\n".format(*dates)
    assert load(tmp_path, events=events).interactions.history("ann").rows == [0, 1]


@pytest.mark.parametrize(
    ("items", "events", "message"),
    [
        ("", None, "is empty"),
        ("item_id,what\n1,A\n", None, "has no title column; its header has 'item_id', 'what'"),
        ("item_id,title\n", None, "has no items"),
        ("item_id,title,title\n1,A,B\n", None, "two columns named 'title'"),
        ("item_id,title\n1,A\n1,B\n", None, "rows 2 and 3: two different items have the id '1'"),
        ("item_id,title\n1,A\n,B\n", None, "row 3: the id is empty"),
        ("item_id,title\n1,A\n2,Fast, Cheap\n", None, "row 3, has more cells than its header"),
        ("item_id;title;price\n1;A;1.250\n", None, "row 2: price is '1.250', which may hold thousands or decimals"),
        (ITEMS, "user_id,item_id,rating\nann,7,5\nbob,7,good\n", "row 3: rating is 'good'"),
        (ITEMS, "user_id,item_id,date\nann,7,03/04/2024\n", "either the day or the month"),
        (ITEMS, "user_id,item_id\nann,8\n", "No item of interactions.csv is in items.csv"),
    ],
)
def test_a_bad_file_names_the_place_and_the_cause(tmp_path, items, events, message):
    with pytest.raises(RecgraphError, match=message):
        load(tmp_path, items, events)


def test_what_is_left_out_is_noted(tmp_path):
    dataset = load(tmp_path, ITEMS + "y,,,,,\n", EVENTS + "ann,gone,5,300,\n")
    assert [note["code"] for note in dataset.notes] == ["untitled_items", "unknown_interactions"]
    assert (dataset.catalog.titles[-1], len(dataset.interactions)) == ("Jus d'été", 2)


def test_the_demo_is_whole_repeatable_and_labelled(demo):
    again = read_demo()
    assert len(again.catalog) >= 300
    assert not again.catalog.frame.select(pl.any_horizontal(pl.exclude("cast").is_null().any())).item()
    assert again.interactions.frame.equals(demo.dataset.interactions.frame)
    assert [note["code"] for note in again.notes] == ["synthetic_data"]
