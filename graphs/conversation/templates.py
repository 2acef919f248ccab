"""Preferences, items and questions in plain words. They are written from the data, so all that they say is true."""

from collections.abc import Sequence

from ...core.text import join_words, truncate
from ...recsys.catalog.catalog import Item
from ...recsys.catalog.filters import (
    BOUND_OPERATORS,
    Constraint,
    constraint_fields,
    constraint_parts,
    constraint_values,
    describe_constraint,
    is_compound,
)
from ...recsys.dialogue.preferences import Preferences
from ...recsys.dialogue.questions import PERFORMER_FIELDS, Question
from ...recsys.engine.base import Engine
from ...recsys.grammar.quantities.sort_preferences import SortPreference
from ...recsys.grammar.units import NumericColumn
from ...recsys.text.titles import split_year, to_main_title, to_natural_title
from ...recsys.text.tokens import singularize

INDENT = "   "
"""Starts the lines below an item's headline."""
MAX_NAMED_ITEMS = 5
MAX_PHRASE_LENGTH = 60
"""The longest title or quotation within a sentence."""
_MAX_HEADLINE_LENGTH = 150
_MAX_ATTRIBUTES_LENGTH = 600
_MAX_VALUES_LENGTH = 80
_MAX_ATTRIBUTE_VALUES = 8
_FEW_NUMERIC_COLUMNS = 5
_YEAR_BOUND_TEMPLATES = {"min": "{} or later", "max": "{} or earlier", "above": "after {}", "below": "before {}"}
_AMOUNT_BOUND_TEMPLATES = {"min": "at least {}", "max": "at most {}", "above": "over {}", "below": "under {}"}


def format_preferences(preferences: Preferences, engine: Engine) -> str:
    """Return the dialogue state as in "Comedy, 1990s, like Groundhog Day", or "" if it is empty."""
    constraints = preferences["constraints"]
    parts = [f"“{truncate(topic, MAX_PHRASE_LENGTH)}”" for topic in preferences["topics"]]
    parts += format_constraints(constraints, engine)
    wanted_moods = {mood["source"] for mood in preferences["moods"] if mood["op"] != "none"}
    for mood in dict.fromkeys(hint["source"] for hint in preferences["moods"]):
        parts.append(mood if mood in wanted_moods else f"not too {mood}")
    parts += [f"ideally {phrase}" for phrase in format_constraints(preferences["preferences"], engine)]
    constrained = {field for constraint in constraints for field in constraint_fields(constraint)}
    for sort in preferences["leanings"]:
        if sort.get("exact") or sort["field"] not in constrained:
            parts.append(format_sort_preference(sort, engine))
    if preferences["liked"]:
        parts.append(f"like {format_item_names(preferences['liked'], engine)}")
    return ", ".join(filter(None, parts))


def format_constraints(constraints: Sequence[Constraint], engine: Engine) -> list[str]:
    """Return a distinct phrase for each constraint. The two ends of a range share one."""
    phrases = []
    for constraint in constraints:
        column = find_numeric_column(constraint_fields(constraint)[0], engine)
        if is_compound(constraint):
            phrases.append(_format_compound(constraint, engine))
        elif not column and constraint["op"] in BOUND_OPERATORS:  # a date
            bound = _YEAR_BOUND_TEMPLATES[constraint["op"]].format(constraint["value"])
            phrases.append(f"{_format_column_name(constraint_fields(constraint)[0])} {bound}")
        elif not column:
            phrases.append(_format_value_constraint(constraint, engine))
        elif constraint["op"] in BOUND_OPERATORS:
            same_field = [other for other in constraints if other["field"] == constraint["field"]]
            phrases.append(_format_range(same_field, column) or _format_number_constraint(constraint, column))
        else:
            phrases.append(_format_number_constraint(constraint, column))
    return list(dict.fromkeys(phrases))


def format_sort_preference(sort: SortPreference, engine: Engine) -> str:
    """Return a phrase such as "popular", "newer" or "lower price"."""
    column = find_numeric_column(sort["field"] or "", engine)
    if sort["field"] and not column:
        name = _format_column_name(sort["field"])
        higher, lower = f"by {name}, descending", f"by {name}, ascending"
    elif not column:
        higher, lower = "popular", "little known"
    elif "year" in column.dimensions:
        higher, lower = "newer", "older"
    else:
        name, _ = _format_amount(column, 0)
        higher, lower = f"higher {name}", f"lower {name}"
    return higher if sort["sign"] > 0 else lower


