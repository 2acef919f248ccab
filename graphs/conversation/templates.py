"""Wishes, items and questions in plain words. Code writes them from the data, so all that they say is true."""

import re
from collections.abc import Sequence

from ...core.text import clipped, listed
from ...recsys.catalog.catalog import Item
from ...recsys.catalog.filters import BOUNDS, Constraint, describe, fields_of, values_of
from ...recsys.dialogue.preferences import Wishes
from ...recsys.dialogue.questions import PERFORMERS, Question
from ...recsys.engine.base import Engine
from ...recsys.grammar.quantities.sort_preferences import Leaning
from ...recsys.grammar.units import Measure
from ...recsys.text.titles import main_title, natural_title, split_year
from ...recsys.text.tokens import singular

MOST_NAMED = 5
_OF_YEARS = {"min": "{} or later", "max": "{} or earlier", "above": "after {}", "below": "before {}"}
_OF_AMOUNTS = {"min": "at least {}", "max": "at most {}", "above": "over {}", "below": "under {}"}


def summary(wishes: Wishes, engine: Engine) -> str:
    """ "Comedy, 1990s, like Groundhog Day". Empty if nothing is wished for."""
    bounded = {field for constraint in wishes["constraints"] for field in fields_of(constraint)}
    wanted = {mood["source"] for mood in wishes["moods"] if mood["op"] != "none"}
    parts = [
        *(f"“{clipped(topic, 60)}”" for topic in wishes["topics"]),
        *phrases(wishes["constraints"], engine),
        " or ".join(" ".join(phrases(side, engine)) for side in wishes["alternatives"]),
        *dict.fromkeys("not too " * (mood["source"] not in wanted) + mood["source"] for mood in wishes["moods"]),
        *(f"ideally {phrase}" for phrase in phrases(wishes["preferences"], engine)),
        *(leaning_of(own, engine) for own in wishes["leanings"] if own["field"] not in bounded),
        f"like {names(wishes['liked'], engine)}" if wishes["liked"] else "",
    ]
    return ", ".join(filter(None, parts))


def phrases(constraints: Sequence[Constraint], engine: Engine) -> list[str]:
    """One for each constraint, and one for both ends of a range."""
    written = []
    for constraint in constraints:
        if not (measure := measure_of(fields_of(constraint)[0], engine)):
            written.append(_values(constraint, engine))
            continue
        ends = [own for own in constraints if own["field"] == constraint["field"]] * (constraint["op"] in BOUNDS)
        written.append(_range(ends, measure) or _bound(constraint, measure))
    return list(dict.fromkeys(written))


def leaning_of(leaning: Leaning, engine: Engine) -> str:
    high, measure = leaning["sign"] > 0, measure_of(leaning["field"] or "", engine)
    if not measure:
        return "popular" if high else "little known"
    if "year" in measure.dimensions:
        return "newer" if high else "older"
    return f"{'higher' if high else 'lower'} {_amount(measure, 0)[0]}"


def names(ids: Sequence[str], engine: Engine) -> str:
    titles = [clipped(main_title(title), 60) for title in engine.titles_of(engine.rows(ids))]
    more = [f"{len(titles) - MOST_NAMED:,} more"] if len(titles) > MOST_NAMED else []
    return listed(titles[:MOST_NAMED] + more)


def headline(item: Item) -> str:
    year = item.attributes.get("year") if split_year(item.title)[1] is None else None
    return clipped(natural_title(item.title), 150) + (f" ({year})" if year else "")


def blurb(item: Item, engine: Engine, length: int) -> str:
    return next((clipped(item.attributes[name], length) for name in engine.catalog.prose if item.cell(name)), "")


def facts(item: Item, engine: Engine) -> str:
    """All that the catalogue holds on it but its prose, its codes and its counts."""
    catalog, measures = engine.catalog, engine.vocabulary.measures
    mains = {measure.name for kind in ("year", "rating") if (measure := measures.main(kind))}
    amounts = [own.name for own in measures if own.unit or own.dimensions & {"price", "pages"} or len(measures) <= 5]
    telling = {*catalog.labels, *catalog.people, *catalog.flags, *catalog.dates, *mains, *amounts}
    told = [
        fact(item, field, engine)
        for field in item.attributes
        if field in telling and (field != "year" or "(" not in headline(item))
    ]
    text = clipped("; ".join(told), 600)
    return text[:1].upper() + text[1:]


