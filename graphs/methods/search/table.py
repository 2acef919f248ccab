"""The comparison table: building it, writing claims about it without a model, and checking a model's claims."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from ....core.text import join_words, truncate
from ....recsys.engine.base import Engine
from ....recsys.text.tokens import fold_text, split_words
from .state import Claim

ComparisonTable = dict[str, dict[str, list[str]]]
"""Each cell's values, by item id and then by field."""
MAX_TABLE_FIELDS = 6
_MAX_VALUES_PER_CLAIM = 4
_MAX_VALUE_LENGTH = 160
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_Contrast = tuple[str, list[str], str]
"""An item's id, the values that set it apart, and the words that follow its name in the claim."""


def build_comparison_table(engine: Engine, ids: Sequence[str], first_fields: Sequence[str]) -> ComparisonTable:
    """Tabulate the items: `first_fields`, then the fields in which the items differ. Links and codes are left out."""
    catalog = engine.catalog
    items = [engine.item(row) for row in engine.rows(ids)]
    columns = [
        *catalog.number_columns,
        *catalog.label_columns,
        *catalog.flag_columns,
        *catalog.people_columns,
        *catalog.prose_columns,
    ]
    distinct_cells = {field: {tuple(item.text_values(field)) for item in items} for field in columns}
    fields = [field for field, cells in distinct_cells.items() if any(cells)]
    fields.sort(key=lambda field: (field not in first_fields, len(distinct_cells[field]) == 1))
    table: ComparisonTable = {}
    for item in items:
        table[item.id] = {}
        for field in fields[:MAX_TABLE_FIELDS]:
            if values := item.text_values(field):
                table[item.id][field] = [truncate(value, _MAX_VALUE_LENGTH) for value in values]
    return table


def write_contrast_claims(
    engine: Engine, table: ComparisonTable, names: dict[str, str], max_claims: int
) -> list[Claim]:
    """Write claims without a model: each number's extremes, and the values of each category that set an item apart.

    `names` has the items' names by id. A field is covered in full or not at all, and none is begun after `max_claims`.
    """
    catalog = engine.catalog
    claims: list[Claim] = []
    for field in dict.fromkeys(field for row in table.values() for field in row):
        if len(claims) >= max_claims:
            break
        if catalog.column_types[field] == "text":
            continue
        cells = {item: row[field] for item, row in table.items() if field in row}
        if field in catalog.number_columns and field not in catalog.flag_columns and len(table) > 1:
            contrasts = _find_extremes(engine, field, cells)
        else:
            contrasts = _find_unique_values(engine, field, cells)
        for item, values, text in contrasts:
            claims.append({"text": f"{names[item]} {text}.", "item": item, "field": field, "value": ", ".join(values)})
    return claims


def _find_extremes(engine: Engine, field: str, cells: dict[str, list[str]]) -> Iterator[_Contrast]:
    numbers = {item: float(cell[0]) for item, cell in cells.items()}
    year_column = engine.vocabulary.numeric_columns.find_primary("year")
    if year_column and year_column.name == field:
        extremes = {"earliest": min(numbers.values()), "latest": max(numbers.values())}
    else:
        extremes = {"lowest": min(numbers.values()), "highest": max(numbers.values())}
    for adjective, extreme in extremes.items():
        holders = [item for item, number in numbers.items() if number == extreme]
        if len(holders) == len(numbers):
            continue
        verb = "has" if len(holders) == 1 else "shares"
        for item in holders:
            yield item, cells[item], f"{verb} the {adjective} {field.replace('_', ' ')}, {cells[item][0]}"


def _find_unique_values(engine: Engine, field: str, cells: dict[str, list[str]]) -> Iterator[_Contrast]:
    # That items have different people goes without saying.
    verb = "alone has" if len(cells) > 1 and field not in engine.catalog.people_columns else "has"
    for item, cell in cells.items():
        other_values = {value for other in cells if other != item for value in cells[other]}
        unique = [value for value in cell if value not in other_values][:_MAX_VALUES_PER_CLAIM]
        if unique:
            yield item, unique, f"{verb} {field.replace('_', ' ')}: {join_words(unique)}"


def find_claim_error(claim: Claim, engine: Engine, table: ComparisonTable, names: dict[str, str]) -> str | None:
    """Return why the table doesn't support the claim, or None if it does. `names` has the items' names by id."""
    item = claim["item"]
    field = claim["field"]
    value = claim["value"]
    text = claim["text"]
    if item not in table:
        return f"{truncate(item, 60)!r} is not in the table"
    row = table[item]
    name = names[item]
    if field not in row:
        return f"{name} has no {truncate(field, 40)}"
    if not _matches_cell(value, row[field], engine.catalog.column_types[field]):
        return f"the {field} of {name} is not {value!r}"
    if not set(split_words(value)) <= set(split_words(text)):
        return f"the sentence on the {field} of {name} leaves its value out"

    # The sentence may hold no number that the item's row lacks, and no other item's value or name.
    row_text = " ".join([name, *row, *chain.from_iterable(row.values())])
    row_numbers = {float(number) for number in _NUMBER.findall(row_text)}
    unsupported = [number for number in _NUMBER.findall(text) if float(number) not in row_numbers]
    column_values = [other for other_row in table.values() for other in other_row.get(field, [])]
    for phrase in [*column_values, *names.values()]:
        if _contains_phrase(text, phrase) and not _contains_phrase(row_text, phrase):
            unsupported.append(phrase)
    if unsupported:
        return f"the sentence on the {field} of {name} also says {unsupported[0]!r}"
    return None


def _matches_cell(value: str, cell: list[str], column_type: str) -> bool:
    """Tell whether the value is the cell's number, a run of its text's words, or some of its category's values."""
    if column_type == "number":
        numbers = re.findall(f"-?{_NUMBER.pattern}", value)
        return [float(number) for number in numbers] == [float(cell[0])]
    if column_type == "text":
        return _contains_phrase(cell[0], value)
    remainder = fold_text(value)
    for cell_value in sorted(cell, key=len, reverse=True):
        remainder = remainder.replace(fold_text(cell_value), " ")
    return remainder != fold_text(value) and set(split_words(remainder)) <= {"and"}


def _contains_phrase(text: str, phrase: str) -> bool:
    words = split_words(phrase)
    if not words:
        return False
    return f" {' '.join(words)} " in f" {' '.join(split_words(text))} "
