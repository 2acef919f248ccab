"""The user's items during a turn, for references such as "the one I bought"."""

from ...recsys.grammar.entities.history import History
from ..nodes.memory import keep_last_per_key, load_recorded_opinions
from .turn_context import TurnContext

_OPINION_SIGNS = {"liked": 1, "seen": 0, "disliked": -1}


def load_chat_history(turn: TurnContext) -> History:
    """Return the user's recorded items, and after them those that this conversation has told of."""
    memory = turn.run.memory
    entries = memory.entries() if memory else []
    recorded, _ = load_recorded_opinions(turn.engine, turn.draft["user"], entries)
    told = [(item, _OPINION_SIGNS[opinion]) for item, opinion in turn.draft["opinions"].items()]
    opinions = keep_last_per_key([*recorded.items(), *told])
    return History(seen=list(opinions), liked=[item for item, opinion in opinions.items() if opinion > 0])
