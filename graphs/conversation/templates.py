"""Wishes, items and questions in plain words. Code writes them from the data, so all that they say is true."""

import re
from collections.abc import Sequence

from ...core.text import join_words, truncate
from ...recsys.catalog.catalog import Item
from ...recsys.catalog.filters import (
    BOUND_OPERATORS,
    Constraint,
    constraint_fields,
    constraint_values,
    describe_constraint,
)
from ...recsys.dialogue.preferences import Preferences
from ...recsys.dialogue.questions import PERFORMER_FIELDS, Question
from ...recsys.engine.base import Engine
from ...recsys.grammar.quantities.sort_preferences import SortPreference
from ...recsys.grammar.units import NumericColumn
from ...recsys.text.titles import split_year, to_main_title, to_natural_title
from ...recsys.text.tokens import singularize

MAX_NAMED_ITEMS = 5
_OF_YEARS = {"min": "{} or later", "max": "{} or earlier", "above": "after {}", "below": "before {}"}
_OF_AMOUNTS = {"min": "at least {}", "max": "at most {}", "above": "over {}", "below": "under {}"}


def format_preferences(wishes: Preferences, engine: Engine) -> str:
    """ "Comedy, 1990s, like Groundhog Day". Empty if nothing is wished for."""
    bounded = {field for constraint in wishes["constraints"] for field in constraint_fields(constraint)}
    wanted = {mood["source"] for mood in wishes["moods"] if mood["op"] != "none"}
    parts = [
        *(f"“{truncate(topic, 60)}”" for topic in wishes["topics"]),
        *format_constraints(wishes["constraints"], engine),
        " or ".join(" ".join(format_constraints(side, engine)) for side in wishes["alternatives"]),
        *dict.fromkeys("not too " * (mood["source"] not in wanted) + mood["source"] for mood in wishes["moods"]),
        *(f"ideally {phrase}" for phrase in format_constraints(wishes["preferences"], engine)),
        *(format_sort_preference(own, engine) for own in wishes["leanings"] if own["field"] not in bounded),
        f"like {format_item_names(wishes['liked'], engine)}" if wishes["liked"] else "",
    ]
    return ", ".join(filter(None, parts))


def format_constraints(constraints: Sequence[Constraint], engine: Engine) -> list[str]:
    """One for each constraint, and one for both ends of a range."""
    written = []
    for constraint in constraints:
        if not (measure := find_numeric_column(constraint_fields(constraint)[0], engine)):
            written.append(_values(constraint, engine))
            continue
        ends = [own for own in constraints if own["field"] == constraint["field"]] * (
            constraint["op"] in BOUND_OPERATORS
        )
        written.append(_range(ends, measure) or _bound(constraint, measure))
    return list(dict.fromkeys(written))


def format_sort_preference(leaning: SortPreference, engine: Engine) -> str:
    high, measure = leaning["sign"] > 0, find_numeric_column(leaning["field"] or "", engine)
    if not measure:
        return "popular" if high else "little known"
    if "year" in measure.dimensions:
        return "newer" if high else "older"
    return f"{'higher' if high else 'lower'} {_amount(measure, 0)[0]}"


def format_item_names(ids: Sequence[str], engine: Engine) -> str:
    titles = [truncate(to_main_title(title), 60) for title in engine.get_titles(engine.rows(ids))]
    more = [f"{len(titles) - MAX_NAMED_ITEMS:,} more"] if len(titles) > MAX_NAMED_ITEMS else []
    return join_words(titles[:MAX_NAMED_ITEMS] + more)


def format_headline(item: Item) -> str:
    year = item.attributes.get("year") if split_year(item.title)[1] is None else None
    return truncate(to_natural_title(item.title), 150) + (f" ({year})" if year else "")


def format_blurb(item: Item, engine: Engine, length: int) -> str:
    return next(
        (truncate(item.attributes[name], length) for name in engine.catalog.prose_columns if item.text_values(name)), ""
    )


def format_attributes(item: Item, engine: Engine) -> str:
    """All that the catalogue holds on it but its prose, its codes and its counts."""
    catalog, measures = engine.catalog, engine.vocabulary.numeric_columns
    mains = {measure.name for kind in ("year", "rating") if (measure := measures.find_primary(kind))}
    amounts = [own.name for own in measures if own.unit or own.dimensions & {"price", "pages"} or len(measures) <= 5]
    telling = {
        *catalog.label_columns,
        *catalog.people_columns,
        *catalog.flag_columns,
        *catalog.date_columns,
        *mains,
        *amounts,
    }
    told = [
        format_attribute(item, field, engine)
        for field in item.attributes
        if field in telling and (field != "year" or "(" not in format_headline(item))
    ]
    text = truncate("; ".join(told), 600)
    return text[:1].upper() + text[1:]


