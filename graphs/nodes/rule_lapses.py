"""Noticing that a standing rule no longer enforces what it did, since the catalogue has lost a column or a value."""

import re
from collections.abc import Iterable

from ...core.notes import Note, note
from ...core.text import join_words
from ...memory.user import RuleCheck
from ...recsys.catalog.catalog import Catalog
from ...recsys.catalog.filters import BOUND_OPERATORS, constraint_fields, constraint_values, flatten_constraint
from ...recsys.grammar.parse import ParsedRequest
from ...recsys.text.tokens import singularize, split_words

_STRICT_WORDS = re.compile(r"\b(only|must|never|exclusively|strictly|nothing but)\b", re.IGNORECASE)


def list_checks(parsed: ParsedRequest, catalog: Catalog) -> list[RuleCheck]:
    """Return what a parsed rule checks: one entry for each flat constraint, and one for the items that it refuses."""
    checks = []
    for constraint in parsed["constraints"]:
        for part in flatten_constraint(constraint):
            columns = constraint_fields(part)
            is_bound = part["op"] in BOUND_OPERATORS
            checks.append(
                RuleCheck(
                    columns=columns,
                    op="any" if part["op"] == "all" else part["op"],
                    values=[] if is_bound else [value for value in constraint_values(part) if isinstance(value, str)],
                    is_text=all(catalog.column_types.get(name, "text") == "text" for name in columns),
                )
            )
    if parsed["known"]:
        checks.append(RuleCheck(columns=[], op="items", values=parsed["known"], is_text=False))
    return checks


def note_lapses(
    rule: str, earlier: list[RuleCheck], parsed: ParsedRequest, catalog: Catalog, has_reading: bool
) -> list[Note]:
    """Return notes on what a rule once checked and no longer does. None names a lost column, which may be private.

    Args:
        rule: The rule's text.
        earlier: What it checked when it last held in full.
        parsed: Its parse for this catalogue.
        catalog: The catalogue as requests see it.
        has_reading: Whether a model has read the rule, and so may have overruled a check that is still possible.
    """
    current = list_checks(parsed, catalog)
    new_columns: list[str] = []
    for check in earlier:
        if check["op"] == "items":
            if any(item in catalog.rows and item not in parsed["known"] for item in check["values"]):
                return [_note_lapse(rule, parsed)]
            continue
        if has_reading and _is_possible(check, catalog):
            continue
        columns = [name for other in current if _is_successor(other, check, rule) for name in other["columns"]]
        has_columns = all(name in catalog.column_types for name in check["columns"])
        if columns and has_columns:
            continue
        other_columns = [name for name in columns if name not in check["columns"]]
        if not other_columns:
            return [_note_lapse(rule, parsed)]
        new_columns += other_columns
    if not new_columns:
        return []
    names = join_words(list(dict.fromkeys(new_columns)))
    message = f"The standing rule “{rule}” is now applied to {names}, since the catalogue has changed."
    return [note("assumed", f"{message} If that is right, add the rule again.")]


def note_unenforced(rule: str, parsed: ParsedRequest) -> list[Note]:
    """Return a note if a rule is worded as a requirement, and yet rules nothing out without saying why."""
    if parsed["constraints"] or parsed["known"] or parsed["notes"] or not _STRICT_WORDS.search(rule):
        return []
    message = f"The standing rule “{rule}” can't be checked: no column of the catalogue tells. It rules nothing out."
    return [note("not_checked", message)]


def _note_lapse(rule: str, parsed: ParsedRequest) -> Note:
    extent = " in full" if parsed["constraints"] or parsed["known"] else ""
    return note(
        "not_checked",
        f"The standing rule “{rule}” can't be checked{extent}: the catalogue no longer has a column or a value that "
        "it used, so items may break it. Reword the rule, or remove it.",
    )


def _is_possible(check: RuleCheck, catalog: Catalog) -> bool:
    """Return whether the catalogue still has the check's columns, and its values in them."""
    if not all(name in catalog.column_types for name in check["columns"]):
        return False
    if check["is_text"]:
        return True
    values_by_column = [catalog.rows_by_value.get(name, {}) for name in check["columns"]]
    return all(any(value in values for values in values_by_column) for value in check["values"])


def _is_successor(current: RuleCheck, earlier: RuleCheck, rule: str) -> bool:
    """Return whether a check does the work of an earlier one. A search of the text doesn't do a column's."""
    if current["op"] != earlier["op"] or (current["is_text"] and not earlier["is_text"]):
        return False
    earlier_words = _collect_words(earlier["values"])
    current_words = _collect_words(current["values"])
    if named_words := earlier_words & _collect_words([rule]):
        return named_words <= current_words
    return not earlier_words or not earlier_words.isdisjoint(current_words)


def _collect_words(texts: Iterable[str]) -> set[str]:
    return {singularize(word) for text in texts for word in split_words(text)}
