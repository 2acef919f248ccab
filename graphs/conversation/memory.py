"""What is known of the user, and all that rules items out in this turn."""

from ...recsys.dialogue.preferences import allowing, as_reading
from ..nodes.memory import remembered
from ..nodes.profile import ruled_out
from ..runtime.run import Run, Update, step
from .state import TurnState

SHOWN = "what was shown before"


@step
def recall_for_turn(state: TurnState, run: Run) -> Update:
    """What was shown stays out, unless it is all that meets a new wish."""
    engine, wishes = run.engine, state["draft"]["wishes"]
    known, reading = remembered(state["ask"], run), as_reading(wishes)
    standing = allowing(known["constraints"][len(wishes["constraints"]) :], wishes["waived"])
    constraints, excluded = wishes["constraints"] + standing, known["excluded"]
    shown = excluded.pop("the items in exclude")
    excluded |= ruled_out(reading, engine.allowed(constraints), run)
    if state["is_new_wish"] and state["wants_list"]:
        fitting = engine.allowed(constraints, [item for ids in excluded.values() for item in ids])
        if fitting.any() and not (fitting & engine.allowed([], shown)).any():
            shown = []
    excluded = ({} if state["slate"] else excluded) | {SHOWN: shown}
    return known | {"reading": reading, "constraints": constraints, "excluded": excluded}
