"""The user's items as the request grammar takes them, for references such as "the one I bought"."""

from ...recsys.grammar.entities.history import History
from ..state import UserState


def build_history(user_state: UserState) -> History:
    """Return what the user has seen and liked, oldest first. A dislike has no place in time, and counts as oldest."""
    return History(seen=user_state["dislikes"] + user_state["trail"], liked=user_state["history"])
