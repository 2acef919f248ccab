"""Constraints: their shape, their command-line form, and which items meet them."""

import math
import re
from collections.abc import Sequence
from datetime import date
from functools import reduce
from typing import Literal, NotRequired

import numpy as np
from typing_extensions import TypedDict

from ...core.errors import RecgraphError, format_choices
from ...core.text import join_words
from ..text.column_names import find_column, normalize_column_name
from ..text.tokens import fold_text, singularize, split_words
from .catalog import Catalog

Op = Literal["any", "all", "none", "min", "max", "above", "below"]
BOUND_OPERATORS = {"min": np.greater_equal, "max": np.less_equal, "above": np.greater, "below": np.less}
_SYMBOLS: dict[str, Op] = {"!=": "none", ">=": "min", "<=": "max", ">": "above", "<": "below", "=": "any"}
_EXPRESSION = re.compile(r"([^!<>=]+)(!=|>=|<=|>|<|==?)(.+)", re.DOTALL)


class Constraint(TypedDict):
    """A condition that every recommended item meets."""

    field: str | list[str]
    """A column, or several whose values are pooled."""
    op: Op
    value: str | int | float | list[str | int | float]
    """A number or a day for the four bounds, else a list."""
    source: NotRequired[str]
    """The words that it came from."""


Exclusion = list[str]
"""The ids of items that are left out."""


def constraint_fields(constraint: Constraint) -> list[str]:
    field = constraint["field"]
    return [field] if isinstance(field, str) else list(field)


def constraint_values(constraint: Constraint) -> list:
    value = constraint["value"]
    return list(value) if isinstance(value, list) else [value]


def make_constraint(fields: Sequence[str], op: Op, value: float | Sequence, source: str) -> Constraint:
    return {
        "field": fields[0] if len(fields) == 1 else list(fields),
        "op": op,
        "value": list(value) if isinstance(value, Sequence) else int(value) if value == int(value) else value,
        "source": source,
    }


def parse_filter(expression: str) -> Constraint:
    """Read `genres=Comedy,Drama`, `director,cast!=Tom Hanks` or `year>=1990`. `\\,` is a comma inside a value."""
    match = _EXPRESSION.fullmatch(expression)
    if not match:
        raise RecgraphError(
            f"The filter {expression!r} is not FIELD, operator, VALUE. "
            "Write it like genres=Comedy,Drama, genres!=Horror or 'year>=1990' (quoted, for the shell)."
        )
    op = _SYMBOLS[match[2].replace("==", "=")]
    parts = [match[3]] if op in BOUND_OPERATORS else re.split(r"(?<!\\),", match[3])
    values = [part.strip().replace("\\,", ",") for part in parts if part.strip()]
    return make_constraint([field.strip() for field in match[1].split(",")], op, values, expression)


def validate_constraint(constraint: Constraint, catalog: Catalog) -> Constraint:
    """The constraint in the catalogue's own spelling, or an error that says why it can't apply."""
    op, values = constraint["op"], constraint_values(constraint)
    fields = [_column(field, catalog) for field in constraint_fields(constraint) or [""]]
    named = join_words(fields, "or")
    source = constraint.get("source", "filter")
    numeric = [catalog.column_types[field] == "number" for field in fields]
    if not values or (op in BOUND_OPERATORS and len(values) > 1):
        raise RecgraphError(f"The filter on {named} has {len(values)} values. Give it one.")
    if all(numeric):
        numbers = [_number(value, named) for value in values]
        return make_constraint(fields, op, numbers[0] if op in BOUND_OPERATORS else numbers, source)
    if op in BOUND_OPERATORS and set(fields) <= set(catalog.date_columns):
        return {**make_constraint(fields, op, values, source), "value": _day(values[0], named)}
    if op in BOUND_OPERATORS:
        remedy = (
            f"Number columns: {', '.join(catalog.number_columns)}."
            if catalog.number_columns
            else "Use = or != instead."
        )
        raise RecgraphError(f"{named} doesn't hold numbers, so a filter can't bound it. {remedy}")
    if any(numeric):
        raise RecgraphError(f"The filter on {named} pools numbers with text. Give a filter for each.")
    return make_constraint(fields, op, [_spelled(str(value), fields, catalog) for value in values], source)


