"""What holds of every file, live write and listing. The examples are seeded."""

import json
import os
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from uuid import uuid4

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recgraph import graphs
from recgraph.graphs import Context, RecgraphError
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.catalog.filters import match_constraint, parse_filter
from recgraph.recsys.grammar.parse import parse_request

EXAMPLES = int(os.environ.get("HYPOTHESIS_EXAMPLES", "12"))
seeded = settings(max_examples=EXAMPLES, deadline=None, derandomize=True, database=None)

SHOP = """id,title,brand,tags,price,stock,wireless,released,weight,description
1,Red Lamp (1999),Acme,desk|light,10.5,3,yes,2020-01-02,250 g,A lamp that stands on any desk and lights it well.
2,Blue Rug,Bolt,floor,20,0,no,2021-03-04,2 kg,A rug of wool that keeps a cold floor warm.
3,Oak Desk,Acme,desk|wood,,7,,,,
4,Tall Shelf,,wood,99,,yes,2023-12-31,900 g,A shelf with room for all of the books in a house.
5,Arm Chair,Bolt,,45,1,no,2019-07-08,1 kg,A chair to sit and read in for a whole evening.
6,Floor Lamp,Acme,floor|light,45,2,no,2019-07-09,300 g,A lamp that stands on the floor beside a chair.
"""
EVENTS = "user,item,event,time,rating\nann,1,purchase,2024-01-02,5\nann,2,view,2024-01-03,\nbob,1,return,2024-02-01,2\n"
HISTORY = "Title,Author,Year,My Rating,Date Read\nRed Lamp,Ann Lee,1999,5,2024/01/02\nOak Desk,,,1,\n"
COLUMNS = [*SHOP.partition("\n")[0].split(","), "year", "weight_g", "hidden"]
TEXTS = (
    "1|2|7|-1|0|Acme|desk|yes|no|view|purchase|return|ann|2020-01-02|0001-01-01|9999-12-31T23:59:59-23:59|1e999|1e300|"
    "nan|-inf|$1,250.00|1.234,5|250 g|5 parsecs|99999999999999999999|٣|²|½|<b></b>|['a', 1]|{}|^.*$|*|#row|"
    '\x00|\ud800|\ufeff|İ|"|,|;|\n| |'
).split("|")
texts = st.sampled_from(TEXTS) | st.text(max_size=4)
numbers = st.integers(-3, 50) | st.floats() | st.sampled_from([2**63, -(2**63) - 1, 10**400, 1e299, -1e299, 1e19])
OBJECTS = [None, True, b"1", date.min, datetime.max, Decimal("1.5"), Fraction(1, 3), np.int64(1), np.bool_(1), {1}]
scalars = texts | numbers | st.sampled_from(OBJECTS)
values = scalars | st.lists(scalars, max_size=2) | st.dictionaries(texts, scalars, max_size=1)
columns = st.sampled_from(COLUMNS)
ids = st.sampled_from("1234567")


def mostly(usual):
    """Usual values, and now and then any other, so that most examples get past the first check."""
    return st.integers(0, 7).flatmap(lambda number: values if number == 7 else usual)


def records(**fields):
    return mostly(st.fixed_dictionaries({name: mostly(field) for name, field in fields.items()}))


def lists(elements):
    return mostly(st.lists(elements, max_size=2))


