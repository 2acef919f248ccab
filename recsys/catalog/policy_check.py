"""Checks a policy against a catalogue: when it is set, and again after the catalogue has changed."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from ...core.errors import RecgraphError, format_choices
from ...core.notes import Note, note
from ...core.text import join_words
from ..text.tokens import extract_terms
from .catalog import Catalog
from .filters import (
    BOUND_OPERATORS,
    Constraint,
    constraint_fields,
    constraint_values,
    flatten_constraint,
    resolve_column,
    validate_constraint,
)
from .policy import Cap, Pin, Policy

LAPSE_REMEDY = "The owner can see which with `recgraph policy show`, and then set the policy or import the data again."
_EXAMPLES = {
    "filters": '["stock>0"]',
    "private": '["margin"]',
    "boosts": '[{"filter": "margin>=0.4", "factor": 2}]',
    "pins": '[{"item": "7", "position": 1, "query": "headphones"}]',
    "cap": '{"field": "brand", "max": 2}',
    "half_life_days": "30",
}


def parse_policy(policy: Policy | Mapping[str, Any] | None) -> Policy:
    """Return a policy that was given as JSON. None is the empty one.

    Raises:
        RecgraphError: It has another shape than a policy.
    """
    try:
        return Policy.model_validate({} if policy is None else policy)
    except ValidationError as error:
        first = error.errors()[0]
    if not first["loc"]:
        raise RecgraphError(f"The policy is no dictionary. Give one with some of {join_words(list(_EXAMPLES))}.")
    part = str(first["loc"][0])
    if part not in _EXAMPLES:
        raise RecgraphError(f"A policy has no part {part!r}. {format_choices(part, _EXAMPLES)}")
    path = ".".join(map(str, first["loc"]))
    problem = first["msg"].replace("tuple", "list")
    raise RecgraphError(f"The policy is malformed at {path} ({problem}). Write {part} like {_EXAMPLES[part]}.")


def validate_policy(policy: Policy, catalog: Catalog) -> Policy:
    """Return the policy with its columns, values and items spelt as the catalogue has them.

    Args:
        policy: The owner's policy.
        catalog: The catalogue with all its columns.

    Raises:
        RecgraphError: A part of the policy can't apply to this catalogue. The message says why.
    """
    if {"id", "title"} & {name.lower() for name in policy.private}:
        raise RecgraphError("Every answer has its items' id and title, so neither can be private. Name other columns.")
    private = [resolve_column(name, catalog, "to keep private") for name in policy.private]
    if "title" in private:
        raise RecgraphError("Every answer has its items' titles, so they can't be private. Name other columns.")
    boosts = [boost.model_copy(update={"filter": _validate_filter(boost.filter, catalog)}) for boost in policy.boosts]
    validated = {
        "filters": tuple(_validate_filter(constraint, catalog) for constraint in policy.filters),
        "private": tuple(dict.fromkeys(private)),
        "boosts": tuple(boosts),
        "pins": tuple(_validate_pin(pin, catalog) for pin in policy.pins),
        "cap": _validate_cap(policy.cap, catalog) if policy.cap else None,
    }
    return policy.model_copy(update=validated)


def _validate_filter(constraint: Constraint, catalog: Catalog) -> Constraint:
    return validate_constraint(constraint, catalog) | {"source": "policy"}


def _validate_pin(pin: Pin, catalog: Catalog) -> Pin:
    row = catalog.find_row(pin.item)
    if row is None:
        raise RecgraphError(f"The catalogue has no item with the id {pin.item!r} to pin. Give an item's id.")
    if pin.query and not extract_terms(pin.query):
        raise RecgraphError(f"The pin's query {pin.query!r} has no word to search for. Give one, or leave it out.")
    return pin.model_copy(update={"item": catalog.ids[row]})


def _validate_cap(cap: Cap, catalog: Catalog) -> Cap:
    field = resolve_column(cap.field, catalog, "to cap")
    if not can_cap(field, catalog):
        columns = join_words(catalog.columns_of_type("category", "categories")) or "none"
        raise RecgraphError(f"{field} holds no categories, so it can't be capped. Category columns: {columns}.")
    return Cap(field=field, max=cap.max)


def can_cap(field: str, catalog: Catalog) -> bool:
    """Return whether the catalogue has a column of categories by this name."""
    return catalog.column_types.get(field) in ("category", "categories")


def can_apply(constraint: Constraint, catalog: Catalog) -> bool:
    """Return whether a filter that was once valid still finds its columns, with the type that its values have."""
    for part in flatten_constraint(constraint):
        is_numeric = not isinstance(constraint_values(part)[0], str)
        for field in constraint_fields(part):
            column_type = catalog.column_types.get(field)
            if column_type is None or (column_type == "number") != is_numeric:
                return False
            if part["op"] in BOUND_OPERATORS and not is_numeric and field not in catalog.date_columns:
                return False
    return True


def find_lapses(policy: Policy, catalog: Catalog) -> list[tuple[str, str]]:
    """Return each part of the policy that no longer applies to the catalogue: its kind, and the cause.

    The causes name private columns, so they are for the owner alone.
    """
    filters = [("filter", constraint) for constraint in policy.filters]
    filters += [("boost", boost.filter) for boost in policy.boosts]
    lapses = []
    for kind, constraint in filters:
        if not can_apply(constraint, catalog):
            columns = join_words(constraint_fields(constraint), "or")
            lapses.append((kind, f"the column {columns} is gone, or has another type"))
    if policy.cap and not can_cap(policy.cap.field, catalog):
        lapses.append(("cap", f"the column {policy.cap.field} is gone, or has another type"))
    for name in policy.private:
        if name not in catalog.column_types:
            lapses.append(("private column", f"{name} is gone, and is public if it has only been renamed"))
    return lapses


def describe_lapses(policy: Policy, catalog: Catalog) -> list[Note]:
    """Return the owner's notes on the parts of a policy that no longer apply, and on pins whose item is gone."""
    notes = []
    for kind, cause in find_lapses(policy, catalog):
        message = f"A {kind} of the policy no longer applies: {cause}."
        if kind == "filter":
            message += " Requests fail until the policy is set or the data is imported again."
        notes.append(note("stale_policy", message))
    for pin in policy.pins:
        if pin.item not in catalog.rows:
            notes.append(note("stale_policy", f"A pin of the policy no longer applies: the item {pin.item} is gone."))
    return notes


def build_public_notes(data_notes: list[Note], policy: Policy, catalog: Catalog) -> list[Note]:
    """Return the data's notes less those on a private column, and one that names none if the policy is stale."""
    notes = [data_note for data_note in data_notes if not _mentions_any(data_note["message"], policy.private)]
    if kinds := dict.fromkeys(f"a {kind}" for kind, _ in find_lapses(policy, catalog)):
        message = f"The catalogue has lost a column that the shop's policy needs for {join_words(list(kinds))}."
        notes.append(note("stale_policy", f"{message} {LAPSE_REMEDY}"))
    return notes


def _mentions_any(message: str, columns: tuple[str, ...]) -> bool:
    """Return whether a text has a column's name, as the catalogue or as its file spells it: "Cost (EUR)"."""
    for column in columns:
        pattern = r"[\W_]*".join(map(re.escape, column.split("_")))
        if re.search(rf"(?<![^\W_]){pattern}(?![^\W_])", message, re.IGNORECASE):
            return True
    return False
