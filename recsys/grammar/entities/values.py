"""A column's values in a request, and whether items are in stock."""

import re

from ...catalog.filters import Op
from ...text.word_frequency import is_common_word
from ..joined_words import list_joined_spans
from ..lexicon import CUES, SORT_WORDS, STOCK_PHRASES, WORD_SETS, WordKey, is_content_word, match_longest, to_word_key
from ..phrases import Phrase, Tokens, make_unchecked_phrase
from ..units import expand_column_word
from ..value_aliases import ValueMatch
from ..vocabulary import Vocabulary

_TRAILING_SYMBOLS = re.compile(r"[-+#*]+(?!\w)")
_SYMBOLS = "-+#*"


def parse_value(
    tokens: Tokens, corrected: list[str], start: int, vocabulary: Vocabulary, earlier: list[Phrase]
) -> list[Phrase]:
    """Parse the alias of a value: "comedies", "north face".

    Args:
        tokens: The request's tokens.
        corrected: Each token's word in the singular, with typos for values corrected.
        start: The position to parse from.
        vocabulary: The catalogue's vocabulary.
        earlier: The phrases before that position.

    Returns:
        A phrase for each value that the alias stands for: two for "romcom", none if there is no alias.
    """
    alias = match_longest(vocabulary.values, corrected, start)
    text = " ".join(corrected[start : alias[1]]) if alias else ""
    respaced = _match_respaced(tokens, start, vocabulary)
    if respaced and (not alias or respaced[1] > alias[1]):
        key, end = respaced
        alias = (vocabulary.values[key], end)
        text = " ".join(key)
    ambiguous_alias = match_longest(vocabulary.ambiguous_values, corrected, start)
    if ambiguous_alias and (not alias or ambiguous_alias[1] > alias[1]):  # the longer one wins
        alias = ambiguous_alias
        text = " ".join(corrected[start : alias[1]])
    if not alias:
        return []
    matches, end = alias
    is_announced = _is_announced(tokens, start, end, matches[0], vocabulary, earlier)
    if not is_announced:
        if alias is ambiguous_alias and not _stands_out(tokens, start, end, vocabulary):
            return []
        if _is_plain_word(tokens, start, end, matches[0], vocabulary):
            return []
    phrases = []
    for match in matches:
        is_unreliable = not (is_announced or vocabulary.is_reliable_filter(match, text))
        values = _select_by_symbols(match.values, tokens, end)
        phrases.append(Phrase("value", start, end, match.fields, values, is_unreliable=is_unreliable))
    return phrases


def _match_respaced(tokens: Tokens, start: int, vocabulary: Vocabulary) -> tuple[WordKey, int] | None:
    """Return the key and the end of an alias that is spaced in another way: "touch screen", "blueox"."""
    for joined, end in list_joined_spans(tokens, start):
        key = vocabulary.keys_by_joined.get(joined)
        if not key:
            continue
        field = vocabulary.values[key][0].fields[0]
        is_plain_word = end == start + 1 and is_common_word(tokens.word(start))  # "season" is not Sea Son
        if not is_plain_word or (field not in vocabulary.brand_fields and (joined,) not in CUES):
            return key, end
    return None


def _select_by_symbols(values: list, tokens: Tokens, end: int) -> list:
    """Of values that differ only in their last symbols, as AB+ and AB- do, return those that end as was typed."""
    stems = {str(value).rstrip(_SYMBOLS).casefold() for value in values}
    if len(stems) > 1 or len(values) == 1:
        return values
    last = tokens[end - 1]
    word_end = len(tokens.text[: last.end].rstrip(_SYMBOLS))
    match = _TRAILING_SYMBOLS.match(tokens.text, word_end)
    typed = match[0] if match else ""
    return [value for value in values if str(value)[len(str(value).rstrip(_SYMBOLS)) :] == typed] or values


def _is_announced(
    tokens: Tokens, start: int, end: int, match: ValueMatch, vocabulary: Vocabulary, earlier: list[Phrase]
) -> bool:
    """Return whether the context says that a value is meant: "size 8", "S or M", "from Next"."""
    catalog = vocabulary.catalog
    field = match.fields[0]
    is_brand = field in vocabulary.brand_fields
    previous_word = tokens.word(start - 1)
    if previous_word == ":":  # "size: 8"
        previous_word = tokens.word(start - 2)

    column_names = set(to_word_key(field)[-1:])
    if is_brand:
        column_names.add("brand")
    neighbours = {*to_word_key(previous_word), *tokens.singulars[end : end + 1]}
    if field in catalog.label_columns and column_names & neighbours:
        return True

    if (is_brand or field in catalog.facet_columns) and _continues_value_list(match, earlier):
        return previous_word != "," or tokens.word(start).isalpha()  # but not "size 8, 4 stars"

    if not is_brand or previous_word not in WORD_SETS.maker_cues:
        return False
    return tokens[start].is_capitalized or not is_content_word(tokens.words, end)


