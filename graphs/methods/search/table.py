"""The item-by-field table: what code says of it, and whether it bears a claim out."""

import re
from collections.abc import Iterator, Sequence

from ....core.text import join_words, truncate
from ....recsys.engine.base import Engine
from ....recsys.text.tokens import fold_text, split_words
from .state import Claim

ComparisonTable = dict[str, dict[str, list[str]]]
MAX_TABLE_FIELDS = 6
_VALUES = 4
_TEXT = 160
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def build_comparison_table(engine: Engine, ids: Sequence[str], first: Sequence[str]) -> ComparisonTable:
    """The fields in `first` lead, then those in which the items differ. Links and codes are left out."""
    catalog, items = engine.catalog, [engine.item(row) for row in engine.rows(ids)]
    usable = [
        *catalog.number_columns,
        *catalog.label_columns,
        *catalog.flag_columns,
        *catalog.people_columns,
        *catalog.prose_columns,
    ]
    cells = {field: {tuple(item.text_values(field)) for item in items} for field in usable}
    fields = sorted((f for f in cells if any(cells[f])), key=lambda f: (f not in first, len(cells[f]) == 1))[
        :MAX_TABLE_FIELDS
    ]
    return {
        item.id: {
            field: [truncate(value, _TEXT) for value in cell] for field in fields if (cell := item.text_values(field))
        }
        for item in items
    }


def write_contrast_claims(engine: Engine, table: ComparisonTable, names: dict[str, str], most: int) -> list[Claim]:
    """The lowest and highest of each number, and for each category what sets an item apart from the others. A field
    is told in full or not at all, and none is begun after `most` claims."""
    claims: list[Claim] = []
    for field in dict.fromkeys(field for row in table.values() for field in row):
        if len(claims) < most and engine.catalog.column_types[field] != "text":
            is_amount = (
                field in engine.catalog.number_columns and field not in engine.catalog.flag_columns and len(table) > 1
            )
            cells = {item: row[field] for item, row in table.items() if field in row}
            claims += [
                {"text": f"{names[item]} {text}.", "item": item, "field": field, "value": ", ".join(values)}
                for item, values, text in (_ends if is_amount else _differences)(engine, field, cells)
            ]
    return claims


def _ends(engine: Engine, field: str, cells: dict[str, list[str]]) -> Iterator[tuple[str, list[str], str]]:
    numbers, year = (
        {item: float(cell[0]) for item, cell in cells.items()},
        engine.vocabulary.numeric_columns.find_primary("year"),
    )
    names = ("earliest", "latest") if year and year.name == field else ("lowest", "highest")
    for name, end in zip(names, (min(numbers.values()), max(numbers.values())), strict=True):
        holders = [item for item in numbers if numbers[item] == end]
        for item in holders if len(holders) < len(numbers) else ():
            verb = "has" if len(holders) == 1 else "shares"
            yield item, cells[item], f"{verb} the {name} {field.replace('_', ' ')}, {cells[item][0]}"


def _differences(engine: Engine, field: str, cells: dict[str, list[str]]) -> Iterator[tuple[str, list[str], str]]:
    """That people differ goes without saying."""
    verb = "alone has" if len(cells) > 1 and field not in engine.catalog.people_columns else "has"
    for item, cell in cells.items():
        others = {value for other in cells if other != item for value in cells[other]}
        if own := [value for value in cell if value not in others][:_VALUES]:
            yield item, own, f"{verb} {field.replace('_', ' ')}: {join_words(own)}"


def find_claim_error(claim: Claim, engine: Engine, table: ComparisonTable, names: dict[str, str]) -> str | None:
    """Why the table doesn't bear the claim out. Its sentence may hold no figure or value that the item lacks."""
    item, field, value, text = claim["item"], claim["field"], claim["value"], claim["text"]
    if item not in table:
        return f"{truncate(item, 60)!r} is not in the table"
    row, name = table[item], names[item]
    if field not in row:
        return f"{name} has no {truncate(field, 40)}"
    if not _quotes(value, row[field], engine.catalog.column_types[field]):
        return f"the {field} of {name} is not {value!r}"
    if not set(split_words(value)) <= set(split_words(text)):
        return f"the sentence on the {field} of {name} leaves its value out"
    known = " ".join([name, *row, *(value for cell in row.values() for value in cell)])
    stray = [number for number in _NUMBER.findall(text) if float(number) not in map(float, _NUMBER.findall(known))]
    rivals = [own for other in table.values() for own in other.get(field, [])]
    stray += [own for own in [*rivals, *names.values()] if _holds(text, own) and not _holds(known, own)]
    return f"the sentence on the {field} of {name} also says {stray[0]!r}" if stray else None


def _quotes(value: str, cell: list[str], kind: str) -> bool:
    """A number, some of a category's values, or a run of a text's words."""
    if kind == "number":
        return [float(number) for number in re.findall(f"-?{_NUMBER.pattern}", value)] == [float(cell[0])]
    if kind == "text":
        return _holds(cell[0], value)
    rest = fold_text(value)
    for own in sorted(cell, key=len, reverse=True):
        rest = rest.replace(fold_text(own), " ")
    return rest != fold_text(value) and set(split_words(rest)) <= {"and"}


def _holds(text: str, phrase: str) -> bool:
    return bool(split_words(phrase)) and f" {' '.join(split_words(phrase))} " in f" {' '.join(split_words(text))} "