def _column(field: str, catalog: Catalog) -> str:
    """By our name for it, or as its file's header spells it."""
    columns = {fold_text(name): name for name in catalog.column_types}
    if not (
        found := columns.get(fold_text(field))
        or find_column(list(catalog.column_types), [normalize_column_name(field)])
    ):
        raise RecgraphError(
            f"The catalogue has no column {field!r} to filter on. {format_choices(field, catalog.column_types)}"
        )
    return found


def _day(value: object, field: str) -> str:
    try:
        return date.fromisoformat(str(value)).isoformat()
    except ValueError:
        raise RecgraphError(f"{field} holds dates, and {value!r} is not one. Write it like 2024-04-03.") from None


def _number(value: object, field: str) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise RecgraphError(f"{field} holds numbers, and {value!r} is not one. Write it like 1990 or 24.5.")
    return int(number) if number.is_integer() else number


def _spelled(value: str, fields: list[str], catalog: Catalog) -> str:
    for field in fields:
        if known := catalog.value_spellings.get(field, {}).get(fold_text(value)):
            return known[0]
    if all(field in catalog.facet_columns for field in fields):
        closed = sorted({known for field in fields for known in catalog.rows_by_value[field]})
        raise RecgraphError(f"No item has {value!r} in {join_words(fields, 'or')}. {format_choices(value, closed)}")
    return value


def match_value(catalog: Catalog, fields: Sequence[str], value: str | float) -> np.ndarray:
    """Which items have the value in one of the fields. A text has it if it holds all its words."""
    found = np.zeros(len(catalog), dtype=bool)
    for field in fields:
        if field in catalog.number_columns:
            found |= catalog.number_columns[field] == value
        elif field in catalog.date_columns:
            found |= (catalog.frame[field] == str(value)).fill_null(False).to_numpy()
        elif field in catalog.rows_by_value:
            for spelling in catalog.value_spellings[field].get(fold_text(str(value)), []):
                found[catalog.rows_by_value[field][spelling]] = True
        elif parts := split_words(str(value)):
            found[catalog.word_index(field).find_rows_with_all(map(singularize, parts))] = True
    return found


def match_constraint(catalog: Catalog, constraint: Constraint) -> np.ndarray:
    """Which items meet the constraint. An empty cell meets `none` and nothing else."""
    fields, op, values = constraint_fields(constraint), constraint["op"], constraint_values(constraint)
    if op in BOUND_OPERATORS and isinstance(values[0], str):
        days = (catalog.frame[field].str.to_date().to_numpy() for field in fields)
        return reduce(np.logical_or, (BOUND_OPERATORS[op](own, np.datetime64(values[0])) for own in days))
    if op in BOUND_OPERATORS:
        return reduce(
            np.logical_or, (BOUND_OPERATORS[op](catalog.number_columns[field], values[0]) for field in fields)
        )
    each = [match_value(catalog, fields, value) for value in values]
    found = reduce(np.logical_and if op == "all" else np.logical_or, each)
    return ~found if op == "none" else found


def describe_constraint(constraint: Constraint) -> str:
    """The constraint in words: "genres: not Horror or War"."""
    op, values = constraint["op"], constraint_values(constraint)
    shown = _ranges(values) if isinstance(values[0], int) else [str(value) for value in values]
    lead = {"none": "not ", "min": "at least ", "max": "at most ", "above": "above ", "below": "below "}.get(op, "")
    return (
        f"{join_words(constraint_fields(constraint), 'or')}: {lead}{join_words(shown, 'and' if op == 'all' else 'or')}"
    )


def _ranges(numbers: list) -> list[str]:
    runs = np.split(np.array(sorted(numbers), object), np.flatnonzero(np.diff(sorted(numbers)) != 1) + 1)
    return [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
