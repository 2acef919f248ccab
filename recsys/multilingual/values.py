"""Matching the words of another language to a catalogue's values and to diets, by meaning."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ...core.neural.encoder import Encoder
from ..catalog.catalog import Catalog
from ..catalog.diets.table import DIETS, Diet
from ..retrieval.dense import cosine_similarity
from .languages import REFUSED_DIET_WORDS, STATED_DIET_WORDS, Language
from .negation import compile_words

MIN_SIMILARITY = 0.8
"""The cosine from which a word is taken for a translation of a value."""
MAX_PIECES = 40
"""How many of a span's words and pairs of words are embedded."""
_MAX_UNSPACED_LENGTH = 4
_DECOYS = tuple("film a book good want like story old long space animal night family violence".split())
"""Words of requests that are no value. One that is nearer to them than to any value is none either."""
_EMPTY_PHRASES = ("a film", "films", "a book", "something", "I want", "I am looking for", "please", "a recipe")
_MIN_PARAPHRASE_SIMILARITY = 0.93
_MIN_SHORT_PARAPHRASE_SIMILARITY = 0.85
"""For a text with no more long words than the values and "film"."""
_UNSPACED_RUN = re.compile("[\u30a0-\u30ff]+|[\u4e00-\u9fff]+|[\uac00-\ud7af]+|[A-Za-z-]+")


def split_pieces(text: str, language: Language) -> list[str]:
    """Return the parts of a text that may each translate one value: its words, and pairs of neighbours."""
    if not language.is_unspaced:
        words = re.findall(r"[^\s,:¿¡«»“”'\u2019()\"\d]{3,}", text)
        pieces = words + [f"{first} {second}" for first, second in pairwise(words)]
    else:
        pieces = _UNSPACED_RUN.findall(text)
        for run in re.findall("[\u4e00-\u9fff]{3,}", text):
            for length in range(2, _MAX_UNSPACED_LENGTH + 1):
                pieces += [run[start : start + length] for start in range(len(run) - length + 1)]
    return list(dict.fromkeys(pieces))[:MAX_PIECES]


def match_facet_values(pieces: Sequence[str], catalog: Catalog, encoder: Encoder) -> dict[str, list[str]]:
    """Return, by facet, the values that some of the pieces translate."""
    matches = {}
    for field in catalog.facet_columns:
        if field in catalog.flag_columns:
            continue
        values = tuple(catalog.rows_by_value[field])
        found = _match_pieces(pieces, values, "{}", encoder)
        if "genre" in field:  # "terror" is as near to war as to horror, but "terror film" is not
            found += _match_pieces(pieces, values, "{} film", encoder)
        if found:
            matches[field] = list(dict.fromkeys(found))
    return matches


def says_only(text: str, values: Sequence[str], encoder: Encoder) -> bool:
    """Return whether a text says no more than these values, or than "a film", and so is not worth searching for."""
    phrases: tuple[str, ...] = _EMPTY_PHRASES
    if values:
        joined = " ".join(values).lower()
        phrases = (joined, f"a {joined} film", f"I want a {joined} film")
    similarities = cosine_similarity(_embed_texts(phrases, encoder), encoder.encode_one(text))
    is_short = len(re.findall(r"\w{4,}", text)) <= 1 + len(values)
    return bool(similarities.max() >= (_MIN_SHORT_PARAPHRASE_SIMILARITY if is_short else _MIN_PARAPHRASE_SIMILARITY))


def match_refused_diets(text: str, language: Language, encoder: Encoder) -> list[Diet]:
    """Return the diets whose ingredients a refused text names: that of nuts for "Nüsse"."""
    diet_by_noun = {diet.nouns[0]: diet for diet in DIETS.values() if diet.nouns}
    listed = _look_up_diets(text, REFUSED_DIET_WORDS, language)
    nouns = _match_pieces(split_pieces(text, language), tuple(diet_by_noun), "{}", encoder)
    return list(dict.fromkeys(listed + [diet_by_noun[noun] for noun in nouns]))


def match_stated_diets(text: str, language: Language) -> list[Diet]:
    """Return the diets that a wanted text names: the vegan one for "soy vegana"."""
    return _look_up_diets(text, STATED_DIET_WORDS, language)


def _look_up_diets(text: str, words_by_diet: dict[str, tuple[str, ...]], language: Language) -> list[Diet]:
    return [
        DIETS[name] for name, words in words_by_diet.items() if compile_words(words, language.is_unspaced).search(text)
    ]


def _match_pieces(pieces: Sequence[str], values: tuple[str, ...], template: str, encoder: Encoder) -> list[str]:
    """Return each piece's nearest value, if it is near enough. Both are embedded inside the template."""
    if not pieces or not values:
        return []
    piece_vectors = _embed_texts(tuple(map(template.format, pieces)), encoder)
    decoys = tuple(decoy for decoy in _DECOYS if decoy not in map(str.lower, values))
    value_vectors = _embed_texts(tuple(template.format(value.lower()) for value in values + decoys), encoder)
    matches = []
    for similarities in cosine_similarity(piece_vectors, value_vectors):
        nearest = int(similarities.argmax())
        if nearest < len(values) and similarities[nearest] >= MIN_SIMILARITY:
            matches.append(values[nearest])
    return matches


@lru_cache(maxsize=128)
def _embed_texts(texts: tuple[str, ...], encoder: Encoder) -> np.ndarray:
    return encoder.encode(texts)
