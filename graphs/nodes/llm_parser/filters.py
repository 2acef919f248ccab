"""Turn a model's filter into constraints that the catalogue can check."""

from typing import cast

from ....core.errors import RecgraphError
from ....core.text import join_words
from ....recsys.catalog.catalog import Catalog
from ....recsys.catalog.filters import (
    Constraint,
    Op,
    constraint_fields,
    constraint_values,
    make_compound,
    make_constraint,
    make_negation,
    validate_constraint,
)
from ....recsys.text.tokens import fold_text
from .reply import OPERATORS, STANCES, Condition, Filter


def build_constraints(entry: Filter, catalog: Catalog) -> list[Constraint]:
    """Return constraints that together say what the filter does. They are flat wherever flat ones can say it.

    Raises:
        RecgraphError: The filter is malformed, or has a column or a value that the catalogue lacks.
    """
    if entry.stance not in STANCES or not entry.alternatives or not all(entry.alternatives):
        raise RecgraphError("It is malformed.")
    source = entry.words.strip()
    is_refused = entry.stance == "refuse"
    branches = [
        [_build_condition(condition, source, is_refused, catalog) for condition in conditions]
        for conditions in entry.alternatives
    ]
    if is_refused:
        return [make_negation(branch, source) for branch in branches]
    if len(branches) == 1 and entry.stance == "require":
        return branches[0]
    return [make_compound("or", [make_compound("and", branch, source) for branch in branches], source)]


def _build_condition(condition: Condition, source: str, is_refused: bool, catalog: Catalog) -> Constraint:
    """Validate a condition. Of several values to choose from, those that no item has are left out."""
    if condition.op not in OPERATORS:
        raise RecgraphError("Its operator is unknown.")
    op = cast(Op, condition.op)
    values = [value if isinstance(value, str) else f"{value:.15g}" for value in condition.values]
    values = [value for value in dict.fromkeys(values) if value.strip()]
    columns = condition.columns
    if columns and values and all(column in catalog.value_spellings for column in columns):
        known = [value for value in values if any(fold_text(value) in catalog.value_spellings[c] for c in columns)]
        rules_out = is_refused != (op == "none")
        is_open_set = not set(columns) <= set(catalog.facet_columns)
        if rules_out and is_open_set:  # a refused name may come with tomorrow's items
            known = values
        if not known or (op == "all" and known != values):
            unknown = [f"“{value}”" for value in values if value not in known]
            raise RecgraphError(f"No item has {join_words(unknown, 'or')} in {join_words(columns, 'or')}.")
        values = known
    constraint = validate_constraint(make_constraint(columns, op, values, source), catalog)
    if op in ("any", "all") and len(values) == 1:
        # The grammar writes one wanted label as "all", which the dialogue state relies on. A negation needs "any".
        is_label = constraint_fields(constraint)[0] in catalog.rows_by_value
        op = "all" if is_label and not is_refused else "any"
        return make_constraint(constraint_fields(constraint), op, constraint_values(constraint), source)
    return constraint
