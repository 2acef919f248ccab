"""What holds of every request. The examples are seeded."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recgraph.recsys.catalog.filters import constraint_values, validate_constraint
from recgraph.recsys.grammar import lexicon
from recgraph.recsys.grammar.parse import parse_request
from tests.sheets import SHEETS, load_vocabulary

seeded = settings(max_examples=200, deadline=None, derandomize=True, database=None)

TABLES = (
    lexicon.COMPARATORS,
    lexicon.TRAILING_COMPARATORS,
    lexicon.SORT_WORDS,
    lexicon.DEGREE_WORDS,
    lexicon.STOCK_PHRASES,
)
WORDS = [" ".join(key) for table in (*TABLES, lexicon.UNITS) for key in table]
CUES = [" ".join(key) for key in lexicon.CUES]
NUMBERS = "0 1 2 4.5 8 20 24,99 1.250 1,000.5 1995 2000 90s 8/10 1k ½ ٣ 99999999999999999999".split()
MARKS = [*'$€%()",.-+/&:', "or", "and", "no", "not", "than", "between", "to", "of", "by", "for", "years old", "like"]


PIECES = st.one_of(*map(st.sampled_from, (WORDS, NUMBERS, MARKS, CUES)), st.text(max_size=3))


@pytest.fixture(scope="module")
def vocabularies(demo):
    return {"demo": demo.vocabulary} | {sheet: load_vocabulary(sheet) for sheet in SHEETS}


@settings(seeded, max_examples=400)
@given(st.sampled_from(["demo", *SHEETS]), st.sampled_from([" ", " ", ""]), st.booleans(), st.data())
def test_any_text_gives_plain_data_and_constraints_that_are_valid(vocabularies, sheet, gap, standing, data):
    vocabulary = vocabularies[sheet]
    catalog = vocabulary.catalog
    catalog_words = [*catalog.titles[:3], *(name.replace("_", " ") for name in catalog.column_types)]
    catalog_words += [value for values in catalog.rows_by_value.values() for value in list(values)[:3]]
    request = gap.join(data.draw(st.lists(PIECES | st.sampled_from(catalog_words), max_size=10)))
    parsed = parse_request(request, vocabulary, standing=standing)
    assert json.loads(json.dumps(parsed, allow_nan=False)) == parsed
    for constraint in parsed["constraints"] + parsed["preferences"]:
        assert validate_constraint(constraint, catalog) == constraint
        assert constraint["source"] in request


BEFORE = {"under": "below", "less than": "below", "at most": "max", "up to": "max", "no more than": "max"}
BEFORE |= {"over": "above", "more than": "above", "at least": "min", "no less than": "min"}
AFTER = {"or less": "max", "or more": "min", "and up": "min"}


def amounts(field, numbers, forms):
    """A bound in any wording. `forms` has ways to write an amount, and what one of it is in the column's unit."""

    @st.composite
    def clause(draw):
        number, form = draw(numbers), draw(st.sampled_from(list(forms)))
        amount = form.format(f"{number:g}".replace(".", draw(st.sampled_from(".,"))))
        words = draw(st.sampled_from([*BEFORE, *AFTER]))
        text = f"{words} {amount}" if words in BEFORE else f"{amount} {words}"
        return text, (field, (BEFORE | AFTER)[words], round(number * forms[form], 6))

    return clause()


def values(field, names, forms):
    pairs = [(form.format(name), (field, op, name)) for name in names for form, op in forms.items()]
    return st.sampled_from(pairs)


def tenths(low, high):
    return st.integers(10 * low, 10 * high).map(lambda number: number / 10)


CLAUSES = [
    amounts("sale_price", tenths(200, 2500), {"${}": 1, "{} €": 1, "{} euros": 1, "USD {}": 1}),
    amounts("weight_g", tenths(1, 4), {"{} kg": 1000, "{}kg": 1000, "{} lbs": 453.59237}),
    amounts("ram_gb", st.integers(4, 64), {"{}GB RAM": 1, "{} gigabytes of memory": 1}),
    amounts("battery_hours", tenths(2, 20), {"{} hours of battery": 1, "{} hrs": 1}),
    amounts("avg_rating", tenths(3, 5), {"{} stars": 2, "{} out of 5": 2, "{}/10": 1}),
    amounts("reviews", st.integers(10, 4000), {"{} reviews": 1, "{} ratings": 1}),
    values("manufacturer", ["Apple", "Hewlett Packard", "Sharp"], {"from {}": "all", "anything but {}": "none"}),
    values("type", ["Ultrabook", "Gaming Laptop"], {"{}s": "all", "no {}s": "none"}),
    st.sampled_from([("in stock", ("in_stock", "all", "yes")), ("no touchscreen", ("touchscreen", "none", "yes"))]),
]
requests = st.lists(st.sampled_from(CLAUSES), min_size=1, max_size=4, unique_by=id).flatmap(lambda c: st.tuples(*c))


def meaning(request, vocabulary):
    constraints = parse_request(request, vocabulary)["constraints"]
    return sorted((c["field"], c["op"], value) for c in constraints for value in constraint_values(c))


@seeded
@given(requests, st.sampled_from([", ", "; ", ". ", " and "]))
def test_a_generated_request_gives_back_its_constraints(vocabularies, clauses, joint):
    request = joint.join(text for text, _ in clauses)
    assert meaning(request, vocabularies["laptops"]) == sorted(meant for _, meant in clauses), request


@seeded
@given(
    requests,
    st.sampled_from([str.lower, str.upper, str.title]),
    st.sampled_from([" ", "  ", "\t", "\u00a0"]),
    st.data(),
)
def test_case_spacing_and_the_order_of_clauses_do_not_matter(vocabularies, clauses, case, space, data):
    texts = [text for text, _ in clauses]
    varied = case(space + ", ".join(data.draw(st.permutations(texts))) + space).replace(" ", space)
    assert meaning(varied, vocabularies["laptops"]) == meaning(", ".join(texts), vocabularies["laptops"]), varied