def _continues_value_list(match: ValueMatch, earlier: list[Phrase]) -> bool:
    """Return whether it follows a reliable value of the same column and "or", "and" or a comma."""
    if len(earlier) < 2:
        return False
    member, link = earlier[-2:]
    return link.kind in ("or", "and", ",") and member.fields == match.fields and not member.is_unreliable


def _stands_out(tokens: Tokens, start: int, end: int, vocabulary: Vocabulary) -> bool:
    """Return whether an ambiguous alias is meant as the value, with nothing to announce it."""
    word = tokens.word(start)
    if word.isdigit() or word in ("a", "i"):
        return False
    if tokens[start].is_capitalized:  # "a Next dress"
        return True
    if len(word) == 1:  # "in m", or a request that starts "C for beginners"
        is_whole_capital = tokens.quote(start, end).isupper() and not tokens.text.startswith("-", tokens[start].end)
        return tokens.word(start - 1) == "in" or (start == 0 and is_whole_capital)
    if tuple(tokens.words[start:end]) in CUES:  # "a watch"
        return word in WORD_SETS.goods and tokens.word(start - 1) in ("a", "an")
    if not is_content_word(tokens.words, end):  # "something in large"
        return True
    return bool(match_longest(vocabulary.values, tokens.singulars, end))  # "a large dress"


def _is_plain_word(tokens: Tokens, start: int, end: int, match: ValueMatch, vocabulary: Vocabulary) -> bool:
    """Return whether a one-word alias in lower case has its everyday meaning here."""
    if end > start + 1 or tokens[start].is_capitalized:
        return False
    word = tokens.word(start)
    modifies_noun = is_content_word(tokens.words, end)
    if word in WORD_SETS.media:  # "a book light" is no book
        return modifies_noun
    if (word,) in SORT_WORDS:  # "a short dress" is no pair of shorts
        return modifies_noun and all(str(name).casefold() == f"{word}s" for name in match.values)
    if match.fields[0] not in vocabulary.brand_fields or not is_common_word(word):
        return False
    if modifies_noun:  # "a sharp screen" need not be Sharp's
        return vocabulary.numeric_columns.is_column_word(tokens.singulars[end])
    return tokens.word(start - 1) in WORD_SETS.possessives  # "my boss" is not the brand


def parse_stock(tokens: Tokens, start: int, vocabulary: Vocabulary) -> Phrase | None:
    """Parse "in stock" or "sold out", for a column of yes and no, of such words, or of counts."""
    match = match_longest(STOCK_PHRASES, tokens.words, start)
    if not match:
        return None
    state, end = match
    catalog = vocabulary.catalog
    for field in catalog.column_types:
        key = to_word_key(field)
        if field in catalog.flag_columns and _is_stock_flag(key):
            yes_values, no_values = catalog.flag_columns[field]
            state_of_yes = "out" if "out" in key else "in"  # `sold_out`, or `in_stock`
            values = yes_values if state == state_of_yes else no_values
            return Phrase("value", start, end, (field,), values)
        if field in catalog.facet_columns:
            names = catalog.rows_by_value[field]
            values = [name for name in names if STOCK_PHRASES.get(to_word_key(name)) == state]
            if values:
                return Phrase("value", start, end, (field,), values)
    if column := vocabulary.numeric_columns.find_primary("stock"):
        op: Op = "above" if state == "in" else "max"
        return Phrase("quantity", start, end, (column.name,), bounds={op: 0})
    if "stock" in tokens.quote(start, end).casefold():  # "available" alone may mean something else
        return make_unchecked_phrase(start, end, "stock")
    return None


def _is_stock_flag(key: tuple[str, ...]) -> bool:
    """Return whether a flag's name is about stock: `sold_out`, `is_available`."""
    return key[-2:] in STOCK_PHRASES or any("stock" in expand_column_word(word) for word in key)
