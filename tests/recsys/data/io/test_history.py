"""Exports and lists, as their sites and people write them."""

import csv
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recgraph.core.errors import RecgraphError
from recgraph.recsys.data.io.history import read_history

RATINGS = "Date,Name,Year,Letterboxd URI,Rating\n"
GOODREADS = (
    "Book Id,Title,Author,Author l-f,ISBN,ISBN13,My Rating,Average Rating,Date Read,Date Added,Exclusive Shelf\n"
)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
TITLES = st.lists(
    st.sampled_from(
        ["Heat", "The Good, the Bad", "Amélie", "2001: A Space Odyssey", "300", '"V" for Vendetta', "Up; Down"]
    ),
    min_size=1,
    unique=True,
)


def read(folder, text, name="history.csv", **options):
    (folder / name).write_text(text, encoding="utf-8")
    return read_history(folder / name, **options)


def opinions(history):
    return [(entry["title"], entry.get("opinion")) for entry in history]


def test_ratings_are_judged_on_the_sites_scale_and_come_oldest_first(tmp_path):
    history = read(tmp_path, RATINGS + "2024-02-01,Heat,1995,u,3\n2023-01-01,Jaws,1975,u,2\n2024-01-01,Up,2009,u,2.5\n")
    assert opinions(history) == [("Jaws", "disliked"), ("Up", "seen"), ("Heat", "seen")]
    assert history[0] == {"title": "Jaws", "year": 1975, "opinion": "disliked", "source": "history.csv, row 3"}


@pytest.mark.parametrize(
    ("ratings", "expected"),
    [("9 6 4", "liked seen disliked"), ("4 3 1", "liked seen disliked"), ("1 1 0", "liked liked disliked")],
)
def test_another_tables_scale_is_the_least_that_holds_it(tmp_path, ratings, expected):
    history = read(tmp_path, "title,rating\n" + "".join(f"x,{rating}\n" for rating in ratings.split()))
    assert [entry["opinion"] for entry in history] == expected.split()


def test_goodreads_zero_is_no_rating_and_unread_books_are_left_out(tmp_path):
    rows = (
        '1,Emma,Jane Austen,"Austen, Jane","=""0141439580""","=""""",0,4.0,2024/05/01,2020/01/01,read\n'
        '2,Dune,Frank Herbert,"Herbert, Frank","=""""","=""""",0,4.2,,2023/01/01,to-read\n'
        '3,Ulysses,James Joyce,"Joyce, James","=""""","=""9780679722762""",0,3.7,,2022/01/01,currently-reading\n'
        '4,It,Stephen King,"King, Stephen","=""""","=""""",1,4.2,,2021/01/01,read\n'
    )
    history = read(tmp_path, GOODREADS + rows)
    assert opinions(history) == [("It", "disliked"), ("Ulysses", "seen"), ("Emma", None)]
    assert [entry.get("isbn") for entry in history] == [None, "9780679722762", "0141439580"]
    assert history[0]["goodreads_id"] == "4" and "id" not in history[0]


def test_a_letterboxd_zip_gives_its_own_files_and_not_the_deleted_ones(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "letterboxd.zip", "w") as export:
        export.writestr("watched.csv", "Date,Name,Year,Letterboxd URI\n2020-01-01,Jaws,1975,u\n")
        export.writestr("diary.csv", "Date,Name,Year,Letterboxd URI,Rating,Rewatch,Tags,Watched Date\n")
        export.writestr("ratings.csv", RATINGS + "2021-01-01,Heat,1995,u,5\n")
        export.writestr("deleted/ratings.csv", RATINGS + "2021-01-01,Cats,2019,u,5\n")
        export.writestr("watchlist.csv", "Date,Name,Year,Letterboxd URI\n2020-01-01,Up,2009,u\n")
    assert opinions(read_history(path)) == [("Jaws", None), ("Heat", "liked")]


def test_dates_that_may_be_either_way_need_the_option(tmp_path):
    text = RATINGS + "03/04/2024,Heat,1995,u,5\n04/03/2024,Jaws,1975,u,5\n"
    with pytest.raises(RecgraphError, match="--dates"):
        read(tmp_path, text)
    assert [entry["title"] for entry in read(tmp_path, text, dates="day-first")] == ["Jaws", "Heat"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("watchlist.csv", "Date,Name,Year,Letterboxd URI\n2020-01-01,Up,2009,u\n", "still to be seen"),
        ("a.csv", RATINGS + "2020-01-01,Up,2009,u,9\n", "row 2: Rating is '9', which is above 5"),
        ("a.csv", RATINGS, "nothing that was seen"),
        ("a.csv", "user,title\nann,Up\nbob,Heat\n", "several users"),
        ("a.csv", "Flick,Stars\nUp,5\nHeat,3\n", "no column of titles or ids; its header has 'Flick', 'Stars'"),
        ("a.txt", "\n\n", "is empty"),
        ("a.zip", "no zip", "Can't unpack"),
    ],
)
def test_a_file_that_is_no_history_is_refused_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(RecgraphError, match=message):
        read(tmp_path, text, name)


@seeded
@given(
    TITLES, st.sampled_from(["", "- ", "* ", "• ", "{n}. ", "{n}) ", "- [x] "]), st.sampled_from(["\n", "\r\n", "\n\n"])
)
def test_a_plain_list_gives_its_titles_however_it_is_laid_out(tmp_path_factory, titles, bullet, end):
    path = tmp_path_factory.getbasetemp() / "list.txt"
    path.write_bytes(end.join(bullet.format(n=n) + title for n, title in enumerate(titles, 1)).encode("utf-8-sig"))
    assert [entry["title"] for entry in read_history(path)] == titles


@seeded
@given(TITLES, st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.booleans(), st.booleans())
def test_a_table_gives_the_same_however_it_is_saved(tmp_path_factory, titles, separator, encoding, titled, upper):
    path, header = tmp_path_factory.getbasetemp() / "table.csv", ["Name", "Year", "Rating"]
    rating = "4,5" if separator == ";" else "4.5"
    rows = [[cell.upper() if upper else cell for cell in header], *([title, 1999, rating] for title in titles)]
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows([["My films", "", ""], []] * titled + rows)
    assert opinions(read_history(path)) == [(title, "liked") for title in titles]


@seeded
@given(st.text(st.sampled_from('Title,;"\n 1.-*#id'), max_size=30), st.sampled_from(["any.txt", "any.csv"]))
def test_any_text_is_read_or_refused_by_us(tmp_path_factory, text, name):
    try:
        history = read(tmp_path_factory.getbasetemp(), text, name)
    except RecgraphError as error:
        assert name in str(error)
    else:
        assert history and all(entry["source"].startswith(name) for entry in history)
