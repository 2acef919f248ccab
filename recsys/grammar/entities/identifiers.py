"""Items that a request identifies by a code or a number: "B01F5W3IFQ", "1000XM4", "1984"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...text.codes import is_model_number
from ...text.titles import title_key_from_text, to_main_title
from ...text.tokens import STOP_WORDS, split_words
from ...text.word_frequency import is_common_word
from ..lexicon import CUES, UNITS, is_content_word, to_word_key
from ..phrases import Phrase, Stance, Tokens
from ..vocabulary import Vocabulary

MAX_MODEL_MATCHES = 5
"""A code that more items have is a feature ("1080p", "IPX7"), and no model number."""
_PIECE = re.compile(r"[^\s,;!?()\"\u201c\u201d]*[^\W_]")
_NUMBER_AND_UNIT = re.compile(r"\W?\d[\d.,/-]*([^\W\d]+)")
_YEAR = re.compile(r"(1[89]|20)\d\d(-\d+)*")
_ID_WORDS = ("id", "item", "sku", "isbn", "asin", "code", "product", "model")
_POLITE_WORDS = ("me", "the", "please", "i", "im", "id", "you", "do", "have", "to", "read", "watch", "see", "called")
_MIN_ID_LENGTH_IN_SENTENCE = 3
_MAX_WORDS_WITH_MODEL = 5
_MAX_MODEL_LETTERS = 4


@dataclass(eq=False)
class LookUp(Phrase):
    """A phrase of the kind "word" that asks for the very items whose rows are its `values`."""

    is_exact: bool = True
    """False for a part of a model number, which an accessory's title may have as well."""


def find_identifiers(tokens: Tokens, vocabulary: Vocabulary) -> list[LookUp]:
    """Return the ids, model numbers and numbers for titles in a request, in order.

    A plain number must be all that is asked for ("1984"), or be announced ("id 318"). Otherwise it is an amount.
    """
    if title := _parse_title_with_year(tokens, vocabulary):
        return [title]
    identifiers = []
    for first, end, text in _split_pieces(tokens):
        is_announced = _follows_id_word(tokens, first)
        is_alone = _stands_alone(tokens, first, end)
        if models := _find_by_spaced_model_number(tokens, first, text, vocabulary):
            identifiers.append(LookUp("word", first - 1, end, values=models, is_exact=False))
            continue
        if not any(map(str.isdigit, text)):
            is_code = (is_announced or is_alone) and not text.isalpha()  # "blue_shirt"
            rows = _find_by_id(text, vocabulary) if is_code else []
        elif any(map(str.isalpha, text)):
            may_be_id = is_alone or is_announced or len(text) >= _MIN_ID_LENGTH_IN_SENTENCE
            rows = _find_by_id(text, vocabulary) if may_be_id else []
            if not rows and (models := _find_by_model_number(text, vocabulary, is_alone)):
                identifiers.append(LookUp("word", first, end, values=models, is_exact=False))
        elif is_announced:
            rows = _find_by_id(text, vocabulary)
        elif is_alone:
            is_count = len(text) < _MIN_ID_LENGTH_IN_SENTENCE and tokens.word(first - 1) not in (
                "",
                "book",
                "film",
                "movie",
            )
            rows = [] if is_count else _find_by_number(text, vocabulary)  # "give me 10"
        else:
            rows = _find_by_number_and_person(tokens, first, end, vocabulary)
        if rows:
            start = first - 1 if tokens.word(first - 1) in _ID_WORDS else first
            identifiers.append(LookUp("word", start, end, values=rows))
    return identifiers


def collect_looked_up_ids(phrases: list[Phrase], query: str, vocabulary: Vocabulary) -> list[str]:
    """Return the ids of the items that a request asks for by a code or a number.

    In a long query, or in "a case for the XM4", a model number is only one of the words to search for.
    """
    words = query.lower().split()
    is_model_wanted = len(words) <= _MAX_WORDS_WITH_MODEL and "for" not in words
    rows = []
    for phrase in phrases:
        is_wanted = phrase.stance not in (Stance.REJECTED, Stance.BACKGROUND, Stance.ALLOWED)
        if isinstance(phrase, LookUp) and is_wanted and (phrase.is_exact or is_model_wanted):
            rows += phrase.values
    return [vocabulary.catalog.ids[row] for row in dict.fromkeys(rows)]


def _parse_title_with_year(tokens: Tokens, vocabulary: Vocabulary) -> LookUp | None:
    """Parse a request that is only a title with a year among its words: "2001 a space odyssey", "class of 1984"."""
    positions = range(len(tokens))
    has_year = any(_YEAR.fullmatch(word) for word in tokens.words)
    if not has_year or "(" in tokens.words or not any(is_content_word(tokens.words, index) for index in positions):
        return None
    key = title_key_from_text(tokens.text)
    rows = vocabulary.titles.find_exact(key) or vocabulary.titles.find_fuzzy(key)
    return LookUp("word", 0, len(tokens), values=rows) if rows else None


