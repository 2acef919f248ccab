"""Terms whose value is a named item's: "released before Star Wars", "by the same author as my last read"."""

from ...catalog.filters import Op
from ..lexicon import DIMENSION_WORDS, WORD_SETS, to_word_key
from ..phrases import Phrase, Tokens
from ..units import expand_column_word
from ..vocabulary import Vocabulary

_OP_BY_TIME_WORD: dict[str, Op] = {"before": "below", "after": "above", "since": "min"}
_MAX_NOUN_WORDS = 2


def find_relation_start(tokens: Tokens, item_start: int) -> int | None:
    """Return where the "before" of "made before" or the "same" of "same author as" stands before an item, or None."""
    last_word = tokens.word(item_start - 1)
    if last_word in _OP_BY_TIME_WORD:  # but not "what to watch after Heat"
        follows_release = tokens.word(item_start - 2) in WORD_SETS.release_words | {"written", "built"}
        return item_start - 1 if follows_release else None
    if last_word != "as":
        return None
    for start in range(item_start - 3, item_start - 3 - _MAX_NOUN_WORDS, -1):
        if tokens.word(start) == "same" and tokens.word(start + 1) not in ("vein", "style", "vibe", "feel", "way"):
            return start
    return None


def resolve_relations(phrases: list[Phrase], tokens: Tokens, vocabulary: Vocabulary) -> None:
    """Replace the words that relate to a named item by a term with that item's value, in place."""
    for title in [phrase for phrase in phrases if phrase.kind == "title" and phrase.values]:
        start = find_relation_start(tokens, title.first)
        replaced = [phrase for phrase in phrases if start is not None and start <= phrase.first < title.first]
        if replaced and replaced[0].first == start:
            index = phrases.index(replaced[0])
            phrases[index : index + len(replaced)] = [_build_term(tokens, replaced[0].first, title, vocabulary)]


def _build_term(tokens: Tokens, start: int, title: Phrase, vocabulary: Vocabulary) -> Phrase:
    catalog = vocabulary.catalog
    end = title.first
    op = _OP_BY_TIME_WORD.get(tokens.word(start))
    noun = ["year"] if op else tokens.singulars[start + 1 : end - 1]
    field = _find_column(noun, vocabulary)
    if not field:
        return Phrase("unchecked", start, end, remark=f"no column was recognised for {' '.join(noun)}")
    item = catalog.item(title.values[0])
    if field not in item.attributes:
        return Phrase("unchecked", start, end, remark=f"{item.title} has no {field}")
    if field in catalog.number_columns:
        value = item.attributes[field]
        return Phrase("quantity", start, end, (field,), bounds={op: value} if op else {"min": value, "max": value})
    values = item.text_values(field)
    if field not in catalog.people_columns:
        return Phrase("value", start, end, (field,), values)
    is_plural = tokens.word(end - 2) != noun[-1] or noun[-1] == "cast"
    return Phrase("person", start, end, (field,), values if is_plural else values[:1])  # not a book's translator


def _find_column(noun: list[str], vocabulary: Vocabulary) -> str | None:
    """Return the column of categories or numbers that some singular words name."""
    catalog = vocabulary.catalog
    columns = vocabulary.numeric_columns
    senses = {"actor": "cast", "actress": "cast", "writer": "author", "color": "colour", "colour": "color"}
    names = {noun[-1], senses.get(noun[-1])}
    if noun[-1] in ("brand", "make") and vocabulary.brand_fields:
        return next(iter(vocabulary.brand_fields))
    for field in catalog.rows_by_value:
        if names.intersection(to_word_key(field)):
            return field
    dimensions = [name for name, words in DIMENSION_WORDS.items() if words & expand_column_word(noun[-1])]
    column = next(iter(columns.find_by_words(noun)), None) or columns.find_primary(*dimensions)
    return column.name if column else None
