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
BOUND_OPERATORS = {
    "min": np.greater_equal,
    "max": np.less_equal,
    "above": np.greater,
    "below": np.less,
}
_OP_BY_SYMBOL: dict[str, Op] = {
    "=": "any",
    "==": "any",
    "!=": "none",
    ">=": "min",
    "<=": "max",
    ">": "above",
    "<": "below",
}
_OP_PREFIXES = {
    "none": "not ",
    "min": "at least ",
    "max": "at most ",
    "above": "above ",
    "below": "below ",
}
_EXPRESSION = re.compile(r"([^!<>=]+)(!=|>=|<=|>|<|==?)(.+)", re.DOTALL)
_UNESCAPED_COMMA = re.compile(r"(?<!\\),")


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
    """Return the constraint's columns as a list, even if it has only one."""
    field = constraint["field"]
    return [field] if isinstance(field, str) else list(field)


def constraint_values(constraint: Constraint) -> list:
    """Return the constraint's values as a list, even if it has only one."""
    value = constraint["value"]
    return list(value) if isinstance(value, list) else [value]


def make_constraint(fields: Sequence[str], op: Op, value: float | Sequence, source: str) -> Constraint:
    """Build a constraint in its normal form: one field as a string, and a whole number as an int."""
    normalized: float | list
    if isinstance(value, Sequence):
        normalized = list(value)
    elif value == int(value):
        normalized = int(value)
    else:
        normalized = value
    field = fields[0] if len(fields) == 1 else list(fields)
    return {"field": field, "op": op, "value": normalized, "source": source}


def parse_filter(expression: str) -> Constraint:
    """Parse a filter such as `genres=Comedy,Drama`, `director,cast!=Tom Hanks` or `year>=1990`.

    `\\,` is a comma inside a value. The values stay text until `validate_constraint` types them.

    Raises:
        RecgraphError: The expression is not a field, an operator and a value.
    """
    match = _EXPRESSION.fullmatch(expression)
    if not match:
        raise RecgraphError(
            f"The filter {expression!r} is not FIELD, operator, VALUE. "
            "Write it like genres=Comedy,Drama, genres!=Horror or 'year>=1990' (quoted, for the shell)."
        )
    field_text, symbol, value_text = match.groups()
    fields = [field.strip() for field in field_text.split(",")]
    op = _OP_BY_SYMBOL[symbol]
    parts = [value_text] if op in BOUND_OPERATORS else _UNESCAPED_COMMA.split(value_text)
    values = [part.strip().replace("\\,", ",") for part in parts if part.strip()]
    return make_constraint(fields, op, values, expression)


def validate_constraint(constraint: Constraint, catalog: Catalog) -> Constraint:
    """Return the constraint with its columns and values typed and spelt as the catalogue has them.

    Raises:
        RecgraphError: The constraint can't apply to this catalogue. The message says why.
    """
    op = constraint["op"]
    values = constraint_values(constraint)
    fields = [_resolve_column(field, catalog) for field in constraint_fields(constraint) or [""]]
    label = join_words(fields, "or")
    source = constraint.get("source", "filter")
    is_bound = op in BOUND_OPERATORS
    is_numeric = [catalog.column_types[field] == "number" for field in fields]

    if not values or (is_bound and len(values) > 1):
        raise RecgraphError(f"The filter on {label} has {len(values)} values. Give it one.")
    if all(is_numeric):
        numbers = [_parse_number(value, label) for value in values]
        return make_constraint(fields, op, numbers[0] if is_bound else numbers, source)
    if is_bound and set(fields) <= set(catalog.date_columns):
        date_bound = make_constraint(fields, op, values, source)
        date_bound["value"] = _parse_date(values[0], label)
        return date_bound
    if is_bound:
        remedy = "Use = or != instead."
        if catalog.number_columns:
            remedy = f"Number columns: {', '.join(catalog.number_columns)}."
        raise RecgraphError(f"{label} doesn't hold numbers, so a filter can't bound it. {remedy}")
    if any(is_numeric):
        raise RecgraphError(f"The filter on {label} pools numbers with text. Give a filter for each.")
    spellings = [_resolve_value(str(value), fields, catalog) for value in values]
    return make_constraint(fields, op, spellings, source)


