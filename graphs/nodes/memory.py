"""What is known of the user: their history in the data set, their feedback, their rules and their profile."""

from collections.abc import Iterable
from typing import TypeVar

from ...memory.user import Entry, short_hash
from ...recsys.engine.base import Engine
from ...recsys.grammar.parse import parse_request
from ..runtime.run import Run, Update, step
from ..state import Interaction, ResolvedRequest, State, UserState
from .resolve_items import MAX_TEXT_ONLY_ITEMS, ItemResolver

MAX_RECENT_INTERACTIONS = 15
K = TypeVar("K")
V = TypeVar("V")


@step
def recall_user(state: State, run: Run) -> Update:
    return load_user_state(state["ask"], run)


def load_user_state(ask: ResolvedRequest, run: Run) -> Update:
    engine = run.engine
    entries = run.memory.entries() if run.memory else []
    recalled = {entry["id"]: entry["time"] for entry in entries}
    if ask["listing"] and ask["user"]:
        names = ItemResolver(run.resources.engine, ask["outsiders"])
        entries = _for_list(entries, run.resources.default_memory_entries(ask["user"]), names)
        ask, engine = {**ask, "outsiders": list(names.external_items.values())}, names.engine
    opinions, recent = load_recorded_opinions(engine, ask["user"], entries)
    told = [*((item, 1) for item in ask["liked"]), *((item, -1) for item in ask["disliked"])]
    opinions = keep_last_per_key([*((item, 0) for item in ask["seen"]), *opinions.items(), *told])
    feedback = [entry["item"] for entry in entries if entry["kind"] == "feedback"]
    statements = [entry["text"] for entry in entries if entry["kind"] == "rule"]
    rules = [parse_request(text, engine.vocabulary, standing=True) for text in statements]
    dislikes = [item for item in dict.fromkeys(feedback + ask["disliked"]) if opinions.get(item, 0) < 0]
    person: UserState = {
        "history": [item for item, opinion in opinions.items() if opinion > 0],
        "trail": [item for item in opinions if item not in dislikes],
        "likes": [item for item in dict.fromkeys(feedback + ask["liked"]) if opinions.get(item, 0) > 0],
        "dislikes": dislikes,
        "recent": recent,
        "rules": rules,
        "statements": statements,
        "recalled": recalled,
        "profile": next((entry for entry in entries if entry["kind"] == "profile"), None),
    }
    standing = [
        {**constraint, "source": f"standing rule: {text}"}
        for text, rule in zip(statements, rules, strict=True)
        for constraint in rule["constraints"]
    ]
    run.add_notes([note for rule in rules for note in rule["notes"]])
    if ask["user"] and not opinions and not entries:
        run.note("new_user", f"Nothing is known yet of the user {ask['user']!r}.")
    excluded = {
        "what the user has seen or judged": list(opinions),
        "the items in exclude": ask["exclude"],
        "the items that standing rules name": [item for rule in rules for item in rule["known"]],
    }
    return {"ask": ask, "person": person, "constraints": [*ask["filters"], *standing], "excluded": excluded}


def _for_list(own: list[Entry], unnamed: list[Entry], names: ItemResolver) -> list[Entry]:
    """Rules and feedback hold from one list to the next, as do those given with no data named. The ids of the latter
    are the demo's, so only their titles count."""
    told = {entry["id"]: entry for entry in [*(entry for entry in unnamed if entry["kind"] != "profile"), *own]}
    entries = sorted(told.values(), key=lambda entry: entry["time"])
    feedback = [entry for entry in entries if entry["kind"] == "feedback"]
    items = {
        entry["id"]: names.resolve_on_list(
            entry["title"], entry["item"] if entry in own else None, entry in feedback[-MAX_TEXT_ONLY_ITEMS:]
        )
        for entry in feedback
    }
    return [{**entry, "item": items[entry["id"]]} if entry["id"] in items else entry for entry in entries]


def load_recorded_opinions(
    engine: Engine, user: str | None, entries: list[Entry]
) -> tuple[dict[str, int], list[Interaction]]:
    """The user's last opinion of each item (1, 0 or -1), oldest first, and the latest likes and dislikes in full."""
    history = engine.dataset.interactions.history(user)
    events = list(zip(engine.ids(history.rows), history.opinions, history.reviews, strict=True))
    events += [
        (entry["item"], 1 if entry["liked"] else -1, entry["text"])
        for entry in entries
        if entry["kind"] == "feedback" and engine.rows([entry["item"]])
    ]
    latest = keep_last_per_key((item, (opinion, review)) for item, opinion, review in events)
    judged = [item for item, (opinion, _) in latest.items() if opinion][-MAX_RECENT_INTERACTIONS:]
    recent: list[Interaction] = [{"item": i, "liked": latest[i][0] > 0, "review": latest[i][1] or ""} for i in judged]
    return {item: opinion for item, (opinion, _) in latest.items()}, recent


def keep_last_per_key(events: Iterable[tuple[K, V]]) -> dict[K, V]:
    """What was said last of each item, in the order of those last times."""
    latest: dict[K, V] = {}
    for item, said in events:
        latest.pop(item, None)
        latest[item] = said
    return latest


def hash_interactions(interactions: list[Interaction]) -> list[str]:
    return [short_hash(f"{past['item']} {past['liked']} {past['review']}") for past in interactions]
