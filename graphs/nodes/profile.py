"""Reading a request by the grammar, with notes on all that had to be assumed."""

from collections.abc import Sequence

import numpy as np

from ...recsys.catalog.filters import Constraint, describe_constraint
from ...recsys.engine.spellcheck import correct_spelling
from ...recsys.grammar.ignore import drop_ignored_parts
from ...recsys.grammar.parse import ParsedRequest, parse_request
from ..runtime.run import Run


def parse_request_with_notes(
    request: str, run: Run, outsiders: bool = False, ignore: Sequence[str] = ()
) -> tuple[str, ParsedRequest]:
    """The request with its slips mended, and its reading. With outsiders, a word that the catalogue lacks may be
    theirs."""
    if not outsiders:
        request, mended = correct_spelling(request, run.engine)
        for slip, meant in mended.items():
            run.note("assumed", f"“{slip}” was read as “{meant}”.")
    reading = drop_ignored_parts(parse_request(request, run.engine.vocabulary, in_full=outsiders), ignore)
    run.add_notes(reading["notes"])
    if (
        reading["query"]
        and not outsiders
        and not run.engine.bm25_index.has_any_term(" ".join(reading["free"]) or reading["query"])
    ):
        run.note("weak_match", f"No item mentions “{reading['query']}”, so the list goes by nearness in meaning.")
    return request, reading


def find_request_exclusions(reading: ParsedRequest, allowed: np.ndarray, run: Run) -> dict[str, list[str]]:
    """What a reading excludes that no constraint can, under the reason why."""
    excluded = {"the items that the request names": reading["known"]}
    if sides := reading["alternatives"]:
        either = " or ".join(map(_in_words, sides))
        run.note("alternatives", f"Each item also meets one of these: {either}.")
        fits = np.any([run.engine.allowed_mask(side) for side in sides], axis=0)
        excluded[f"what is neither {either}"] = run.engine.ids(np.flatnonzero(allowed & ~fits).tolist())
    return excluded


def _in_words(side: Sequence[Constraint]) -> str:
    return f"({'; '.join(map(describe_constraint, side))})"
