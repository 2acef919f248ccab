"""The grammar's reading as a model is shown it. Neither the idiom classifier nor the multilingual encoder is loaded."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ....core.errors import RecgraphError
from ....recsys.catalog.diets.foods import find_foods
from ....recsys.catalog.diets.table import DIETS
from ....recsys.catalog.filters import Constraint, describe_constraint
from ....recsys.engine.base import Engine
from ....recsys.engine.spellcheck import correct_spelling
from ....recsys.grammar.diets import build_diet_constraints, extract_diets
from ....recsys.grammar.entities.history import NO_HISTORY, History
from ....recsys.grammar.ignore import sort_preference_label
from ....recsys.grammar.lexicon import CUES
from ....recsys.grammar.parse import ParsedRequest, parse_request
from ....recsys.multilingual.detect import detect_language
from ....recsys.multilingual.languages import Language
from ....recsys.multilingual.negation import compile_words, split_spans
from ....recsys.multilingual.values import REFUSED_DIET_WORDS, match_stated_diets
from ....recsys.text.titles import to_main_title
from ....recsys.text.tokens import split_words
from .quotes import is_quoted, overlaps

_CONSTRAINT_VERBS = {"constraints": "requires", "preferences": "prefers", "moods": "leans to"}
_PLAIN_WORDS = {"a", "an", "the", "some", "something", "please", "i", "want", "show", "me", "and", "from", "with"}


class Part(NamedTuple):
    """One thing that the grammar read, or could not decide."""

    key: str
    """The list of `ParsedRequest` that holds it, or "" for a mention that the grammar left undecided."""
    value: Any
    """Its entry in that list."""
    source: str
    """The words that it came from, or "" if the grammar doesn't record them."""
    label: str
    """What it means, for the prompt."""
    is_guess: bool = False
    """Whether it takes a model to tell that it is right."""


@dataclass
class Draft:
    """What the grammar alone makes of a text."""

    text: str
    parsed: ParsedRequest
    standing: bool = False
    """Whether the text is a standing rule."""
    language: Language | None = None
    """The text's language, unless that is English."""
    spellings: dict[str, str] = field(default_factory=dict)
    """The correction of each typo."""
    diets: list[Constraint] = field(default_factory=list)
    """The constraints that enforce diets, which no model may lift."""
    parts: dict[str, Part] = field(default_factory=dict)
    """What a model may correct, by names such as "G1"."""
    is_plain: bool = False
    """Whether the grammar read every word, as in "a comedy, no horror", so that there is nothing to correct."""


def build_draft(
    text: str, engine: Engine, standing: bool = False, has_external_items: bool = False, history: History = NO_HISTORY
) -> Draft:
    """Read a request or a standing rule with the grammar alone.

    Args:
        text: The user's words.
        engine: The data set.
        standing: Whether the text is a rule for all requests.
        has_external_items: If so, no spelling is corrected, and the query is given in full.
        history: The user's items, which "the one I bought" refers to.
    """
    if language := detect_language(text, engine):
        return _build_foreign_draft(text, language, engine, standing)
    corrected, spellings = (text, {}) if standing or has_external_items else correct_spelling(text, engine)
    doubts: list[str] = []

    def record_doubt(_: str, mention: str) -> float:
        doubts.append(mention)
        raise RecgraphError("The chat model decides.")

    vocabulary = engine.vocabulary
    parsed = parse_request(corrected, vocabulary, standing, has_external_items, history, record_doubt)
    if doubts:
        parsed = parse_request(corrected, vocabulary, standing, has_external_items, history)
    diets = extract_diets(corrected, engine.catalog, standing).constraints
    parts = _list_constraint_parts(parsed, diets, doubts) + _list_other_parts(parsed, corrected, engine)
    for mention in doubts:
        if not any(part.is_guess and overlaps(part.source, mention) for part in parts):
            parts.append(Part("", None, mention, "may be wanted, refused or neither", is_guess=True))
    is_plain = not doubts and _is_fully_read(corrected, parsed)
    return Draft(text, parsed, standing, None, spellings, diets, _name_parts(parts), is_plain)


def _build_foreign_draft(text: str, language: Language, engine: Engine, standing: bool) -> Draft:
    """Read only what word lists can tell of a text in another language: its diets, and where it refuses something."""
    parsed = parse_request("", engine.vocabulary)
    has_foods = find_foods(engine.catalog).any()
    parts = []
    for span in split_spans(text, language):
        diets = match_stated_diets(span.text, language)
        if span.is_refused:
            listed = REFUSED_DIET_WORDS.items()
            diets = [
                DIETS[name] for name, words in listed if compile_words(words, language.is_unspaced).search(span.text)
            ]
        if diets and has_foods:
            for diet in diets:
                parsed["constraints"] += build_diet_constraints(diet, engine.catalog, span.source)
        elif span.is_refused and split_words(span.text):
            parts.append(Part("", None, span.text.strip(), "may be refused", is_guess=True))
    return Draft(text, parsed, standing, language, diets=list(parsed["constraints"]), parts=_name_parts(parts))


def _name_parts(parts: list[Part]) -> dict[str, Part]:
    return {f"G{number}": part for number, part in enumerate(parts, 1)}


def _list_constraint_parts(parsed: Any, diets: list[Constraint], doubts: list[str]) -> list[Part]:
    parts = []
    for key, verb in _CONSTRAINT_VERBS.items():
        for constraint in parsed[key]:
            if constraint not in diets:
                source = constraint["source"]
                is_guess = any(overlaps(mention, source) for mention in doubts)
                parts.append(Part(key, constraint, source, f"{verb} {describe_constraint(constraint)}", is_guess))
    return parts


def _list_other_parts(parsed: Any, text: str, engine: Engine) -> list[Part]:
    """List the sort orders, avoided texts and named items. Of a title, only the words that the user typed are shown."""
    parts = []
    for sort in parsed["leanings"]:
        verb = "sorts exactly by" if sort.get("exact") else "prefers"
        parts.append(Part("leanings", sort, "", f"{verb} {sort_preference_label(sort)}"))
    parts += [Part("avoid", avoided, avoided, "is avoided") for avoided in parsed["avoid"]]
    for key in ("liked", "disliked"):
        for item in parsed[key]:
            (title,) = engine.get_titles(engine.rows([item]))
            typed = " ".join(word for word in split_words(to_main_title(title)) if is_quoted(word, text))
            if typed:
                parts.append(Part(key, item, typed, f"names a {key} item"))
    return parts


def _is_fully_read(text: str, parsed: ParsedRequest) -> bool:
    if parsed["notes"] or not parsed["constraints"]:
        return False
    read_words = {word for constraint in parsed["constraints"] for word in split_words(constraint["source"])}
    other_words = set(split_words(text)) - read_words - _PLAIN_WORDS
    return all(CUES.get((word,)) == "medium" for word in other_words)