def _split_pieces(tokens: Tokens) -> Iterator[tuple[int, int, str]]:
    """Yield the tokens' span and the text of each piece between spaces: "WH-1000XM4" has three tokens."""
    position = 0
    for piece in _PIECE.finditer(tokens.text):
        while position < len(tokens) and tokens[position].start < piece.start():
            position += 1
        first = position
        while position < len(tokens) and tokens[position].end <= piece.end():
            position += 1
        if position > first:
            yield first, position, piece[0].removeprefix("#")


def _follows_id_word(tokens: Tokens, position: int) -> bool:
    """Return whether "id", "isbn:" or "item number" goes before."""
    if tokens.word(position - 1) in (":", "number", "no"):
        position -= 1
    return tokens.word(position - 1) in _ID_WORDS


def _stands_alone(tokens: Tokens, first: int, end: int) -> bool:
    """Return whether a span is all that is asked for."""
    if tokens.word(first - 1) == "for" and tokens.word(first - 2) not in ("looking", "look", "searching"):
        return False  # "a book for 300"
    return all(map(_is_polite, tokens.words[:first])) and set(tokens.words[end:]) <= {".", ",", "please", '"'}


def _is_polite(word: str) -> bool:
    """Return whether a word before a number leaves it all that is asked for: "show me the book 1984"."""
    is_one_item = CUES.get((word,)) == "medium" and not word.endswith("s")
    return is_one_item or word in (*_POLITE_WORDS, "looking", "for", '"', ":") or CUES.get((word,)) == "want"


def _find_by_id(text: str, vocabulary: Vocabulary) -> list[int]:
    """Return the row with this id, in any case, or else those with it in a column of codes such as `isbn`."""
    rows = vocabulary.catalog.rows
    for spelling in (text, text.upper(), text.lower()):
        if spelling in rows:
            return [rows[spelling]]
    if is_model_number(text) and not _is_amount(text):
        return vocabulary.codes.find_exact(text)[:MAX_MODEL_MATCHES]
    return []


def _is_amount(text: str) -> bool:
    """Return whether a text is a number with a unit or a plain ending: "16GB", "1980s", "20th", "12-pack"."""
    match = _NUMBER_AND_UNIT.fullmatch(text.lower())
    return match is not None and (
        to_word_key(match[1]) in UNITS or match[1] in ("s", "st", "nd", "rd", "th", "k", "pack")
    )


def _find_by_model_number(text: str, vocabulary: Vocabulary, is_alone: bool) -> list[int]:
    """Return the few rows whose title or code has this model number, or one that it is a part of."""
    if not is_model_number(text) or _is_amount(text) or to_word_key(text) in vocabulary.values:
        return []
    if not is_alone and _NUMBER_AND_UNIT.fullmatch(text):  # "2pcs", "60hz"
        return []
    rows = vocabulary.codes.find_partial(text, limit=MAX_MODEL_MATCHES + 1)
    return rows if len(rows) <= MAX_MODEL_MATCHES else []


def _find_by_spaced_model_number(tokens: Tokens, position: int, text: str, vocabulary: Vocabulary) -> list[int]:
    """Return the rows of a model number whose letters are the word before `position`: "GX 125"."""
    letters = tokens.word(position - 1)
    if not text[0].isdigit() or len(letters) > _MAX_MODEL_LETTERS or not is_content_word(tokens.words, position - 1):
        return []
    is_word = is_common_word(letters) and len(letters) > 2 and not tokens.quote(position - 1, position).isupper()
    if is_word or letters in STOP_WORDS or _is_amount(text) or vocabulary.numeric_columns.is_column_word(letters):
        return []
    return _find_by_model_number(letters + text, vocabulary, is_alone=True)


def _find_titled(text: str, vocabulary: Vocabulary) -> list[int]:
    """Return the rows whose title is this number, or is that before a subtitle: "2001: A Space Odyssey"."""
    key = title_key_from_text(text)
    titles = vocabulary.catalog.titles

    def is_titled(row: int) -> bool:
        return split_words(to_main_title(titles[row]).partition(":")[0]) == split_words(text)

    if text[0].isdigit():  # "$9" is an amount
        return [*filter(is_titled, vocabulary.titles.find_exact(key) + vocabulary.titles.find_partial(key))]
    return []


def _find_by_number(text: str, vocabulary: Vocabulary) -> list[int]:
    """Return the rows that a number alone means: by title, else by id or model number unless it is a year."""
    if rows := _find_titled(text, vocabulary):
        return rows
    year = vocabulary.numeric_columns.find_primary("year")
    if year and _YEAR.fullmatch(text):
        return []
    return _find_by_id(text, vocabulary) or _find_by_model_number(text, vocabulary, is_alone=True)


def _find_by_number_and_person(tokens: Tokens, first: int, end: int, vocabulary: Vocabulary) -> list[int]:
    """Return the row of "1984 by George Orwell": a number for a title, and a person credited with it."""
    catalog = vocabulary.catalog
    others = {word for word in tokens.words[:first] + tokens.words[end:] if not _is_polite(word)}
    name_words = others - {"by", ",", ".", "-"}
    if not name_words or not catalog.people_columns or len(name_words) > 3:
        return []
    rows = []
    for row in _find_titled(tokens.quote(first, end), vocabulary):
        item = catalog.item(row)
        names = [name for field in catalog.people_columns for name in item.text_values(field)]
        if name_words <= set(split_words(" ".join(names))):
            rows.append(row)
    return rows
