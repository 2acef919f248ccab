"""The "memory" node of a turn: what is known of the user, and all that rules items out."""

from ...recsys.dialogue.preferences import drop_blocking_constraints, to_parsed_request
from ...recsys.grammar.parse import ParsedRequest
from ...recsys.text.tokens import split_words
from ..nodes.memory import load_user_state
from ..nodes.named_items import find_named_items, unhide_items
from ..nodes.profile import NAMED_ITEMS
from ..runtime.run import Run, Update, step
from .state import TurnState

ALREADY_SHOWN = "what was shown before"
"""The key in the state's `excluded` for the items of earlier lists."""


@step
def load_turn_memory(state: TurnState, run: Run) -> Update:
    """Load the user's memory, add the standing rules that they haven't waived, and collect the exclusions.

    What was shown before is excluded, unless nothing else meets a new preference.
    """
    engine = run.engine
    preferences = state["draft"]["wishes"]
    update = load_user_state(state["ask"], run)
    parsed = to_parsed_request(preferences)
    rule_constraints = update["constraints"][len(preferences["constraints"]) :]
    rule_constraints = drop_blocking_constraints(rule_constraints, preferences["waived"])
    paused = preferences.get("paused_rules", [])
    rule_constraints = [constraint for constraint in rule_constraints if constraint["source"] not in paused]
    constraints = preferences["constraints"] + rule_constraints

    named = _find_newly_named_items(state, parsed, run)
    excluded = unhide_items(update["excluded"], named)
    shown = excluded.pop("the items in exclude")
    excluded[NAMED_ITEMS] = parsed["known"]
    if state["is_new_wish"] and state["wants_list"]:
        excluded_ids = [item for ids in excluded.values() for item in ids]
        fitting = engine.allowed_mask(constraints, excluded_ids)
        if fitting.any() and not (fitting & engine.allowed_mask([], shown)).any():
            shown = []
    if state["slate"]:  # the user asked to see the last list again
        excluded = {}
    excluded[ALREADY_SHOWN] = shown
    return update | {
        "ask": update["ask"] | {"named": named},
        "reading": parsed,
        "constraints": constraints,
        "excluded": excluded,
    }


def _find_newly_named_items(state: TurnState, parsed: ParsedRequest, run: Run) -> list[str]:
    """Return the items that this message asks for by name, less those that the conversation has told of."""
    if not state["is_new_wish"] or not set(split_words(parsed["query"])) <= set(split_words(state["message"])):
        return []
    return [item for item in find_named_items(state["message"], parsed, run) if item not in state["draft"]["opinions"]]
