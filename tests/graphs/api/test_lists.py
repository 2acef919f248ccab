"""A person's history, and a platform's list."""

from dataclasses import replace

import pytest

from recgraph.graphs import Memory, RecgraphError, i2agent, iagent, popular, register_data, shield
from recgraph.graphs.api.candidates import read_candidates
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.engine.record_linkage import get_matcher
from tests.scripted import get_codes, get_ids, script_model

WORKS = [
    ("1", "Heat Wave", 1990, None, None),
    ("2", "Dune", 1984, None, None),
    ("3", "Hamlet", 1948, None, None),
    ("4", "Hamlet", 1996, None, None),
    ("5", "Star Wars: A New Hope", 1977, None, None),
    ("6", "Twilight (Twilight, #1)", 2005, "Stephenie Meyer", "316015849"),
    ("7", "Twilight", 1987, "Elie Wiesel", None),
    ("8", "Thing, The", 1982, None, None),
    ("300", "Nixon", 1995, None, None),
]
SHOP = (
    "sku;Name;Brand;Price;Description\n"
    "up-2009;Sony Wireless Headphones;Sony;24,00;On-ear headphones with a long battery life\n"
    "b;JBL Tune;JBL;39,95;On-ear headphones with deep bass\n"
    "c;Anker Buds;Anker;19,99;Waterproof earbuds for running\n"
    "d;Panasonic ErgoFit;Panasonic;9,99;Wired earbuds with a microphone for calls\n"
)


@pytest.fixture
def works(context):
    names = ("item_id", "title", "year", "author", "isbn")
    register_data("works", dict(zip(names, map(list, zip(*WORKS, strict=True)), strict=True)))
    return replace(context, data="works")


@pytest.fixture
def bare(context):
    return replace(context, data=None)


@pytest.fixture
def shop(tmp_path):
    (path := tmp_path / "shop.csv").write_text(SHOP)
    return read_candidates(path)


@pytest.mark.parametrize(
    ("entry", "item"),
    [
        ({"title": "Heat"}, None),
        ({"title": "Dune", "year": 2021}, None),
        ({"title": "Dune", "year": 1985}, "2"),
        ({"title": "Dume"}, None),
        ({"title": "Hamlet"}, None),
        ({"title": "Hamlet, 1996"}, "4"),
        ({"title": "Star Wars"}, None),
        ({"title": "Star Wars", "year": 1977}, "5"),
        ({"title": "Twilight", "author": "Wiesel, Elie", "year": 2005}, "7"),
        ({"title": "Twilight by S. Meyer"}, "6"),
        ({"title": "Twilight", "author": "William Gay"}, None),
        ({"title": "Crepúsculo", "isbn": "978-0-316-01584-4"}, "6"),
        ({"title": "the thing", "id": "2"}, "8"),
        ({"title": "Thing", "year": 1983}, None),
        ({"title": "Twilight: Director's Notebook (Twilight, #4)", "author": "Stephenie Meyer"}, None),
        ({"title": "Jaws", "id": "2"}, None),
        ({"id": "2"}, "2"),
    ],
)
def test_a_row_is_matched_only_where_nothing_speaks_against_it(works, entry, item):
    engine = Resources(works).engine
    row = get_matcher(engine).match(entry).row
    assert (None if row is None else engine.catalog.ids[row]) == item


def test_a_number_among_titles_is_a_title_and_among_ids_an_id(works):
    matcher = get_matcher(Resources(works).engine)
    assert [match.row for match in matcher.match_all([{"title": "Dune"}, {"title": "300"}])] == [1, None]
    assert [match.row for match in matcher.match_all([{"title": "2"}, {"title": "300"}])] == [1, 8]


def test_a_history_sets_likes_and_dislikes_is_never_recommended_and_is_not_remembered(works):
    history = [
        {"title": "Dune", "opinion": "disliked"},
        {"title": "Nixon", "opinion": "seen"},
        {"title": "The Thing"},
        {"title": "Hamlet", "source": "mine.csv, row 5"},
        {"title": "Jaws", "source": "mine.csv, row 6"},
        {"title": "Dune"},
    ]
    given = {"history": history, "user": "ann", "disliked": ["Heat Wave"]}
    *_, state = popular.stream(given, context=works, stream_mode="values")
    assert (state["person"]["likes"], state["person"]["dislikes"]) == (["8"], ["2", "1"])
    assert sorted(get_ids(state)) == ["5", "6", "7"]
    unmatched = [note["message"] for note in state["notes"] if note["code"] == "unmatched_row"]
    assert [message.partition(":")[0] for message in unmatched] == ["mine.csv, row 5", "mine.csv, row 6"]
    assert Memory("ann", works).entries() == []