def _resolve_column(field: str, catalog: Catalog) -> str:
    """Find a column by its name in the catalogue, or by the header that its file gave it."""
    by_folded_name = {fold_text(name): name for name in catalog.column_types}
    column = by_folded_name.get(fold_text(field))
    if not column:
        column = find_column(list(catalog.column_types), [normalize_column_name(field)])
    if not column:
        choices = format_choices(field, catalog.column_types)
        raise RecgraphError(f"The catalogue has no column {field!r} to filter on. {choices}")
    return column


def _parse_date(value: object, field: str) -> str:
    try:
        return date.fromisoformat(str(value)).isoformat()
    except ValueError:
        message = f"{field} holds dates, and {value!r} is not one. Write it like 2024-04-03."
        raise RecgraphError(message) from None


def _parse_number(value: object, field: str) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise RecgraphError(f"{field} holds numbers, and {value!r} is not one. Write it like 1990 or 24.5.")
    return int(number) if number.is_integer() else number


def _resolve_value(value: str, fields: list[str], catalog: Catalog) -> str:
    """Return the catalogue's commonest spelling of a value. Only facets refuse an unknown value."""
    for field in fields:
        spellings = catalog.value_spellings.get(field, {}).get(fold_text(value))
        if spellings:
            return spellings[0]
    if all(field in catalog.facet_columns for field in fields):
        known_values = {known for field in fields for known in catalog.rows_by_value[field]}
        choices = format_choices(value, sorted(known_values))
        raise RecgraphError(f"No item has {value!r} in {join_words(fields, 'or')}. {choices}")
    return value


def match_value(catalog: Catalog, fields: Sequence[str], value: str | float) -> np.ndarray:
    """Return a boolean mask of the items that have the value in one of the fields.

    A text column has the value if it holds all of the value's words.
    """
    mask = np.zeros(len(catalog), dtype=bool)
    for field in fields:
        if field in catalog.number_columns:
            mask |= catalog.number_columns[field] == value
        elif field in catalog.date_columns:
            mask |= (catalog.frame[field] == str(value)).fill_null(False).to_numpy()
        elif field in catalog.rows_by_value:
            for spelling in catalog.value_spellings[field].get(fold_text(str(value)), []):
                mask[catalog.rows_by_value[field][spelling]] = True
        elif words := split_words(str(value)):
            mask[catalog.word_index(field).find_rows_with_all(map(singularize, words))] = True
    return mask


def match_constraint(catalog: Catalog, constraint: Constraint) -> np.ndarray:
    """Return a boolean mask of the items that meet the constraint.

    An empty cell meets `none` and no other operator.
    """
    fields = constraint_fields(constraint)
    op = constraint["op"]
    values = constraint_values(constraint)
    if op in BOUND_OPERATORS:
        bound = values[0]
        if isinstance(bound, str):
            bound = np.datetime64(bound)
            columns = [catalog.frame[field].str.to_date().to_numpy() for field in fields]
        else:
            columns = [catalog.number_columns[field] for field in fields]
        return reduce(np.logical_or, (BOUND_OPERATORS[op](column, bound) for column in columns))

    masks = [match_value(catalog, fields, value) for value in values]
    if op == "all":
        return reduce(np.logical_and, masks)
    has_any = reduce(np.logical_or, masks)
    return ~has_any if op == "none" else has_any


def describe_constraint(constraint: Constraint) -> str:
    """Return the constraint in words, such as "genres: not Horror or War"."""
    op = constraint["op"]
    values = constraint_values(constraint)
    texts = _format_ranges(values) if isinstance(values[0], int) else list(map(str, values))
    conjunction = "and" if op == "all" else "or"
    label = join_words(constraint_fields(constraint), "or")
    return f"{label}: {_OP_PREFIXES.get(op, '')}{join_words(texts, conjunction)}"


def _format_ranges(numbers: list) -> list[str]:
    """Write each run of consecutive numbers as a range, such as "1990 to 1999"."""
    ordered = sorted(numbers)
    run_starts = np.flatnonzero(np.diff(ordered) != 1) + 1
    texts = []
    for run in np.split(np.array(ordered, object), run_starts):
        if len(run) > 1:
            texts.append(f"{run[0]} to {run[-1]}")
        else:
            texts.append(str(run[0]))
    return texts
