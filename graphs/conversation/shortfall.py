"""What to say when less is left than a list holds, and which way on to offer."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ...core.text import join_words
from ..runtime.run import Run
from .memory import ALREADY_SHOWN
from .state import TurnState
from .templates import format_constraints, format_item_names

PendingOffer = dict[str, Any] | None


def has_changed_preferences(state: TurnState) -> bool:
    return state["draft"]["wishes"] != (state.get("conversation") or {}).get("wishes")


def explain_shortfall(state: TurnState, run: Run, found: int) -> tuple[str, PendingOffer]:
    """The offer is to see again what was shown and fits the new wish, or to give up requirements."""
    engine, constraints, own = run.engine, state["constraints"], state["draft"]["wishes"]["constraints"]
    others = engine.allowed_mask(
        [], [item for why, ids in state["excluded"].items() if why != ALREADY_SHOWN for item in ids]
    )
    unseen = others & engine.allowed_mask([], state["excluded"][ALREADY_SHOWN])
    earlier = engine.ids(np.flatnonzero(others & ~unseen & engine.allowed_mask(constraints)).tolist())
    if earlier and has_changed_preferences(state):
        lead = "Nothing else is new" if found else "Nothing new fits"
        fit, them = ("fits", "it") if len(earlier) == 1 else ("fit", "them")
        return f"{lead}, but from before, {format_item_names(earlier, engine)} {fit}. Want to see {them} again?", {
            "again": True
        }
    wanted = ", ".join(format_constraints(own, engine))
    lead = "That's all that fits" if found else "I've shown you all that fits" if earlier else "Nothing fits"
    lead += f" ({wanted})." if wanted and not found else "."

    def freed(sources: Collection[str]) -> int:
        return int((unseen & engine.allowed_mask([c for c in constraints if c["source"] not in sources])).sum()) - found

    if rule := next((c["source"] for c in constraints[len(own) :] if not found and freed([c["source"]])), None):
        return f"{lead} Your {rule.replace(': ', ' “', 1)}” is in the way. Tell me if that's fine for now.", None
    sources = list(dict.fromkeys(constraint["source"] for constraint in own))
    # The newest goes only if giving up all the others wouldn't help.
    ways = [[source] for source in sources[:-1] if freed([source])]
    ways = ways or [way for n in range(2, len(sources) + 1) if freed(way := sources[:n])][:1]
    if len(sources) in (1, len(next(iter(ways), ()))) and freed(sources[-1:]):
        ways = [sources[-1:]]
    if not ways:
        way_on = (
            "Say “undo” to go back."
            if has_changed_preferences(state)
            else "Ask for something else, or say “start over”."
        )
        return f"{lead} {way_on}", None
    tight = max(ways, key=freed)
    named = join_words(
        [f"“{phrase}”" for phrase in format_constraints([c for c in own if c["source"] in tight], engine)]
    )
    more = " more" * bool(found or earlier)
    return f"{lead} Without {named} there would be {freed(tight):,}{more}. Shall I drop that?", {"drop": tight}
