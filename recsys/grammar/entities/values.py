"""A column's values in a request, and whether items are in stock."""

from ...text.word_frequency import is_common
from ..lexicon import CUES, LEANINGS, SETS, STOCK, is_content, key_of, longest
from ..phrases import Phrase, Tokens, unchecked
from ..units import senses
from ..value_aliases import Value
from ..vocabulary import Vocabulary


def read_value(
    tokens: Tokens, respelt: list[str], at: int, vocabulary: Vocabulary, earlier: list[Phrase]
) -> list[Phrase]:
    """A phrase for each thing that the words from a position stand for."""
    plain, guarded = longest(vocabulary.values, respelt, at), longest(vocabulary.guarded, respelt, at)
    if not plain and (joined := vocabulary.values.get(("".join(respelt[at : at + 2]),))):  # "touch screen"
        plain = (joined, at + 2) if joined[0].fields[0] in vocabulary.catalog.flags else None
    if not (found := max(filter(None, (plain, guarded)), key=lambda found: found[1], default=None)):
        return []
    meanings, end = found
    announced = _is_announced(tokens, at, end, meanings[0], vocabulary, earlier)
    meant = found is plain or _stands_out(tokens, at, end, vocabulary)
    if not announced and (not meant or _is_plain_word(tokens, at, end, meanings[0], vocabulary)):
        return []
    said = " ".join(respelt[at:end])
    return [Phrase("value", at, end, *m, loose=not (announced or vocabulary.reliable(m, said))) for m in meanings]


def _is_announced(
    tokens: Tokens, at: int, end: int, value: Value, vocabulary: Vocabulary, earlier: list[Phrase]
) -> bool:
    """By its column's name ("size 8"), by another of its kind ("S or M"), or as a brand is ("from Next")."""
    field, before = value.fields[0], tokens.word(at - 1 - (tokens.word(at - 1) == ":"))
    is_maker = field in vocabulary.makers
    names = set(key_of(field)[-1:]) | ({"brand"} if is_maker else set())
    if field in vocabulary.catalog.labels and names & {*key_of(before), *tokens.singulars[end : end + 1]}:
        return True
    listed = len(earlier) > 1 and earlier[-1].kind in ("or", "and", ",") and earlier[-2].fields == value.fields
    if listed and (is_maker or field in vocabulary.catalog.facets) and not earlier[-2].loose:
        return before != "," or tokens.word(at).isalpha()
    return is_maker and before in SETS.maker_cues and (tokens[at].capital or not is_content(tokens.words, end))


def _stands_out(tokens: Tokens, at: int, end: int, vocabulary: Vocabulary) -> bool:
    """Whether a guarded word is meant as the value, with nothing to announce it."""
    word = tokens.word(at)
    if word.isdigit() or word in ("a", "i"):
        return False
    if tokens[at].capital:
        return True
    if len(word) == 1 or tuple(tokens.words[at:end]) in CUES:
        return tokens.word(at - 1) in (("in",) if len(word) == 1 else ("a", "an") if word in SETS.goods else ())
    return not is_content(tokens.words, end) or bool(longest(vocabulary.values, tokens.singulars, end))


def _is_plain_word(tokens: Tokens, at: int, end: int, value: Value, vocabulary: Vocabulary) -> bool:
    """A short dress is no pair of shorts, a sharp screen need not be Sharp's, and my boss is not the brand."""
    word, modifies = tokens.word(at), is_content(tokens.words, end)
    if end > at + 1 or tokens[at].capital:
        return False
    if (word,) in LEANINGS:
        return modifies and all(str(name).casefold() == f"{word}s" for name in value.values)
    if value.fields[0] not in vocabulary.makers or not is_common(word):
        return False
    return vocabulary.measures.names(tokens.singulars[end]) if modifies else tokens.word(at - 1) in SETS.possessives


def read_stock(tokens: Tokens, at: int, vocabulary: Vocabulary) -> Phrase | None:
    """The column may hold a count, yes and no, or words such as "Sold out"."""
    if not (found := longest(STOCK, tokens.words, at)):
        return None
    state, end = found
    catalog = vocabulary.catalog
    for field in catalog.kinds:
        key = key_of(field)
        if field in catalog.flags and (key[-2:] in STOCK or any("stock" in senses(word) for word in key)):
            is_reversed = "out" in key
            return Phrase("value", at, end, (field,), catalog.flags[field][(state == "out") != is_reversed])
        if field in catalog.facets:
            states = {name: STOCK.get(key_of(name)) for name in catalog.values[field]}
            if names := [name for name in states if states[name] == state]:
                return Phrase("value", at, end, (field,), names)
    if count := vocabulary.measures.main("stock"):
        return Phrase("quantity", at, end, (count.name,), bounds={"above" if state == "in" else "max": 0})
    return unchecked(at, end, "stock") if "stock" in tokens.quote(at, end).casefold() else None
