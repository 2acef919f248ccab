"""Days, months and times relative to today, and the column that each is about."""

from datetime import date

import pytest

from recgraph.graphs import Context, Memory, shield
from recgraph.graphs.nodes import standing_rules
from recgraph.recsys.catalog.filters import describe_constraint, validate_constraint
from recgraph.recsys.grammar.parse import parse_request
from recgraph.recsys.grammar.quantities import dates
from tests.sheets import build_vocabulary

FILMS = """\
id,title,release_date,genres,director
1,Orbit of Ash,2015-02-13,Comedy|Drama,June Carter
2,Seven Days in May,2015-09-04,Horror,August Wilson
3,Clone Picnic,2024-05-10,Comedy,Elaine Orr
"""
BOOKS = """\
id,title,Year Published,Original Publication Year,Date Added
1,The Quiet Mill,2003,1871,2020-01-05
2,Say When,2019,2019,2024-03-04
"""


def set_today(monkeypatch, today):
    class FixedDate(date):
        @classmethod
        def today(cls):
            return today

    for module in (dates, standing_rules):
        monkeypatch.setattr(module, "date", FixedDate)


@pytest.fixture(autouse=True)
def on_a_wednesday_in_may(monkeypatch):
    set_today(monkeypatch, date(2024, 5, 15))


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    return build_vocabulary(FILMS, tmp_path_factory.mktemp("films"))


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    return build_vocabulary(BOOKS, tmp_path_factory.mktemp("books"))


def required(request, vocabulary):
    constraints = parse_request(request, vocabulary)["constraints"]
    return "; ".join(map(describe_constraint, constraints)).replace("release_date: ", "")


def notes(request, vocabulary):
    return " ".join(note["message"] for note in parse_request(request, vocabulary)["notes"])


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("before March 2016", "below 2016-03-01"),
        ("released after June 2015", "above 2015-06-30"),
        ("released in February 2016", "at least 2016-02-01; at most 2016-02-29"),
        ("after 2023-08-15", "above 2023-08-15"),
        ("on or after 15th August, 2023", "at least 2023-08-15"),
        ("before 8/15/2023", "below 2023-08-15"),
        ("released on 13.02.2015", "2015-02-13"),
        ("Sept. 2019 or later", "at least 2019-09-01"),
        ("between November and February 2016", "at least 2015-11-01; at most 2016-02-29"),
        ("between 2015 and March 2016", "at least 2015-01-01; at most 2016-03-31"),
        ("March 3 to 10, 2016", "at least 2016-03-03; at most 2016-03-10"),
        ("before the end of March 2016", "at most 2016-03-31"),
        ("released in Q2 2015", "at least 2015-04-01; at most 2015-06-30"),
        ("the last 30 days", "at least 2024-04-15; at most 2024-05-15"),
        ("released in the past month", "at least 2024-04-15; at most 2024-05-15"),
        ("from last month", "at least 2024-04-01; at most 2024-04-30"),
        ("new this week", "at least 2024-05-13; at most 2024-05-19"),
        ("since June", "at least 2023-06-01"),
        ("came out yesterday", "2024-05-14"),
        ("this year's comedies", "year: 2024; genres: Comedy"),
        ("less than 2 weeks old", "at least 2024-05-01"),
        ("nothing older than 6 months", "at least 2023-11-15"),
        ("not before March 2016", "at least 2016-03-01"),
        ("nothing from the last 30 days", "not (2024-04-15 to 2024-05-15)"),
        ("nothing released this year", "year: not 2024"),
        ("no comedies released after June 2015", "not (genres: Comedy; above 2015-06-30)"),
    ],
)
def test_a_time_bounds_the_column_of_dates(films, request_, expected):
    assert required(request_, films) == expected


@pytest.mark.parametrize(
    "request_",
    [
        "something for today",
        "I have been ill since Monday",
        "Since June I have been ill",
        "I need it before June",
        "a wedding in June",
        "set in June 1944",
        "going out tonight",
        "the curry I made yesterday",
        "it must last 30 days",
        "like Seven Days in May",
    ],
)
def test_the_users_own_times_and_those_of_plots_and_titles_bound_nothing(films, request_):
    assert required(request_, films) == ""


def test_a_month_can_be_a_first_name(films):
    assert required("from August Wilson", films) == "director: August Wilson"


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("before 03/04/2016", "read as 2016-04-03"),
        ("before 30 February 2016", "no such day"),
        ("updated since June", "was not checked"),
    ],
)
def test_a_doubtful_date_has_a_note(films, request_, expected):
    assert expected in notes(request_, films)


def test_a_bound_on_dates_can_be_passed_back_as_a_filter(films):
    (constraint,) = parse_request("before March 2016", films)["constraints"]
    assert validate_constraint(constraint, films.catalog) == constraint


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("written before 1900", "original_publication_year: below 1900"),
        ("originally published after 1970", "original_publication_year: above 1970"),
        ("published before 1900", "original_publication_year: below 1900"),
        ("a 2019 edition", "year_published: 2019"),
        ("added after 2019 and before 2022", "date_added: above 2019-12-31; date_added: below 2022-01-01"),
        ("first published after June 2015", "original_publication_year: above 2015"),
    ],
)
def test_the_words_or_the_values_choose_the_column(books, request_, expected):
    assert required(request_, books) == expected


def test_the_words_that_choose_the_column_are_not_searched_for(books):
    assert parse_request("originally published before 1970", books)["query"] == ""


def test_a_choice_between_columns_is_said(books):
    assert "could also mean original_publication_year" in notes("published after 2010", books)


def test_a_month_against_a_column_of_years_is_said(books):
    assert "only years" in notes("first published after June 2015", books)


def test_a_standing_rule_moves_with_the_day(tmp_path, monkeypatch):
    (tmp_path / "items.csv").write_text(FILMS, encoding="utf-8")
    context = Context(data=str(tmp_path), model="none")
    Memory("ann", context).add("only films from the last 30 days")

    def recommend():
        return [item["id"] for item in shield.invoke({"user": "ann"}, context=context)["items"]]

    assert recommend() == ["3"]
    set_today(monkeypatch, date(2015, 9, 20))
    assert recommend() == ["2"]


def test_a_style_of_a_decade_is_not_when_a_shop_listed_it(tmp_path):
    shop = build_vocabulary("id,title,created_at\n1,Dress,2023-01-05\n", tmp_path)
    assert required("a dress from the 80s", shop) == ""