def fact(item: Item, field: str, engine: Engine) -> str:
    if measure := measure_of(field, engine):
        return measure.told(item.attributes[field])
    return f"{_name(field)}: {', '.join(item.cell(field)[:8])}"


def worded(question: Question, examples: Sequence[str], engine: Engine) -> str:
    field, values, catalog = question["field"], question["values"], engine.catalog
    measure, name = measure_of(field, engine), singular(_name(field))
    if field in catalog.flags:
        return f"Is “{_name(field)}” a must?"
    if measure and "year" in measure.dimensions:
        values, examples, name = [f"the {v}" for v in values], [f"the {v}" for v in examples], "decade"
    elif measure:
        return "What's your budget?" if "price" in measure.dimensions else f"What {_name(field)} would suit you?"
    values, examples = ([f"“{own}”" if "," in own else own for own in part] for part in (values, examples))
    if values:
        lead = "from" if measure else _preposition([field]) if field in catalog.people else f"with the {name}"
        return f"Would you like something {lead} {listed(values, 'or')}?"
    such = f", such as {listed(list(examples), 'or')}" if examples else ""
    return f"Is there anyone you'd like in the cast{such}?" if name == "cast" else f"Any {name} in mind{such}?"


def measure_of(field: str, engine: Engine) -> Measure | None:
    return next((measure for measure in engine.vocabulary.measures if measure.name == field), None)


def _amount(measure: Measure, number: object) -> tuple[str, str]:
    """The column's name, which a year does without, and the number with its unit."""
    name, amount = re.split(r" (?=-?\d[^ ]*(?: \D+| out of \d+)?$)", measure.told(float(str(number))), maxsplit=1)
    return "" if "year" in measure.dimensions else name, amount


def _range(bounds: Sequence[Constraint], measure: Measure) -> str:
    """Empty unless both ends are given, and are in the range. Years are whole, so before 1999 is up to 1998."""
    is_year = "year" in measure.dimensions
    steps = {"min": 0, "max": 0} | ({"above": 1, "below": -1} if is_year else {})
    ends = {own["op"] in ("min", "above"): values_of(own)[0] + steps[own["op"]] for own in bounds if own["op"] in steps}
    if len(ends) < 2 or ends[True] > ends[False]:
        return ""
    (name, low), (_, high) = _amount(measure, ends[True]), _amount(measure, ends[False])
    if is_year and ends[True] % 10 == 0 and ends[False] == ends[True] + 9:
        return f"{low}s"
    return f"{name} {low if low == high else f'{low} to {high}'}".strip()


def _bound(constraint: Constraint, measure: Measure) -> str:
    name, amount = _amount(measure, values_of(constraint)[0])
    if constraint["op"] in BOUNDS:
        amount = (_OF_AMOUNTS if name else _OF_YEARS)[constraint["op"]].format(amount)
    elif constraint["op"] == "none" or len(values_of(constraint)) > 1:
        amount = clipped(describe(constraint).rpartition(": ")[2], 60)
    return f"{name} {amount}".strip()


def _values(constraint: Constraint, engine: Engine) -> str:
    fields, op, catalog = fields_of(constraint), constraint["op"], engine.catalog
    if flag := catalog.flags.get(fields[0]):
        is_wanted = (values_of(constraint)[0] in flag[0]) != (op == "none")
        return _name(fields[0]) + ("" if is_wanted else ": no")
    values = clipped(listed([str(value) for value in values_of(constraint)], "and" if op == "all" else "or"), 80)
    if fields[0] in catalog.people:
        return f"{'not ' * (op == 'none')}{_preposition(fields)} {values}"
    is_cryptic = all(len(str(value)) <= 2 or str(value)[0].isdigit() for value in values_of(constraint))
    return f"{'no ' * (op == 'none')}{f'{_name(fields[0])} ' * is_cryptic}{values}"


def _preposition(people: Sequence[str]) -> str:
    return "with" if any(singular(field) in PERFORMERS for field in people) else "by"


def _name(field: str) -> str:
    return field.replace("_", " ").removeprefix("is ")
