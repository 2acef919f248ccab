"""Constraints: their shape, their command-line form, and which items meet them."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import reduce
from itertools import pairwise
from typing import Literal, NotRequired, cast

import numpy as np
from typing_extensions import TypedDict

from ...core.errors import RecgraphError, format_choices
from ...core.text import join_words
from ..text.column_names import find_column, normalize_column_name
from ..text.tokens import fold_text, singularize, split_words
from .catalog import Catalog
from .diets.match import match_diet
from .diets.table import DIET_BY_VALUE

Op = Literal["any", "all", "none", "min", "max", "above", "below", "and", "or", "not"]
LOGICAL_OPERATORS = ("and", "or", "not")
"""The operators of a compound constraint. `not` holds unless all of its parts do: "not both"."""
MAX_NESTING = 10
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
_OPPOSITE_OPS: dict[str, Op] = {
    "any": "none",
    "none": "any",
    "below": "min",
    "min": "below",
    "above": "max",
    "max": "above",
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

    field: NotRequired[str | list[str]]
    """A column, or several whose values are pooled. A compound has all the columns of its parts,
    which a filter may leave out."""
    op: Op
    value: str | int | float | list[str | int | float] | list["Constraint"]
    """A number or a day for the four bounds, the parts of a compound, and otherwise a list of values."""
    source: NotRequired[str]
    """The words that it came from."""


Exclusion = list[str]
"""The ids of items that are left out."""


def is_compound(constraint: Constraint) -> bool:
    """Return whether the constraint is an `and`, an `or` or a `not` of other constraints."""
    return constraint["op"] in LOGICAL_OPERATORS


def is_refusal(constraint: Constraint) -> bool:
    """Return whether the constraint rules values out, as opposed to asking for them."""
    return constraint["op"] in ("none", "not")


def constraint_parts(constraint: Constraint) -> list[Constraint]:
    """Return the constraints that a compound is made of. A flat constraint has none.

    Raises:
        RecgraphError: A caller's compound holds something else.
    """
    if not is_compound(constraint):
        return []
    parts = constraint["value"]
    if not isinstance(parts, list) or not parts or not all(isinstance(part, dict) for part in parts):
        raise RecgraphError(f"The value of {constraint['op']!r} is not a list of filters. Give it one or more.")
    return cast(list[Constraint], parts)


def flatten_constraint(constraint: Constraint) -> Iterator[Constraint]:
    """Yield the flat constraints inside a compound, at any depth, or else the constraint itself."""
    if not is_compound(constraint):
        yield constraint
    for part in constraint_parts(constraint):
        yield from flatten_constraint(part)


def constraint_fields(constraint: Constraint) -> list[str]:
    """Return the constraint's columns as a list, even if it has only one."""
    field = constraint.get("field", [])
    return [field] if isinstance(field, str) else list(field)


def constraint_values(constraint: Constraint) -> list:
    """Return the constraint's values as a list, even if it has only one. A compound has none of its own."""
    if is_compound(constraint):
        return []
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


def make_compound(op: Op, parts: Sequence[Constraint], source: str) -> Constraint:
    """Build an `and`, an `or` or a `not`. An `and` or an `or` of one part is that part."""
    if len(parts) == 1 and op != "not":
        return parts[0]
    fields = dict.fromkeys(field for part in parts for field in constraint_fields(part))
    return make_constraint(list(fields), op, parts, source)


def make_negation(parts: Sequence[Constraint], source: str) -> Constraint:
    """Build the constraint that rules out what meets all of the parts. It is flat if a flat one can say that."""
    first = parts[0]
    if len(parts) == 1 and first["op"] in _OPPOSITE_OPS:
        return {**first, "op": _OPPOSITE_OPS[first["op"]], "source": source}
    return make_compound("not", parts, source)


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


def validate_constraint(constraint: Constraint, catalog: Catalog, depth: int = 0) -> Constraint:
    """Return the constraint with its columns and values typed and spelt as the catalogue has them.

    `depth` is the number of compounds that it lies in.

    Raises:
        RecgraphError: The constraint can't apply to this catalogue. The message says why.
    """
    if not is_compound(constraint):
        return _validate_flat_constraint(constraint, catalog)
    if depth == MAX_NESTING:
        raise RecgraphError(f"A filter nests and, or and not more than {MAX_NESTING} deep. Flatten it.")
    parts = [validate_constraint(part, catalog, depth + 1) for part in constraint_parts(constraint)]
    return make_compound(constraint["op"], parts, constraint.get("source", "filter"))


