"""A column's values in a request, and whether items are in stock."""

from ...text.word_frequency import is_common_word
from ..lexicon import CUES, SORT_WORDS, STOCK_PHRASES, WORD_SETS, is_content_word, match_longest, to_word_key
from ..phrases import Phrase, Tokens, make_unchecked_phrase
from ..units import expand_column_word
from ..value_aliases import ValueMatch
from ..vocabulary import Vocabulary


def parse_value(
    tokens: Tokens, respelt: list[str], at: int, vocabulary: Vocabulary, earlier: list[Phrase]
) -> list[Phrase]:
    """A phrase for each thing that the words from a position stand for."""
    plain, guarded = (
        match_longest(vocabulary.values, respelt, at),
        match_longest(vocabulary.ambiguous_values, respelt, at),
    )
    if not plain and (joined := vocabulary.values.get(("".join(respelt[at : at + 2]),))):  # "touch screen"
        plain = (joined, at + 2) if joined[0].fields[0] in vocabulary.catalog.flag_columns else None
    if not (found := max(filter(None, (plain, guarded)), key=lambda found: found[1], default=None)):
        return []
    meanings, end = found
    announced = _is_announced(tokens, at, end, meanings[0], vocabulary, earlier)
    meant = found is plain or _stands_out(tokens, at, end, vocabulary)
    if not announced and (not meant or _is_plain_word(tokens, at, end, meanings[0], vocabulary)):
        return []
    said = " ".join(respelt[at:end])
    return [
        Phrase("value", at, end, *m, is_unreliable=not (announced or vocabulary.is_reliable_filter(m, said)))
        for m in meanings
    ]


def _is_announced(
    tokens: Tokens, at: int, end: int, value: ValueMatch, vocabulary: Vocabulary, earlier: list[Phrase]
) -> bool:
    """By its column's name ("size 8"), by another of its kind ("S or M"), or as a brand is ("from Next")."""
    field, before = value.fields[0], tokens.word(at - 1 - (tokens.word(at - 1) == ":"))
    is_maker = field in vocabulary.brand_fields
    names = set(to_word_key(field)[-1:]) | ({"brand"} if is_maker else set())
    if field in vocabulary.catalog.label_columns and names & {*to_word_key(before), *tokens.singulars[end : end + 1]}:
        return True
    listed = len(earlier) > 1 and earlier[-1].kind in ("or", "and", ",") and earlier[-2].fields == value.fields
    if listed and (is_maker or field in vocabulary.catalog.facet_columns) and not earlier[-2].is_unreliable:
        return before != "," or tokens.word(at).isalpha()
    return (
        is_maker
        and before in WORD_SETS.maker_cues
        and (tokens[at].is_capitalized or not is_content_word(tokens.words, end))
    )


def _stands_out(tokens: Tokens, at: int, end: int, vocabulary: Vocabulary) -> bool:
    """Whether a guarded word is meant as the value, with nothing to announce it."""
    word = tokens.word(at)
    if word.isdigit() or word in ("a", "i"):
        return False
    if tokens[at].is_capitalized:
        return True
    if len(word) == 1 or tuple(tokens.words[at:end]) in CUES:
        return tokens.word(at - 1) in (("in",) if len(word) == 1 else ("a", "an") if word in WORD_SETS.goods else ())
    return not is_content_word(tokens.words, end) or bool(match_longest(vocabulary.values, tokens.singulars, end))


def _is_plain_word(tokens: Tokens, at: int, end: int, value: ValueMatch, vocabulary: Vocabulary) -> bool:
    """A short dress is no pair of shorts, a sharp screen need not be Sharp's, and my boss is not the brand."""
    word, modifies = tokens.word(at), is_content_word(tokens.words, end)
    if end > at + 1 or tokens[at].is_capitalized:
        return False
    if (word,) in SORT_WORDS:
        return modifies and all(str(name).casefold() == f"{word}s" for name in value.values)
    if value.fields[0] not in vocabulary.brand_fields or not is_common_word(word):
        return False
    return (
        vocabulary.numeric_columns.is_column_word(tokens.singulars[end])
        if modifies
        else tokens.word(at - 1) in WORD_SETS.possessives
    )


def parse_stock(tokens: Tokens, at: int, vocabulary: Vocabulary) -> Phrase | None:
    """The column may hold a count, yes and no, or words such as "Sold out"."""
    if not (found := match_longest(STOCK_PHRASES, tokens.words, at)):
        return None
    state, end = found
    catalog = vocabulary.catalog
    for field in catalog.column_types:
        key = to_word_key(field)
        if field in catalog.flag_columns and (
            key[-2:] in STOCK_PHRASES or any("stock" in expand_column_word(word) for word in key)
        ):
            is_reversed = "out" in key
            return Phrase("value", at, end, (field,), catalog.flag_columns[field][(state == "out") != is_reversed])
        if field in catalog.facet_columns:
            states = {name: STOCK_PHRASES.get(to_word_key(name)) for name in catalog.rows_by_value[field]}
            if names := [name for name in states if states[name] == state]:
                return Phrase("value", at, end, (field,), names)
    if count := vocabulary.numeric_columns.find_primary("stock"):
        return Phrase("quantity", at, end, (count.name,), bounds={"above" if state == "in" else "max": 0})
    return make_unchecked_phrase(at, end, "stock") if "stock" in tokens.quote(at, end).casefold() else None