def format_item_names(ids: Sequence[str], engine: Engine) -> str:
    """Return the items' titles as in "Jaws, Alien and Heat". Beyond `MAX_NAMED_ITEMS`, they are only counted."""
    titles = engine.get_titles(engine.rows(ids))
    names = [truncate(to_main_title(title), MAX_PHRASE_LENGTH) for title in titles[:MAX_NAMED_ITEMS]]
    if len(titles) > MAX_NAMED_ITEMS:
        names.append(f"{len(titles) - MAX_NAMED_ITEMS:,} more")
    return join_words(names)


def format_headline(item: Item) -> str:
    """Return the item's title, with its year in brackets if it has one."""
    headline = truncate(to_natural_title(item.title), _MAX_HEADLINE_LENGTH)
    year = item.attributes.get("year")
    if year and split_year(item.title)[1] is None:
        return f"{headline} ({year})"
    return headline


def format_blurb(item: Item, engine: Engine, max_length: int) -> str:
    """Return the start of the item's first prose column that has text, or "" if none has."""
    for field in engine.catalog.prose_columns:
        if item.text_values(field):
            return truncate(item.attributes[field], max_length)
    return ""


def format_attributes(item: Item, engine: Engine) -> str:
    """Return one line with all of the item's attributes but its prose, its codes and its counts."""
    catalog = engine.catalog
    numeric_columns = engine.vocabulary.numeric_columns
    fields = {*catalog.label_columns, *catalog.people_columns, *catalog.flag_columns, *catalog.date_columns}
    for dimension in ("year", "rating"):
        if primary := numeric_columns.find_primary(dimension):
            fields.add(primary.name)
    for column in numeric_columns:
        if column.unit or column.dimensions & {"price", "pages"} or len(numeric_columns) <= _FEW_NUMERIC_COLUMNS:
            fields.add(column.name)
    if "(" in format_headline(item):
        fields.discard("year")
    phrases = [format_attribute(item, field, engine) for field in item.attributes if field in fields]
    text = truncate("; ".join(phrases), _MAX_ATTRIBUTES_LENGTH)
    return text[:1].upper() + text[1:]


def format_attribute(item: Item, field: str, engine: Engine) -> str:
    """Return one attribute of the item, as in "price 7.50 EUR" or "genres: Comedy, Drama"."""
    if column := find_numeric_column(field, engine):
        return column.format_value(item.attributes[field])
    values = item.text_values(field)[:_MAX_ATTRIBUTE_VALUES]
    return f"{_format_column_name(field)}: {', '.join(values)}"


def format_question(question: Question, examples: Sequence[str], engine: Engine) -> str:
    """Return the question as a sentence. An open question offers the `examples` as answers."""
    field = question["field"]
    values = question["values"]
    name = _format_column_name(field)
    if field in engine.catalog.flag_columns:
        return f"Is “{name}” a must?"
    column = find_numeric_column(field, engine)
    if not column:
        noun = singularize(name)
    elif "year" in column.dimensions:
        noun = "decade"
        values = [f"the {decade}" for decade in values]
        examples = [f"the {decade}" for decade in examples]
    elif "price" in column.dimensions:
        return "What's your budget?"
    else:
        return f"What {name} would suit you?"

    if values:
        if column:
            lead = "from"
        elif field in engine.catalog.people_columns:
            lead = _choose_preposition([field])
        else:
            lead = f"with the {noun}"
        return f"Would you like something {lead} {_join_choices(values)}?"
    such_as = f", such as {_join_choices(examples)}" if examples else ""
    if noun == "cast":
        return f"Is there anyone you'd like in the cast{such_as}?"
    return f"Any {noun} in mind{such_as}?"


def find_numeric_column(field: str, engine: Engine) -> NumericColumn | None:
    """Return the numeric column of this name, or None if there is none."""
    return next((column for column in engine.vocabulary.numeric_columns if column.name == field), None)


