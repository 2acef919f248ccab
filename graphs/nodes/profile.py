"""Parse a request with the grammar, and note everything that had to be assumed."""

from collections.abc import Sequence

from ...recsys.engine.spellcheck import correct_spelling
from ...recsys.grammar.entities.history import NO_HISTORY, History
from ...recsys.grammar.ignore import drop_ignored_parts
from ...recsys.grammar.parse import ParsedRequest, parse_request
from ..runtime.run import Run
from .language import parse_if_foreign

NAMED_ITEMS = "the items that the request names"
"""The key in the state's `excluded` for the parsed request's `known`."""


def parse_request_with_notes(
    request: str, run: Run, has_external_items: bool = False, ignore: Sequence[str] = (), history: History = NO_HISTORY
) -> tuple[str, ParsedRequest]:
    """Return the request with its spelling corrected, and its parse.

    Args:
        request: The user's text.
        run: The step's `Run`, which gets the notes.
        has_external_items: If so, no spelling is corrected, since a word that the catalogue lacks may be theirs.
        ignore: The parts of the request to disregard, by source.
        history: The user's items, which "the one I bought" refers to.
    """
    request, parsed, corrections = parse_without_chat_model(request, run, has_external_items, history)
    for typo, correction in corrections.items():
        run.note("assumed", f"“{typo}” was read as “{correction}”.")
    run.add_notes(parsed["notes"])
    return request, drop_ignored_parts(parsed, ignore)


def parse_without_chat_model(
    request: str, run: Run, has_external_items: bool, history: History
) -> tuple[str, ParsedRequest, dict[str, str]]:
    """Return the request with its spelling corrected, its parse, and the correction of each typo. It adds no notes."""
    if foreign := parse_if_foreign(request, run.resources):
        return request, foreign, {}
    corrections: dict[str, str] = {}
    engine = run.engine
    if not has_external_items:
        request, corrections = correct_spelling(request, engine)
    judge = run.resources.judge_polarity
    parsed = parse_request(request, engine.vocabulary, in_full=has_external_items, history=history, judge=judge)
    return request, parsed, corrections
