"""What a data set has of a user: the interactions that reasons cite, and that are no part of their memory."""

from typing import Literal

from typing_extensions import TypedDict

from ..graphs.nodes.memory import load_recorded_opinions
from ..graphs.runtime.resources import NO_DATA, Resources

MAX_HISTORY_ITEMS = 200
Opinion = Literal["liked", "seen", "disliked"]
_OPINIONS: dict[int, Opinion] = {1: "liked", 0: "seen", -1: "disliked"}


class HistoryItem(TypedDict):
    item: str
    title: str
    opinion: Opinion
    event: str | None
    """The user's last event with the item, such as "purchase", if the data names its events."""


class History(TypedDict):
    items: list[HistoryItem]
    """The latest first."""
    total: int


def read_user_history(resources: Resources, user: str) -> History:
    """Return the user's latest items in the data set, as the methods see them, and how many there are."""
    if resources.source.name == NO_DATA:
        return {"items": [], "total": 0}
    engine = resources.engine
    opinions, _ = load_recorded_opinions(engine, user, [])
    events = {}
    if opinions and resources.source.is_writable:
        events = {event["item"]: event.get("event") for event in resources.live_data.export_events(user)}
    latest = list(opinions)[::-1][:MAX_HISTORY_ITEMS]
    items: list[HistoryItem] = [
        {"item": item, "title": title, "opinion": _OPINIONS[opinions[item]], "event": events.get(item)}
        for item, title in zip(latest, engine.get_titles(engine.rows(latest)), strict=True)
    ]
    return {"items": items, "total": len(opinions)}
