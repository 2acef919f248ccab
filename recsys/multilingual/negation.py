"""Splitting a request into what is wanted and what is refused, by its language's negators."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ..text.tokens import fold_text
from .languages import ARTICLES, Language

_SENTENCE = re.compile(r"(?:[^.!?;\n。！？；]|(?<=\d)\.(?=\d))+")  # noqa: RUF001
_COMMA = r"(?<!\d)[,،、，]|[,،、，](?!\d)"  # noqa: RUF001
_LETTER = r"[\w\u0300-\u036f\u0900-\u0dff]"
_MAX_LIST_ENTRY_WORDS = 3


class Span(NamedTuple):
    """A part of a request."""

    text: str
    """Its words, without any negator."""
    is_refused: bool
    source: str
    """Its words as they were typed."""


def split_spans(request: str, language: Language) -> list[Span]:
    """Return the request's wanted and refused parts, in order.

    A negator reaches to the end of its clause or to a word such as "but", and over commas if they belong to a list.
    """
    spans = []
    for sentence in _SENTENCE.findall(request):
        for clause in _join_lists(re.split(_COMMA, sentence), language):
            spans += _split_clause(clause.strip(), language)
    for position, span in enumerate(spans[1:]):
        if span.is_refused and not span.text:  # "¿Terror? No gracias"
            earlier = next(index for index in range(position, -1, -1) if spans[index].text or not index)
            spans[earlier] = Span(spans[earlier].text, True, f"{spans[earlier].source} {span.source}")
    return [span for span in spans if re.search(r"\w", span.text)]


@cache
def compile_words(words: Sequence[str], is_unspaced: bool = False) -> re.Pattern[str]:
    """Return a pattern for any of the words, with or without their accents. One that starts with "-" is an ending."""
    forms = {*words, *map(fold_text, words)} if not is_unspaced else set(words)
    alternatives = []
    for form in sorted(forms, key=lambda form: (-len(form), form)):
        if is_unspaced:
            alternatives.append(form)
        elif form.startswith("-"):
            alternatives.append(rf"(?<=\w\w\w)-?{form[1:]}(?!{_LETTER})")
        else:
            alternatives.append(rf"(?<!{_LETTER}){form}(?!{_LETTER})")
    return re.compile("|".join(alternatives) or "(?!)", re.IGNORECASE)


def _join_lists(parts: list[str], language: Language) -> list[str]:
    """Join again the parts of a list such as "sin terror, guerra o drama", whose last has a conjunction."""
    conjunction = compile_words(language.disjunctions + language.conjunctions, language.is_unspaced)
    clauses: list[str] = []
    while parts:
        count = 1
        for position, part in enumerate(parts[1:], 1):
            first_entry, *other_entries = conjunction.split(part)
            words = first_entry.lower().split()
            if len(words) > _MAX_LIST_ENTRY_WORDS or (words and words[0] in ARTICLES):
                break
            if other_entries:
                count = position + 1
                break
        clauses.append(",".join(parts[:count]))
        parts = parts[count:]
    return clauses


def _split_clause(clause: str, language: Language) -> list[Span]:
    before = compile_words(language.negators_before, language.is_unspaced)
    after = compile_words(language.negators_after, language.is_unspaced)
    contrast = compile_words(language.contrasts, language.is_unspaced)
    if negator := after.search(clause):
        head = clause[: negator.start()]
        start = max((match.end() for match in contrast.finditer(head)), default=0)
        if not language.is_unspaced and re.match(r"\w", head[-1:]):  # an ending refuses only its own word
            start = head.rfind(" ") + 1
        refusal = Span(head[start:].strip(), True, clause[start : negator.end()].strip())
        return [*_split_clause(head[:start], language), refusal, *_split_clause(clause[negator.end() :], language)]
    negator = before.search(clause)
    if not negator:
        return [Span(clause.strip(), False, clause.strip())]

    head = clause[: negator.start()]
    turn = contrast.search(clause, negator.end())
    end = turn.start() if turn else len(clause)
    refused = before.sub(",", clause[negator.end() : end]).strip(" ,")
    if refused:
        spans = [Span(head.strip(), False, head.strip()), Span(refused, True, clause[negator.start() : end].strip())]
    else:  # "Horror mag ich nicht"
        start = max((match.end() for match in contrast.finditer(head)), default=0)
        spans = [Span(head[:start], False, head[:start]), Span(head[start:].strip(), True, clause[start:end].strip())]
    if turn:
        spans += _split_clause(clause[turn.end() :], language)
    return spans
