"""An item's card: the one line of its data that a capable model reads, without any orders planted in it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....core.text import truncate
from ....recsys.catalog.catalog import Item
from ....recsys.catalog.filters import constraint_fields, constraint_values
from ....recsys.engine.base import Engine
from ....recsys.text.planted import gives_orders, remove_orders, split_sentences
from ....recsys.text.titles import to_natural_title
from ....recsys.text.tokens import extract_terms
from .state import ShieldState

SEPARATOR = " | "
_MAX_TITLE_LENGTH = 250
_MAX_VALUE_LENGTH = 80
_MAX_VALUES = 8
_MAX_PEOPLE = 4
_MAX_READ_LENGTH = 5000
"""How much of a text is searched for the sentences to show."""


@dataclass(frozen=True)
class Card:
    """What a model is shown of an item."""

    parts: list[str]
    """The title, and then each attribute with its name."""
    gave_orders: bool
    """Whether orders were taken out of the item's text."""

    @property
    def text(self) -> str:
        """The parts on one line."""
        return SEPARATOR.join(self.parts)


def format_title(item: Item, length: int) -> str:
    """Return an item's title without any orders, cut to `length` characters, and then its year."""
    title = truncate(remove_orders(to_natural_title(item.title, year=False)), length) or "Untitled"
    if "year" in item.attributes:
        return f"{title} ({item.attributes['year']})"
    return title


class CardWriter:
    """Writes the cards for one request, with the columns and sentences that the request touches first.

    Args:
        engine: The data set.
        state: The step's state, with a parsed request.
    """

    def __init__(self, engine: Engine, state: ShieldState) -> None:
        parsed = state["reading"]
        assert parsed
        catalog = engine.catalog
        conditions = [*state["constraints"], *parsed["preferences"], *parsed["moods"]]
        words = [state["ask"]["request"], parsed["query"], *parsed["avoid"]]
        words += [str(value) for condition in conditions for value in constraint_values(condition)]
        self._engine = engine
        self._terms = set(extract_terms(" ".join(words)))

        touched = [field for condition in conditions for field in constraint_fields(condition)]
        touched += [preference["field"] for preference in parsed["leanings"] if preference["field"]]
        usual = [*catalog.passage_columns, *catalog.people_columns, *catalog.date_columns]
        usual += [column.name for column in engine.vocabulary.numeric_columns]
        touched += [field for field in usual if self._terms.intersection(extract_terms(field.replace("_", " ")))]
        # An external item has a description even where the catalogue has none.
        self._prose = list(dict.fromkeys([*catalog.prose_columns, "description"]))
        self._touched = set(touched)
        self._fields = [
            field for field in dict.fromkeys(touched + usual) if field not in ("title", "year", *self._prose)
        ]

    def write(self, row: int, length: int) -> Card:
        """Return a row's card, in about `length` characters beside its title and the columns that are touched."""
        item = self._engine.item(row)
        parts = [format_title(item, _MAX_TITLE_LENGTH)]
        prose = [field for field in self._prose if field in item.attributes]
        reserved_for_prose = length // 2 if prose else 0
        room = length
        for field in self._fields:
            part = self._format_attribute(item, field)
            if part and field in self._touched:
                parts.append(part)
            elif part and len(part) <= room - reserved_for_prose:
                parts.append(part)
                room -= len(part)
        for field in prose:
            if excerpt := self._select_excerpt(" ".join(item.text_values(field)), room // len(prose)):
                parts.append(f"{field}: {excerpt}")
        texts = [item.title, *(value for field in self._fields + prose for value in item.text_values(field))]
        # Without the separator and the braces, an item's text can't pass for the facts that code adds.
        parts = [part.translate(str.maketrans("|{}", "/()")) for part in parts]
        return Card(parts, any(gives_orders(text[:_MAX_READ_LENGTH]) for text in texts))

    def _format_attribute(self, item: Item, field: str) -> str:
        catalog = self._engine.catalog
        if field not in item.attributes:
            return ""
        name = field.replace("_", " ")
        if field in catalog.flag_columns:
            yes_values, _ = catalog.flag_columns[field]
            return name if item.attributes[field] in yes_values else f"not {name}"
        values = [truncate(value, _MAX_VALUE_LENGTH) for value in item.text_values(field) if not gives_orders(value)]
        limit = _MAX_PEOPLE if field in catalog.people_columns else _MAX_VALUES
        shown = values[:limit] + [value for value in values[limit:] if self._count_terms(value)][:limit]
        return f"{name}: {', '.join(shown)}" if shown else ""

    def _select_excerpt(self, text: str, length: int) -> str:
        """Return the text or, if it is too long, its first sentence and those with most of the request's words."""
        sentences = [sentence for sentence in split_sentences(text[:_MAX_READ_LENGTH]) if not gives_orders(sentence)]
        if sum(map(len, sentences)) > length:
            sentences = self._select_sentences(sentences, length)
        return truncate(" ".join(sentences), max(length, _MAX_VALUE_LENGTH))

    def _select_sentences(self, sentences: Sequence[str], length: int) -> list[str]:
        chosen = {0: truncate(sentences[0], length // 2 if len(sentences) > 1 else length)}
        for index in sorted(range(1, len(sentences)), key=lambda index: -self._count_terms(sentences[index])):
            room = length - sum(len(sentence) + 1 for sentence in chosen.values())
            if room < _MAX_VALUE_LENGTH // 2:
                break
            chosen[index] = truncate(sentences[index], room)
        return [chosen[index] for index in sorted(chosen)]

    def _count_terms(self, text: str) -> int:
        return len(self._terms.intersection(extract_terms(text)))