def _join_choices(values: Sequence[str]) -> str:
    """Join values with "or", quoting those that hold a comma."""
    return join_words([f"“{value}”" if "," in value else value for value in values], "or")


def _format_compound(compound: Constraint, engine: Engine) -> str:
    """Return a phrase such as "1970s or 1990s", "not 1980s" or "not (Comedy and 1990s)"."""
    parts = constraint_parts(compound)
    if compound["op"] == "or":
        choices = [format_constraints([part], engine)[0] for part in parts]
        separator = ", or " if any(" " in choice for choice in choices) else " or "
        return separator.join(choices)
    phrases = format_constraints(parts, engine)
    if compound["op"] == "and":
        return " ".join(phrases)
    if len(phrases) == 1:
        return f"not {phrases[0]}"
    return f"not ({join_words(phrases)})"


def _format_amount(column: NumericColumn, number: object) -> tuple[str, str]:
    """Return the column's name, which is "" for a year, and the number with its unit."""
    name, amount = column.format_name_and_amount(float(str(number)))
    if "year" in column.dimensions:
        return "", amount
    return name, amount


def _format_range(constraints: Sequence[Constraint], column: NumericColumn) -> str:
    """Return a phrase such as "1990s" or "price 10 to 20", or "" unless the bounds make an inclusive range.

    Years are whole, so their strict bounds count too: before 1999 is up to 1998.
    """
    is_year = "year" in column.dimensions
    low = high = None
    for constraint in constraints:
        op = constraint["op"]
        if op == "min":
            low = constraint_values(constraint)[0]
        elif op == "max":
            high = constraint_values(constraint)[0]
        elif op == "above" and is_year:
            low = constraint_values(constraint)[0] + 1
        elif op == "below" and is_year:
            high = constraint_values(constraint)[0] - 1
    if low is None or high is None or low > high:
        return ""
    name, low_text = _format_amount(column, low)
    _, high_text = _format_amount(column, high)
    if is_year and low % 10 == 0 and high == low + 9:
        return f"{low_text}s"
    if low_text == high_text:
        return f"{name} {low_text}".strip()
    return f"{name} {low_text} to {high_text}".strip()


def _format_number_constraint(constraint: Constraint, column: NumericColumn) -> str:
    values = constraint_values(constraint)
    name, amount = _format_amount(column, values[0])
    if constraint["op"] in BOUND_OPERATORS:
        templates = _AMOUNT_BOUND_TEMPLATES if name else _YEAR_BOUND_TEMPLATES
        amount = templates[constraint["op"]].format(amount)
    elif constraint["op"] == "none" or len(values) > 1:
        amount = truncate(describe_constraint(constraint).rpartition(": ")[2], MAX_PHRASE_LENGTH)
    return f"{name} {amount}".strip()


def _format_value_constraint(constraint: Constraint, engine: Engine) -> str:
    """Return a phrase such as "no Horror", "with Tom Hanks", "size M" or "wireless: no"."""
    catalog = engine.catalog
    fields = constraint_fields(constraint)
    name = _format_column_name(fields[0])
    is_exclusion = constraint["op"] == "none"
    if flag := catalog.flag_columns.get(fields[0]):
        true_values, _ = flag
        is_wanted = (constraint_values(constraint)[0] in true_values) != is_exclusion
        return name if is_wanted else f"{name}: no"

    values = [str(value) for value in constraint_values(constraint)]
    conjunction = "and" if constraint["op"] == "all" else "or"
    phrase = truncate(join_words(values, conjunction), _MAX_VALUES_LENGTH)
    negation = "no"
    if fields[0] in catalog.people_columns:
        negation = "not"
        phrase = f"{_choose_preposition(fields)} {phrase}"
    elif all(len(value) <= 2 or value[0].isdigit() for value in values):  # these mean nothing alone
        phrase = f"{name} {phrase}"
    if is_exclusion:
        return f"{negation} {phrase}"
    return phrase


def _choose_preposition(people_columns: Sequence[str]) -> str:
    if any(singularize(field) in PERFORMER_FIELDS for field in people_columns):
        return "with"
    return "by"


def _format_column_name(field: str) -> str:
    return field.replace("_", " ").removeprefix("is ")
