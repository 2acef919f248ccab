"""Constraints: their shape, their command-line form, and which items meet them."""

import math
import re
from collections.abc import Sequence
from datetime import date
from functools import reduce
from typing import Literal, NotRequired

import numpy as np
from typing_extensions import TypedDict

from ...core.errors import RecgraphError, choices
from ...core.text import listed
from ..text.column_names import column_for, tidy
from ..text.tokens import fold, singular, words
from .catalog import Catalog

Op = Literal["any", "all", "none", "min", "max", "above", "below"]
BOUNDS = {"min": np.greater_equal, "max": np.less_equal, "above": np.greater, "below": np.less}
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


Exclusion = list[str] | dict[Literal["unless"], list[list[Constraint]]]
"""Items that are left out: these ids, or all but those that meet one of these sets of constraints."""


def fields_of(constraint: Constraint) -> list[str]:
    field = constraint["field"]
    return [field] if isinstance(field, str) else list(field)


def values_of(constraint: Constraint) -> list:
    value = constraint["value"]
    return list(value) if isinstance(value, list) else [value]


def constraint_on(fields: Sequence[str], op: Op, value: float | Sequence, source: str) -> Constraint:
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
    parts = [match[3]] if op in BOUNDS else re.split(r"(?<!\\),", match[3])
    values = [part.strip().replace("\\,", ",") for part in parts if part.strip()]
    return constraint_on([field.strip() for field in match[1].split(",")], op, values, expression)


def checked(constraint: Constraint, catalog: Catalog) -> Constraint:
    """The constraint in the catalogue's own spelling, or an error that says why it can't apply."""
    op, values = constraint["op"], values_of(constraint)
    fields = [_column(field, catalog) for field in fields_of(constraint) or [""]]
    named = listed(fields, "or")
    source = constraint.get("source", "filter")
    numeric = [catalog.kinds[field] == "number" for field in fields]
    if not values or (op in BOUNDS and len(values) > 1):
        raise RecgraphError(f"The filter on {named} has {len(values)} values. Give it one.")
    if all(numeric):
        numbers = [_number(value, named) for value in values]
        return constraint_on(fields, op, numbers[0] if op in BOUNDS else numbers, source)
    if op in BOUNDS and set(fields) <= set(catalog.dates):
        return {**constraint_on(fields, op, values, source), "value": _day(values[0], named)}
    if op in BOUNDS:
        remedy = f"Number columns: {', '.join(catalog.numbers)}." if catalog.numbers else "Use = or != instead."
        raise RecgraphError(f"{named} doesn't hold numbers, so a filter can't bound it. {remedy}")
    if any(numeric):
        raise RecgraphError(f"The filter on {named} pools numbers with text. Give a filter for each.")
    return constraint_on(fields, op, [_spelled(str(value), fields, catalog) for value in values], source)


def _column(field: str, catalog: Catalog) -> str:
    """By our name for it, or as its file's header spells it."""
    columns = {fold(name): name for name in catalog.kinds}
    if not (found := columns.get(fold(field)) or column_for(list(catalog.kinds), [tidy(field)])):
        raise RecgraphError(f"The catalogue has no column {field!r} to filter on. {choices(field, catalog.kinds)}")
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
        if known := catalog.spellings.get(field, {}).get(fold(value)):
            return known[0]
    if all(field in catalog.facets for field in fields):
        closed = sorted({known for field in fields for known in catalog.values[field]})
        raise RecgraphError(f"No item has {value!r} in {listed(fields, 'or')}. {choices(value, closed)}")
    return value


def having(catalog: Catalog, fields: Sequence[str], value: str | float) -> np.ndarray:
    """Which items have the value in one of the fields. A text has it if it holds all its words."""
    found = np.zeros(len(catalog), dtype=bool)
    for field in fields:
        if field in catalog.numbers:
            found |= catalog.numbers[field] == value
        elif field in catalog.dates:
            found |= (catalog.frame[field] == str(value)).fill_null(False).to_numpy()
        elif field in catalog.values:
            for spelling in catalog.spellings[field].get(fold(str(value)), []):
                found[catalog.values[field][spelling]] = True
        elif parts := words(str(value)):
            found[catalog.mentions(field).holding(map(singular, parts))] = True
    return found


def meets(catalog: Catalog, constraint: Constraint) -> np.ndarray:
    """Which items meet the constraint. An empty cell meets `none` and nothing else."""
    fields, op, values = fields_of(constraint), constraint["op"], values_of(constraint)
    if op in BOUNDS and isinstance(values[0], str):
        days = (catalog.frame[field].str.to_date().to_numpy() for field in fields)
        return reduce(np.logical_or, (BOUNDS[op](own, np.datetime64(values[0])) for own in days))
    if op in BOUNDS:
        return reduce(np.logical_or, (BOUNDS[op](catalog.numbers[field], values[0]) for field in fields))
    each = [having(catalog, fields, value) for value in values]
    found = reduce(np.logical_and if op == "all" else np.logical_or, each)
    return ~found if op == "none" else found


def describe(constraint: Constraint) -> str:
    """The constraint in words: "genres: not Horror or War"."""
    op, values = constraint["op"], values_of(constraint)
    shown = _ranges(values) if isinstance(values[0], int) else [str(value) for value in values]
    lead = {"none": "not ", "min": "at least ", "max": "at most ", "above": "above ", "below": "below "}.get(op, "")
    return f"{listed(fields_of(constraint), 'or')}: {lead}{listed(shown, 'and' if op == 'all' else 'or')}"


def _ranges(numbers: list) -> list[str]:
    runs = np.split(np.array(sorted(numbers), object), np.flatnonzero(np.diff(sorted(numbers)) != 1) + 1)
    return [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