def format_attribute(item: Item, field: str, engine: Engine) -> str:
    if measure := find_numeric_column(field, engine):
        return measure.format_value(item.attributes[field])
    return f"{_name(field)}: {', '.join(item.text_values(field)[:8])}"


def format_question(question: Question, examples: Sequence[str], engine: Engine) -> str:
    field, values, catalog = question["field"], question["values"], engine.catalog
    measure, name = find_numeric_column(field, engine), singularize(_name(field))
    if field in catalog.flag_columns:
        return f"Is “{_name(field)}” a must?"
    if measure and "year" in measure.dimensions:
        values, examples, name = [f"the {v}" for v in values], [f"the {v}" for v in examples], "decade"
    elif measure:
        return "What's your budget?" if "price" in measure.dimensions else f"What {_name(field)} would suit you?"
    values, examples = ([f"“{own}”" if "," in own else own for own in part] for part in (values, examples))
    if values:
        lead = "from" if measure else _preposition([field]) if field in catalog.people_columns else f"with the {name}"
        return f"Would you like something {lead} {join_words(values, 'or')}?"
    such = f", such as {join_words(list(examples), 'or')}" if examples else ""
    return f"Is there anyone you'd like in the cast{such}?" if name == "cast" else f"Any {name} in mind{such}?"


def find_numeric_column(field: str, engine: Engine) -> NumericColumn | None:
    return next((measure for measure in engine.vocabulary.numeric_columns if measure.name == field), None)


def _amount(measure: NumericColumn, number: object) -> tuple[str, str]:
    """The column's name, which a year does without, and the number with its unit."""
    name, amount = re.split(
        r" (?=-?\d[^ ]*(?: \D+| out of \d+)?$)", measure.format_value(float(str(number))), maxsplit=1
    )
    return "" if "year" in measure.dimensions else name, amount


def _range(bounds: Sequence[Constraint], measure: NumericColumn) -> str:
    """Empty unless both ends are given, and are in the range. Years are whole, so before 1999 is up to 1998."""
    is_year = "year" in measure.dimensions
    steps = {"min": 0, "max": 0} | ({"above": 1, "below": -1} if is_year else {})
    ends = {
        own["op"] in ("min", "above"): constraint_values(own)[0] + steps[own["op"]]
        for own in bounds
        if own["op"] in steps
    }
    if len(ends) < 2 or ends[True] > ends[False]:
        return ""
    (name, low), (_, high) = _amount(measure, ends[True]), _amount(measure, ends[False])
    if is_year and ends[True] % 10 == 0 and ends[False] == ends[True] + 9:
        return f"{low}s"
    return f"{name} {low if low == high else f'{low} to {high}'}".strip()


def _bound(constraint: Constraint, measure: NumericColumn) -> str:
    name, amount = _amount(measure, constraint_values(constraint)[0])
    if constraint["op"] in BOUND_OPERATORS:
        amount = (_OF_AMOUNTS if name else _OF_YEARS)[constraint["op"]].format(amount)
    elif constraint["op"] == "none" or len(constraint_values(constraint)) > 1:
        amount = truncate(describe_constraint(constraint).rpartition(": ")[2], 60)
    return f"{name} {amount}".strip()


def _values(constraint: Constraint, engine: Engine) -> str:
    fields, op, catalog = constraint_fields(constraint), constraint["op"], engine.catalog
    if flag := catalog.flag_columns.get(fields[0]):
        is_wanted = (constraint_values(constraint)[0] in flag[0]) != (op == "none")
        return _name(fields[0]) + ("" if is_wanted else ": no")
    values = truncate(
        join_words([str(value) for value in constraint_values(constraint)], "and" if op == "all" else "or"), 80
    )
    if fields[0] in catalog.people_columns:
        return f"{'not ' * (op == 'none')}{_preposition(fields)} {values}"
    is_cryptic = all(len(str(value)) <= 2 or str(value)[0].isdigit() for value in constraint_values(constraint))
    return f"{'no ' * (op == 'none')}{f'{_name(fields[0])} ' * is_cryptic}{values}"


def _preposition(people: Sequence[str]) -> str:
    return "with" if any(singularize(field) in PERFORMER_FIELDS for field in people) else "by"


def _name(field: str) -> str:
    return field.replace("_", " ").removeprefix("is ")
