"""What to say when too few items are left to fill a list, and what to offer the user."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from ...core.text import join_words
from ...recsys.engine.base import Engine
from ..runtime.run import Run
from .memory import ALREADY_SHOWN
from .state import TurnState
from .templates import format_constraints, format_item_names

PendingOffer = dict[str, Any] | None
"""A value of the conversation's `offer`."""


def has_changed_preferences(state: TurnState) -> bool:
    """Return whether this turn changed the dialogue state. A first turn always counts as a change."""
    previous = state.get("conversation") or {}
    return state["draft"]["wishes"] != previous.get("wishes")


def explain_shortfall(state: TurnState, run: Run, item_count: int) -> tuple[str, PendingOffer]:
    """Return the line that explains why the list has only `item_count` items, and the offer that it makes, if any.

    The offer is to show again what was shown before and fits the new preferences, or to drop constraints.
    """
    engine = run.engine
    constraints = state["constraints"]
    user_constraints = state["draft"]["wishes"]["constraints"]
    rule_constraints = constraints[len(user_constraints) :]
    excluded_ids = [item for reason, ids in state["excluded"].items() if reason != ALREADY_SHOWN for item in ids]
    eligible = engine.allowed_mask([], excluded_ids)
    unshown = eligible & engine.allowed_mask([], state["excluded"][ALREADY_SHOWN])
    shown_rows = np.flatnonzero(eligible & ~unshown & engine.allowed_mask(constraints))
    shown_matches = engine.ids(shown_rows.tolist())
    if shown_matches and has_changed_preferences(state):
        return _offer_to_show_again(shown_matches, item_count, engine), {"again": True}

    def count_gained(dropped_sources: Collection[str]) -> int:
        """Count the items that dropping the constraints with these sources would add."""
        remaining = [constraint for constraint in constraints if constraint["source"] not in dropped_sources]
        return int((unshown & engine.allowed_mask(remaining)).sum()) - item_count

    if item_count:
        lead = "That's all that fits."
    else:
        lead = "I've shown you all that fits" if shown_matches else "Nothing fits"
        if wanted := ", ".join(format_constraints(user_constraints, engine)):
            lead += f" ({wanted})"
        lead += "."
        for constraint in rule_constraints:
            if count_gained([constraint["source"]]):
                rule = constraint["source"].replace(": ", " “", 1) + "”"  # standing rule “no horror”
                return f"{lead} Your {rule} is in the way. Tell me if that's fine for now.", None

    sources = list(dict.fromkeys(constraint["source"] for constraint in user_constraints))
    relaxations = _find_relaxations(sources, count_gained)
    if not relaxations:
        if has_changed_preferences(state):
            return f"{lead} Say “undo” to go back.", None
        return f"{lead} Ask for something else, or say “start over”.", None

    best = max(relaxations, key=count_gained)
    dropped = [constraint for constraint in user_constraints if constraint["source"] in best]
    names = join_words([f"“{phrase}”" for phrase in format_constraints(dropped, engine)])
    gain = f"{count_gained(best):,}"
    if item_count or shown_matches:
        gain += " more"
    return f"{lead} Without {names} there would be {gain}. Shall I drop that?", {"drop": best}


def _offer_to_show_again(ids: list[str], item_count: int, engine: Engine) -> str:
    lead = "Nothing else is new" if item_count else "Nothing new fits"
    names = format_item_names(ids, engine)
    if len(ids) == 1:
        return f"{lead}, but from before, {names} fits. Want to see it again?"
    return f"{lead}, but from before, {names} fit. Want to see them again?"


def _find_relaxations(sources: list[str], count_gained: Callable[[Collection[str]], int]) -> list[list[str]]:
    """Return sets of constraint sources, given oldest first, whose removal would add items.

    It tries each older source alone, and then ever more of the oldest together. The newest goes only if dropping
    all the others wouldn't help, and then alone if that is enough.
    """
    older = sources[:-1]
    newest = sources[-1:]
    singles = [[source] for source in older if count_gained([source])]
    if singles:
        return singles
    for count in range(2, len(older) + 1):
        if count_gained(older[:count]):
            return [older[:count]]
    if count_gained(newest):
        return [newest]
    if older and count_gained(sources):
        return [sources]
    return []