OPS = st.sampled_from(["any", "all", "none", "min", "max", "above", "below"])
SYMBOLS = st.sampled_from(["=", "!=", ">=", "<=", ">", "<"])
expressions = st.builds("{}{}{}".format, columns, SYMBOLS, texts)
filters = st.recursive(
    records(field=columns | st.lists(columns, max_size=2), op=OPS, value=texts | numbers | st.lists(texts, max_size=2)),
    lambda parts: records(op=st.sampled_from(["and", "or", "not"]), value=st.lists(parts, max_size=2)),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.fixture
def shop(folder):
    (folder / "shop.csv").write_text(SHOP)
    (folder / "events.csv").write_text(EVENTS)
    graphs.import_data(name := uuid4().hex, folder / "shop.csv", folder / "events.csv", embed=False)
    return name


def list_items(shop, **inputs):
    return graphs.popular.invoke(inputs, context=Context(data=shop, model="none"))


def check_still_serves(shop):
    json.dumps(list_items(shop, request="a lamp", user="ann", seen="allow"), allow_nan=False)


def run_property(strategy, check):
    """Run a check on each example. It may raise only our own error."""

    @seeded
    @given(strategy)
    def run(example):
        with suppress(RecgraphError):
            check(example)

    run()


@st.composite
def mutations(draw, sample):
    """The bytes of a sample with some cells replaced, in some format, and perhaps cut or overwritten."""
    rows = [line.split(",") for line in sample.splitlines()]
    for _ in range(draw(st.integers(0, 3))):
        row = draw(st.sampled_from(rows))
        row[draw(st.integers(0, len(row) - 1))] = draw(texts | columns)
    suffix = draw(st.sampled_from([".csv", ".csv", ".tsv", ".txt", ".json", ".jsonl"]))
    if "json" in suffix:
        objects = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
        draw(st.sampled_from(objects))[draw(st.sampled_from(rows[0]))] = draw(values)
        lines = [json.dumps(each, default=str) for each in objects]
        text = f"[{','.join(lines)}]" if suffix == ".json" else "\n".join(lines)
    else:
        text = "\n".join(map(draw(st.sampled_from(",,;\t")).join, rows))
    content = text.encode(draw(st.sampled_from(["utf-8", "utf-8", "utf-16", "cp1252"])), "replace")
    if draw(st.integers(0, 3)) == 3:
        start = draw(st.integers(0, len(content)))
        content = content[:start] + draw(st.binary(max_size=3)) + content[start + draw(st.integers(0, 500)) :]
        suffix = draw(st.sampled_from([suffix] * 4 + [".parquet", ".xlsx", ".csv.gz"]))
    return suffix, content


READERS = {
    "items": (SHOP, lambda shop, path: graphs.import_data(uuid4().hex, path, embed=False)),
    "interactions": (EVENTS, lambda shop, path: graphs.import_data(shop, None, path, embed=False)),
    "history": (HISTORY, lambda shop, path: list_items(shop, history=graphs.read_history(path))),
    "candidates": (SHOP, lambda shop, path: graphs.read_candidates(path, Context(data=shop))),
    "upsert": (SHOP, graphs.upsert_items),
    "events": (EVENTS, graphs.add_events),
}


@pytest.mark.parametrize("reader", READERS)
def test_any_file_is_read_or_refused(shop, folder, reader):
    sample, read = READERS[reader]

    def check(file):
        suffix, content = file
        (path := folder / f"{reader}{suffix}").write_bytes(content)
        read(shop, path)

    run_property(mutations(sample), check)
    check_still_serves(shop)


item_rows = st.builds(
    dict.__or__, st.fixed_dictionaries({"id": mostly(ids)}), st.dictionaries(columns, values, max_size=2)
)
event_rows = st.builds(
    dict.__or__,
    st.fixed_dictionaries(
        {"user": mostly(texts), "item": mostly(ids), "event": mostly(st.sampled_from(["view", "return"]))}
    ),
    st.dictionaries(st.sampled_from(["time", "rating", "order", "request_id", "text"]), scalars, max_size=2),
)
WRITES = {
    "upsert_items": lists(mostly(item_rows)),
    "remove_items": lists(scalars),
    "add_events": lists(mostly(event_rows)),
}


@pytest.mark.parametrize("write", WRITES)
def test_any_batch_is_stored_or_refused_and_the_data_still_serves_and_folds(shop, write):
    def check(batch):
        getattr(graphs, write)(shop, batch)
        try:
            check_still_serves(shop)
        except RecgraphError as error:
            pytest.fail(str(error))

    run_property(WRITES[write], check)
    graphs.fold_data(shop)
    check_still_serves(shop)


def some_of(**parts):
    choices = [st.fixed_dictionaries({name: part}) for name, part in parts.items()]
    return st.lists(st.one_of(choices), min_size=1, max_size=2).map(lambda chosen: chosen[0] | chosen[-1])


def test_any_policy_is_set_or_refused(shop):
    policies = some_of(
        filters=lists(filters | expressions),
        private=lists(mostly(columns)),
        boosts=lists(records(filter=filters | expressions, factor=numbers)),
        pins=lists(records(item=ids, position=numbers, query=texts)),
        cap=records(field=columns, max=numbers),
        half_life_days=mostly(numbers),
    )

    def check(policy):
        stored = graphs.set_policy(shop, policy)
        assert graphs.set_policy(shop, json.loads(json.dumps(stored))) == stored
        check_still_serves(shop)

    run_property(mostly(policies), check)


def test_any_listing_is_answered_or_refused(shop):
    listings = some_of(
        request=mostly(texts),
        user=mostly(texts),
        filters=lists(filters),
        sort=lists(records(field=columns, order=st.sampled_from(["asc", "desc"]))),
        facets=lists(mostly(columns)),
        offset=mostly(numbers),
        k=mostly(numbers),
        seen=mostly(st.just("allow")),
        liked=lists(scalars),
        exclude=lists(scalars),
        candidates=lists(ids | records(id=texts, title=texts)),
        history=lists(records(title=texts, year=numbers)),
    )
    run_property(listings, lambda inputs: json.dumps(list_items(shop, **inputs), allow_nan=False))


def compounds(parts):
    operators = st.sampled_from(["and", "or", "not"])
    return st.fixed_dictionaries({"op": operators, "value": st.lists(parts, min_size=1, max_size=2)})


VALID_FILTERS = st.recursive(
    st.one_of(
        st.builds("{}{}{}".format, st.sampled_from(["price", "stock", "price,stock"]), SYMBOLS, st.integers(0, 50)),
        st.builds("released{}{}".format, SYMBOLS, st.sampled_from(["2019-07-08", "2021-03-04", "2030-01-01"])),
        st.builds(
            str.format,
            st.sampled_from(
                ["brand{}Acme", "tags{}desk,wood", "brand,tags{}Bolt", "wireless{}yes", "description{}lamp"]
            ),
            st.sampled_from(["=", "!="]),
        ),
    ).map(parse_filter),
    compounds,
    max_leaves=4,
)


def test_a_filter_and_its_negation_split_the_catalogue(shop):
    graphs.upsert_items(shop, [{"id": "7", "title": "Bare Stool"}, {"id": "1", "price": None}])

    @seeded
    @given(VALID_FILTERS)
    def check(constraint):
        sides = [list_items(shop, filters=[side]) for side in (constraint, {"op": "not", "value": [constraint]})]
        assert sorted(item["id"] for side in sides for item in side["items"]) == list("1234567")
        assert sum(side["total"] for side in sides) == 7

    check()


def test_a_bound_in_words_and_its_refusal_split_the_items_that_have_a_value(shop):
    engine = Resources(Context(data=shop)).engine
    has_price = ~np.isnan(engine.catalog.number_columns["price"])

    def find_matches(request):
        (constraint,) = parse_request(request, engine.vocabulary)["constraints"]
        return match_constraint(engine.catalog, constraint)

    @seeded
    @given(st.sampled_from(["under", "over", "more than", "less than"]), st.sampled_from([5, 10.5, 20, 45, 99]))
    def check(words, amount):
        wanted = find_matches(f"{words} ${amount}")
        refused = find_matches(f"nothing {words} ${amount}")
        assert (wanted.astype(int) + refused == has_price).all()

    check()


def test_a_cap_beyond_any_count_caps_nothing(shop):
    graphs.set_policy(shop, {"cap": {"field": "brand", "max": 10**30}})
    assert list_items(shop)["total"] == 6


def test_a_spreadsheets_day_number_is_not_taken_for_seconds(shop, folder):
    (path := folder / "days.csv").write_text("user,item,event,time\ncat,1,view,45313.5\n")
    with pytest.raises(RecgraphError, match="may be a spreadsheet's number for a day"):
        graphs.add_events(shop, path)
    path.write_text("user,item,event,date\ncat,1,view,45313.5\n")
    graphs.add_events(shop, path)
    repeat = {"user": "cat", "item": "1", "event": "view", "time": "2024-01-22T12:00:00Z"}
    assert graphs.add_events(shop, [repeat])["repeated"] == 1


def test_a_year_beyond_the_calendar_breaks_no_request(shop):
    graphs.upsert_items(shop, [{"id": "1", "year": 1e30}])
    check_still_serves(shop)


@pytest.mark.parametrize("price", ["\ud800", 10**5000], ids=["half a character", "5,000 digits"])
def test_a_number_that_cannot_be_printed_is_refused(shop, price):
    with pytest.raises(RecgraphError, match="Row 1 of the items"):
        graphs.upsert_items(shop, [{"id": "1", "price": price}])
