"""What is known of the user, and all that rules items out in this turn."""

from ...recsys.dialogue.preferences import drop_blocking_constraints, to_parsed_request
from ..nodes.memory import load_user_state
from ..nodes.profile import find_request_exclusions
from ..runtime.run import Run, Update, step
from .state import TurnState

ALREADY_SHOWN = "what was shown before"


@step
def load_turn_memory(state: TurnState, run: Run) -> Update:
    """What was shown stays out, unless it is all that meets a new wish."""
    engine, wishes = run.engine, state["draft"]["wishes"]
    known, reading = load_user_state(state["ask"], run), to_parsed_request(wishes)
    standing = drop_blocking_constraints(known["constraints"][len(wishes["constraints"]) :], wishes["waived"])
    constraints, excluded = wishes["constraints"] + standing, known["excluded"]
    shown = excluded.pop("the items in exclude")
    excluded |= find_request_exclusions(reading, engine.allowed_mask(constraints), run)
    if state["is_new_wish"] and state["wants_list"]:
        fitting = engine.allowed_mask(constraints, [item for ids in excluded.values() for item in ids])
        if fitting.any() and not (fitting & engine.allowed_mask([], shown)).any():
            shown = []
    excluded = ({} if state["slate"] else excluded) | {ALREADY_SHOWN: shown}
    return known | {"reading": reading, "constraints": constraints, "excluded": excluded}
