import csv
import json
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from recgraph.cli.data import app
from recgraph.core.errors import RecgraphError
from recgraph.recsys.data.datasets.d3_prepare import prepare_split
from recgraph.recsys.data.sources import resolve_source

DAY = 86_400


def moment(year, month):
    return int(datetime(year, month, 1, tzinfo=UTC).timestamp())


def block(users, items, start):
    """Each user reviews each item, one item a day."""
    return [(user, item, start + day * DAY) for day, item in enumerate(items) for user in users]


def category(folder, reviews, titles=None):
    titles = {item: f"Toy {item}" for _, item, _ in reviews} | (titles or {})
    lines = [{"reviewerID": user, "asin": item, "overall": 4, "unixReviewTime": time} for user, item, time in reviews]
    items = [{"asin": item, "title": title} for item, title in titles.items() if title is not None]
    for name, records in (("Toys_5.json", lines), ("meta_Toys.json", items)):
        (folder / name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder / "Toys"


def rows_in(out, part):
    with next(out.glob(f"{part}/*.csv")).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


NEW = block("pqrst", "ABCDE", moment(2018, 1))


def test_rows_go_eight_one_one_by_time_in_the_authors_layout(tmp_path):
    titles = {"A": '"Tom &amp; Jerry&#39;s" ', "E": "Café, small"}
    made = prepare_split(category(tmp_path, NEW, titles), out := tmp_path / "out", items=5)
    assert (made.rows, made.users, made.items, made.notes) == ({"train": 16, "valid": 2, "test": 2}, 5, 5, [])
    assert sorted(str(file.relative_to(out)) for file in out.rglob("*") if file.is_file()) == [
        f"{part}/Toys_5_2017-10-2018-11.{'txt' if part == 'info' else 'csv'}"
        for part in ("info", "test", "train", "valid")
    ]
    # random.Random(42) shuffles A B C D E into D B C E A.
    info = next(out.glob("info/*")).read_text(encoding="utf-8")
    assert info == "Toy D\t0\nToy B\t1\nToy C\t2\nCafé, small\t3\nTom & Jerry's\t4\n"
    assert [row["user_id"] for row in rows_in(out, "valid")] == ["q", "r"]
    assert rows_in(out, "test")[-1] == {
        "user_id": "t",
        "item_asins": "['A', 'B', 'C', 'D']",
        "item_asin": "E",
        "history_item_id": "[4, 1, 2, 0]",
        "item_id": "3",
        "history_item_title": """["Tom & Jerry's", 'Toy B', 'Toy C', 'Toy D']""",
        "item_title": "Café, small",
        "history_rating": "[4.0, 4.0, 4.0, 4.0]",
        "rating": "4.0",
        "history_timestamp": "[1514764800, 1514851200, 1514937600, 1515024000]",
        "timestamp": "1515110400",
    }
    history = resolve_source(made.data, tmp_path).load().interactions.history
    assert (history("p").rows, history("q").rows) == ([4, 1, 2, 0, 3], [4, 1, 2, 0])


def test_each_dropped_review_is_counted_under_one_reason(tmp_path):
    now, end = moment(2018, 6), moment(2018, 11)
    titles = {"A": "word " * 20, "long": "word " * 21, "html": '<span id="x', "short": "x", "unlisted": None}
    faulty = [("p", item, now) for item in ("long", "html", "short", "unlisted")]
    # F has five reviews until u goes, who has only that one.
    cascade = [(user, "F", now) for user in "pqrsu"]
    edges = [("p", "A", end), ("p", "A", end + 1), ("p", "A", moment(2017, 10) - 1)]
    made = prepare_split(category(tmp_path, NEW + faulty + cascade + edges, titles), tmp_path / "out", items=5)
    assert made.dropped == {"outside_window": 2, "no_metadata": 1, "broken_title": 2, "long_title": 1, "not_in_core": 5}
    assert (made.reviews, sum(made.rows.values())) == (37, 21)


@pytest.mark.parametrize(
    ("wanted", "start", "items", "notes"),
    [(5, "2017-10", 5, []), (6, "2015-10", 10, []), (16, "2012-10", 15, ["few_items"])],
)
def test_the_window_grows_by_years_until_it_has_the_items_or_all_the_data(tmp_path, wanted, start, items, notes):
    reviews = NEW + block("pqrst", "FGHIJ", moment(2016, 1)) + block("pqrst", "KLMNO", moment(2013, 1))
    made = prepare_split(category(tmp_path, reviews), tmp_path / "out", wanted)
    assert (made.start, made.items, [note["code"] for note in made.notes]) == (start, items, notes)
    assert resolve_source(made.data, tmp_path).load().notes == []


def test_mistakes_are_refused_and_an_earlier_split_is_left_alone(tmp_path):
    toys, out = category(tmp_path, NEW), tmp_path / "out"
    prepare_split(toys, out)
    for arguments, message in [
        ({}, "holds a split of Toys already"),
        ({"start": "10/2017"}, "Give a year and a month"),
        ({"start": "2019-01"}, "is not before --end"),
        ({"category": out}, "is no Amazon category"),
        ({"out": tmp_path / "Toys_5.json"}, "Can't write to"),
    ]:
        with pytest.raises(RecgraphError, match=message):
            prepare_split(**{"category": toys, "out": out} | arguments)


def test_the_command_reports_as_json_and_as_text(tmp_path):
    command = ["prepare", str(category(tmp_path, [*NEW, ("u", "A", moment(2018, 2))])), "--out"]
    printed = CliRunner().invoke(app, [*command, str(tmp_path / "a"), "--json"]).stdout
    assert json.loads(printed)["rows"] == {"train": 16, "valid": 2, "test": 2}
    assert "Dropped 1 of 26 reviews." in CliRunner().invoke(app, [*command, str(tmp_path / "b")]).stdout


def test_a_category_of_broken_titles_is_refused_with_the_counts(real_data, tmp_path):
    with pytest.raises(RecgraphError, match="2,292: the title is empty, one character or broken HTML"):
        prepare_split(real_data / "amazon-2018" / "Magazine_Subscriptions", tmp_path)
    assert not list(tmp_path.iterdir())
