"""Which parts of the owner's policy a request leaves room for. The user's own wishes come first."""

import numpy as np

from ...recsys.catalog.filters import constraint_fields, flatten_constraint
from ...recsys.catalog.policy import Cap
from ...recsys.catalog.policy_check import can_cap
from ...recsys.text.tokens import extract_terms
from ..runtime.run import Run
from ..state import State
from .exact_order import get_sort_keys

MIN_SIMILARITY_SHARE = 0.7
"""Among items like a named one, one may be promoted if it has this share of the best one's similarity."""
SOFT_WISH_DEPTH = 10
"""Only this many of the best items may be promoted where the match is weak, or a wish only changes the order."""


def may_promote(state: State, run: Run) -> bool:
    """Return whether the policy has boosts or pins, and the user has prescribed no order."""
    policy = run.engine.policy
    if not (policy.boosts or policy.pins):
        return False
    return not (state["ask"]["sort"] or get_sort_keys(state))


def find_promotable(matches: np.ndarray, state: State, run: Run) -> np.ndarray:
    """Return the mask of the matches that are relevant enough to be put above better ones."""
    engine = run.engine
    parsed = state["reading"]
    promotable = matches.copy()
    if state["relevance"] == "slate":
        scores = np.array(state["scores"])
        promotable[engine.rows(state["slate"])] &= scores >= MIN_SIMILARITY_SHARE * scores.max(initial=0)
    elif parsed and parsed["liked"] and matches.any():
        rows = np.flatnonzero(matches)
        similarities = engine.similarity(engine.rows(parsed["liked"]), rows).mean(axis=1)
        promotable[rows] = similarities >= MIN_SIMILARITY_SHARE * similarities.max()
    if _has_soft_wishes(state) or any(earlier["code"] == "weak_match" for earlier in state["notes"]):
        promotable &= ~engine.not_excluded_mask([state["slate"][:SOFT_WISH_DEPTH]])
    return promotable


def _has_soft_wishes(state: State) -> bool:
    """Return whether the request or a standing rule has a wish that only the method's order reflects."""
    requests = filter(None, [state["reading"], *state["person"]["rules"]])
    keys = ("avoid", "disliked", "leanings", "moods", "preferences")
    return any(parsed.get(key) for parsed in requests for key in keys)


def select_pins(promotable: np.ndarray, state: State, run: Run) -> dict[int, int]:
    """Return the position of each row that is pinned for this request.

    A pin's item must be promotable, unless the request is the pin's very query: then the owner vouches for it.
    """
    parsed = state["reading"]
    request_terms = set(extract_terms(state["ask"]["request"]))
    wanted_terms = request_terms
    if parsed:  # "no headphones" has the word, and doesn't ask for them
        sources = [part.get("source", "") for part in parsed["constraints"] if part["op"] in ("any", "all")]
        wanted_terms = set(extract_terms(" ".join([parsed["query"], *sources])))
    positions: dict[int, int] = {}
    for pin in run.engine.policy.pins:
        terms = set(extract_terms(pin.query))
        is_vouched_for = bool(terms) and terms == request_terms
        for row in run.engine.rows([pin.item]):
            if run.allowed[row] and (is_vouched_for or (promotable[row] and terms <= wanted_terms)):
                positions.setdefault(row, pin.position)
    return positions


def select_cap(state: State, run: Run) -> Cap | None:
    """Return the policy's cap, unless the user asks for a value of its column."""
    cap = run.engine.policy.cap
    if not cap or not can_cap(cap.field, run.engine.full_catalog):
        return None
    for constraint in state["constraints"]:
        parts = [] if constraint["op"] == "not" else flatten_constraint(constraint)
        if any(part["op"] in ("any", "all") and cap.field in constraint_fields(part) for part in parts):
            return None
    return cap