def _validate_flat_constraint(constraint: Constraint, catalog: Catalog) -> Constraint:
    op = constraint["op"]
    values = constraint_values(constraint)
    if "field" not in constraint:
        raise RecgraphError(f"A filter with the op {op!r} has no field. Name the column to filter on.")
    if any(isinstance(value, dict) for value in values):
        raise RecgraphError(f"A filter with the op {op!r} holds other filters. Join them with 'and', 'or' or 'not'.")
    fields = [resolve_column(field, catalog) for field in constraint_fields(constraint) or [""]]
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


def resolve_column(field: str, catalog: Catalog, purpose: str = "to filter on") -> str:
    """Find a column by its name in the catalogue, or by the header that its file gave it.

    Raises:
        RecgraphError: There is none. The message says what it was wanted for: the `purpose`.
    """
    by_folded_name = {fold_text(name): name for name in catalog.column_types}
    column = by_folded_name.get(fold_text(field))
    if not column:
        column = find_column(list(catalog.column_types), [normalize_column_name(field)])
    if not column:
        choices = format_choices(field, catalog.column_types)
        raise RecgraphError(f"The catalogue has no column {field!r} {purpose}. {choices}")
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

    A text column has the value if it holds all of the value's words. A diet's value, such as "nut ingredients",
    is had by the items that break the diet.
    """
    if value in DIET_BY_VALUE:
        return match_diet(catalog, DIET_BY_VALUE[str(value)]).breaks.copy()
    mask = np.zeros(len(catalog), dtype=bool)
    for field in fields:
        if field in catalog.number_columns:
            mask |= catalog.number_columns[field] == value
        elif field in catalog.date_columns:
            day = str(value).encode(errors="replace").decode()  # Polars refuses half a surrogate pair
            mask |= (catalog.column(field) == day).fill_null(False).to_numpy()
        elif field in catalog.rows_by_value:
            for spelling in catalog.value_spellings[field].get(fold_text(str(value)), []):
                mask[catalog.rows_by_value[field][spelling]] = True
        elif words := split_words(str(value)):
            mask[catalog.word_index(field).find_rows_with_all(map(singularize, words))] = True
    return mask


def match_constraint(catalog: Catalog, constraint: Constraint) -> np.ndarray:
    """Return a boolean mask of the items that meet the constraint.

    An empty cell meets `none` and no other flat operator.
    """
    if is_compound(constraint):
        return match_compound(constraint, lambda part: match_constraint(catalog, part))
    fields = constraint_fields(constraint)
    op = constraint["op"]
    values = constraint_values(constraint)
    if op in BOUND_OPERATORS:
        bound = values[0]
        if isinstance(bound, str):
            bound = np.datetime64(bound)
            columns = [catalog.column(field).str.to_date().to_numpy() for field in fields]
        else:
            columns = [catalog.number_columns[field] for field in fields]
        return reduce(np.logical_or, (BOUND_OPERATORS[op](column, bound) for column in columns))

    masks = (match_value(catalog, fields, value) for value in values)
    if op == "all":
        return reduce(np.logical_and, masks)
    has_any = reduce(np.logical_or, masks)
    return ~has_any if op == "none" else has_any


def match_compound(compound: Constraint, match_part: Callable[[Constraint], np.ndarray]) -> np.ndarray:
    """Return the mask of a compound, given a function that returns the mask of each of its parts."""
    masks = map(match_part, constraint_parts(compound))
    if compound["op"] == "or":
        return reduce(np.logical_or, masks)
    meets_all = reduce(np.logical_and, masks)
    return ~meets_all if compound["op"] == "not" else meets_all


def describe_constraint(constraint: Constraint) -> str:
    """Return the constraint in words, such as "genres: not Horror or War" or "not (colour: Pink; price: above 100)"."""
    op = constraint["op"]
    parts = constraint_parts(constraint)
    if op == "and":
        return _describe_conjunction(parts)
    if op == "or":
        return " or ".join(f"({describe_constraint(part)})" for part in parts)
    if op == "not":
        return f"not ({_describe_conjunction(parts)})"
    values = constraint_values(constraint)
    texts = _format_ranges(values) if isinstance(values[0], int) else list(map(str, values))
    conjunction = "and" if op == "all" else "or"
    label = join_words(constraint_fields(constraint), "or")
    return f"{label}: {_OP_PREFIXES.get(op, '')}{join_words(texts, conjunction)}"


def _describe_conjunction(parts: list[Constraint]) -> str:
    """Describe constraints that all hold. The two ends of a range share a phrase: "year: 1990 to 1999"."""
    phrases = [describe_constraint(parts[0])]
    for previous, part in pairwise(parts):
        if (previous["op"], part["op"]) == ("min", "max") and previous["field"] == part["field"]:
            phrases[-1] = f"{join_words(constraint_fields(part), 'or')}: {previous['value']} to {part['value']}"
        else:
            phrases.append(describe_constraint(part))
    return "; ".join(phrases)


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