def test_a_list_is_its_own_catalogue_and_leaves_nothing_under_home(shop, bare, home):
    before = {*home.rglob("*")}
    answer = shield.invoke({"request": "earbuds below 25, anything but Sony", "candidates": shop}, context=bare)
    assert sorted(get_ids(answer)) == ["c", "d"] and "synthetic_data" not in get_codes(answer)
    assert {item["attributes"]["price"] for item in answer["items"]} == {19.99, 9.99}
    assert {*home.rglob("*")} == before


def test_with_nothing_asked_the_platforms_order_stands_and_the_demos_ids_mean_nothing(shop, bare):
    absent = [{"field": "brand", "op": "none", "value": ["Bose"]}]
    answer = shield.invoke({"candidates": shop, "filters": absent}, context=bare)
    assert get_ids(answer) == ["up-2009", "b", "c", "d"] and answer["items"][0]["title"] == "Sony Wireless Headphones"
    assert len({item["score"] for item in answer["items"]}) == 4


def test_a_like_that_the_list_lacks_counts_by_its_text(shop, bare):
    for given in ({"liked": ["wired earbuds for phone calls"]}, {"history": [{"title": "wired earbuds for calls"}]}):
        assert get_ids(shield.invoke({"candidates": shop, **given}, context=bare))[0] == "d"


def test_rules_and_feedback_hold_from_one_list_to_the_next(shop, bare):
    Memory("ann", bare).add("never Sony")
    Memory("ann", replace(bare, data="none")).feedback("JBL Tune", liked=False)
    other = [{"title": "JBL Tune", "brand": "JBL"}, {"title": "Walkman", "brand": "Sony"}, {"title": "Porta Pro"}]
    assert sorted(get_ids(shield.invoke({"user": "ann", "candidates": shop}, context=bare))) == ["c", "d"]
    assert get_ids(shield.invoke({"user": "ann", "candidates": other}, context=bare)) == ["Porta Pro"]


@pytest.mark.parametrize("graph", [iagent, i2agent], ids=["iagent", "i2agent"])
def test_the_papers_agents_rerank_a_list_and_read_nothing_of_the_demo(graph, shop, bare):
    model, context = script_model(bare, parse={"knowledge": "", "tool": "search", "keywords": "film"})
    answer = graph.invoke({"request": "for running", "liked": ["Shokz OpenRun"], "candidates": shop}, context=context)
    assert get_ids(answer) == ["c", "b", "d", "up-2009"]
    assert "Shokz OpenRun" in model.prompts("order")[-1] and "Drama" not in "".join(model.prompts())


def test_namesakes_without_ids_are_both_ranked_and_a_repeat_is_not(bare):
    hamlets = [{"title": "Hamlet", "year": year} for year in (1948, 1996, 1948)]
    answer = shield.invoke({"candidates": hamlets}, context=bare)
    assert get_ids(answer) == ["Hamlet", "Hamlet #2"] and "duplicate_candidate" in get_codes(answer)


def test_with_a_catalogue_rows_are_matched_and_a_foreign_id_is_not_trusted(works, tmp_path):
    (path := tmp_path / "list.csv").write_text(
        "id,title,year\n1,Dune,1984\n2,Jaws,1975\n9,Up,2009\n3,,\n4,Star Wars,1977\n"
    )
    answer = popular.invoke({"candidates": read_candidates(path, works)}, context=works)
    titles = {item["id"]: item["title"] for item in answer["items"]}
    assert titles == {"2": "Dune", "Jaws": "Jaws", "9": "Up", "3": "Hamlet", "5": "Star Wars: A New Hope"}
    assert "guessed_item" in get_codes(answer)


def test_a_list_with_no_titles_needs_a_catalogue(bare, tmp_path):
    (path := tmp_path / "list.csv").write_text("id\n1\n2\n")
    with pytest.raises(RecgraphError, match="has ids and no titles"):
        read_candidates(path)
    with pytest.raises(RecgraphError, match="Pass --candidates"):
        shield.invoke({}, context=replace(bare, data="none"))


def test_a_filter_on_a_column_of_the_demo_alone_still_means_the_demo(bare):
    candidates = [{"id": "x", "title": "A Quiet Harbour"}]
    filters = [{"field": "genres", "op": "none", "value": ["Horror"]}]
    assert get_ids(shield.invoke({"candidates": candidates, "filters": filters}, context=bare)) == ["x"]
