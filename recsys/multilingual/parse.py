"""Reading a request in another language: what can be matched to the catalogue, and what can only be searched for."""

import re

from ...core.neural.encoder import Encoder
from ...core.notes import note
from ...core.text import join_words
from ..catalog.diets.foods import find_foods
from ..catalog.diets.table import Diet
from ..catalog.filters import Op, make_constraint
from ..grammar.diets import build_diet_constraints
from ..grammar.parse import ParsedRequest, parse_request
from ..grammar.vocabulary import Vocabulary
from .detect import NAME_PATTERN
from .languages import Language
from .negation import Span, compile_words, split_spans
from .values import match_facet_values, match_refused_diets, match_stated_diets, says_only, split_pieces

_NUMBER = re.compile(r"[$€£¥₹]? ?(?<![A-Za-z\d-])\d+(?:[.,]\d+)*(?: ?[$€£¥₹%]|[a-z]{1,3}\b)?")


def parse_foreign_request(
    request: str, language: Language, vocabulary: Vocabulary, encoder: Encoder, standing: bool = False
) -> ParsedRequest:
    """Parse a request that is not in English. Its `language` note says what was read, and what was not.

    Words that translate a facet's value or a diet become constraints, and so do names. The rest of what is wanted is
    the query, and the rest of what is refused is avoided. Amounts, years and sort orders are not read.

    Args:
        request: The user's words.
        language: Their language.
        vocabulary: The values, people and titles of the catalogue.
        encoder: A multilingual encoder.
        standing: Read the text as a rule for all requests, which is not searched for.
    """
    reader = _ForeignReader(language, vocabulary, encoder, standing)
    spans = split_spans(request, language)
    for span in sorted(spans, key=lambda span: not span.is_refused):
        reader.read(span)
    parsed = reader.parsed
    if not standing:
        parsed["query"] = ", ".join(reader.searched)
        parsed["avoid"] = [span.text for span in reader.unmatched_refusals]
    parsed["notes"].append(note("language", _describe_reading(request, reader)))
    return parsed


class _ForeignReader:
    """Builds a parsed request, a span at a time. Refusals come first, so that nothing refused is required."""

    def __init__(self, language: Language, vocabulary: Vocabulary, encoder: Encoder, standing: bool) -> None:
        self.language = language
        self.standing = standing
        self.parsed = parse_request("", vocabulary)
        self.searched: list[str] = []
        self.readings: list[str] = []
        self.unmatched_refusals: list[Span] = []
        self._vocabulary = vocabulary
        self._catalog = vocabulary.catalog
        self._encoder = encoder
        self._refused_values: set[str] = set()

    def read(self, span: Span) -> None:
        """Add what a span says."""
        text = NAME_PATTERN.sub(lambda name: self._read_name(name[0], span), span.text)
        values = self._read_values(text, span)
        meanings = values + self._read_diets(text, span)
        if meanings:
            reading = f"no {join_words(meanings, 'or')}" if span.is_refused else ", ".join(meanings)
            self.readings.append(f"“{span.source}” as {reading}")
        if not span.is_refused:
            if text.strip() and not says_only(text, values, self._encoder):
                self.searched.append(text.strip())
        elif not meanings and text == span.text:
            self.unmatched_refusals.append(span)

    def _read_name(self, name: str, span: Span) -> str:
        """Add a title or a person that the grammar knows, and return "". Return any other name as it is."""
        cue = "not" if span.is_refused else "like"
        named = parse_request(f"{cue} {name}", self._vocabulary, self.standing)
        if not named["liked"] and not named["disliked"]:
            named = parse_request(f"{'not ' if span.is_refused else ''}with {name}", self._vocabulary, self.standing)
        if named["query"] or named["avoid"] or not (named["liked"] or named["disliked"] or named["constraints"]):
            return name
        self.parsed["constraints"] += [constraint | {"source": name} for constraint in named["constraints"]]
        self.parsed["liked"] += named["liked"]
        self.parsed["disliked"] += named["disliked"]
        self.parsed["known"] += named["known"]
        self.readings.append(f"“{name}” as {'unwanted' if span.is_refused else 'wanted'}")
        return ""

    def _read_values(self, text: str, span: Span) -> list[str]:
        """Add constraints for the facets' values that the text translates, and return the values."""
        pieces = split_pieces(text, self.language)
        matched = []
        for field, values in match_facet_values(pieces, self._catalog, self._encoder).items():
            if span.is_refused:
                self._refused_values.update(values)
                self.parsed["constraints"].append(make_constraint([field], "none", values, span.source))
            elif values := [value for value in values if value not in self._refused_values]:
                # With no negators to go by, the value may be a refused one.
                is_required = self.language.has_negators and not self.standing
                constraints = self.parsed["constraints"] if is_required else self.parsed["preferences"]
                constraints.append(make_constraint([field], self._choose_op(text, field), values, span.source))
            matched += values
        return matched

    def _choose_op(self, text: str, field: str) -> Op:
        has_or = compile_words(self.language.disjunctions, self.language.is_unspaced).search(text)
        # Where words aren't spaced, two values may come from overlapping pieces of one word.
        is_single = self.language.is_unspaced or self._catalog.column_types[field] == "category"
        return "any" if has_or or is_single else "all"

    def _read_diets(self, text: str, span: Span) -> list[str]:
        """Add constraints for the diets that the text states, and return the words for them."""
        if not find_foods(self._catalog).any():
            return []
        diets: list[Diet] = match_stated_diets(text, self.language)
        if span.is_refused:
            diets = match_refused_diets(text, self.language, self._encoder)
        for diet in diets:
            self.parsed["constraints"] += build_diet_constraints(diet, self._catalog, span.source)
        return [diet.name if span.is_refused else diet.claims[0] for diet in diets]


def _describe_reading(request: str, reader: _ForeignReader) -> str:
    subject = f"The rule “{request}”" if reader.standing else "The request"
    sentences = [f"{subject} seems to be in {reader.language.name}, and is matched by meaning."]
    if reader.readings:
        sentences.append(f"Read: {'; '.join(reader.readings)}.")
    if reader.unmatched_refusals:
        quotes = join_words([f"“{span.source}”" for span in reader.unmatched_refusals])
        effect = "" if reader.standing else ", though items that sound like it rank lower"
        sentences.append(f"{quotes} could not be checked{effect}.")
    numbers = [f"“{number.strip()}”" for number in _NUMBER.findall(request)]
    if numbers:
        sentences.append(f"{join_words(list(dict.fromkeys(numbers)))} could not be read as a limit.")
    unread = "Amounts, years and sort orders" if reader.language.has_negators else "Negations, amounts and years"
    sentences.append(f"{unread} are read only in English or from filters.")
    return " ".join(sentences)
