"""Load what is known of the user: their history in the data set, their feedback, their rules and their profile.

An opinion of an item is 1 (liked), 0 (seen) or -1 (disliked).
"""

from collections.abc import Iterable
from itertools import compress
from typing import TypeVar

from ...memory.user import StoredEntry, short_hash
from ...recsys.catalog.interactions import UserHistory
from ...recsys.engine.base import Engine
from ...recsys.grammar.parse import ParsedRequest
from ..runtime.run import Run, Update, step
from ..state import Interaction, ResolvedRequest, State, UserState
from .llm_parser.rules import may_parse_rules
from .named_items import SEEN_ITEMS, find_named_items, unhide_items
from .resolve_items import MAX_TEXT_ONLY_ITEMS, ItemResolver
from .standing_rules import RuleParser

MAX_RECENT_INTERACTIONS = 15
MAX_BROWSING_WEIGHT = 0.5
"""An event of at most this weight, as a view, a click or a basket has, doesn't hide its item from a search."""
K = TypeVar("K")
V = TypeVar("V")


@step
def recall_user(state: State, run: Run) -> Update:
    """Load the user's history and memory into the state."""
    update = load_user_state(state["ask"], run)
    named = find_named_items(state["ask"]["request"], None, run)
    return update | {"ask": update["ask"] | {"named": named}, "excluded": unhide_items(update["excluded"], named)}


def load_user_state(inputs: ResolvedRequest, run: Run) -> Update:
    """Return the state update that holds the `UserState`, with the constraints and exclusions that follow from it."""
    engine = run.engine
    entries = run.memory.entries() if run.memory else []
    if inputs["listing"] and inputs["user"]:
        resolver = ItemResolver(run.resources.engine, inputs["outsiders"])
        default_entries = run.resources.default_memory_entries(inputs["user"])
        entries = _resolve_entries_on_list(entries, default_entries, resolver)
        inputs = {**inputs, "outsiders": list(resolver.external_items.values())}
        engine = resolver.engine

    history = engine.dataset.interactions.history(inputs["user"])
    if not run.resources.is_evaluation:
        history = _drop_impressions(history)
    recorded_opinions, recent = _merge_opinions(engine, history, entries)
    events = [(item, 0) for item in inputs["seen"]]
    events += recorded_opinions.items()
    events += [(item, 1) for item in inputs["liked"]]
    events += [(item, -1) for item in inputs["disliked"]]
    opinions = keep_last_per_key(events)
    feedback_items = [entry["item"] for entry in entries if entry["kind"] == "feedback"]
    likes = [item for item in dict.fromkeys(feedback_items + inputs["liked"]) if opinions.get(item, 0) > 0]
    dislikes = [item for item in dict.fromkeys(feedback_items + inputs["disliked"]) if opinions.get(item, 0) < 0]
    statements = [entry["text"] for entry in entries if entry["kind"] == "rule"]
    rules = parse_rules(entries, run)
    user_state: UserState = {
        "history": [item for item, opinion in opinions.items() if opinion > 0],
        "trail": [item for item in opinions if item not in dislikes],
        "likes": likes,
        "dislikes": dislikes,
        "recent": recent,
        "rules": rules,
        "statements": statements,
        "profile": next((entry for entry in entries if entry["kind"] == "profile"), None),
    }

    constraints = list(inputs["filters"])
    for text, rule in zip(statements, rules, strict=True):
        for constraint in rule["constraints"]:
            constraints.append({**constraint, "source": f"standing rule: {text}"})
        run.add_notes(rule["notes"])
    if inputs["user"] and not opinions and not entries:
        run.note("new_user", f"Nothing is known yet of the user {inputs['user']!r}.")
    hidden = list(opinions)
    if inputs["allows_seen"]:
        hidden = [item for item, opinion in opinions.items() if opinion < 0]
    elif (inputs["request"] or inputs["filters"] or "anchor" in inputs) and not run.resources.is_evaluation:
        stated = {*inputs["seen"], *inputs["liked"], *inputs["disliked"], *feedback_items}
        browsed = set(engine.ids(_find_browsed_rows(history))) - stated
        hidden = [item for item in opinions if item not in browsed]
    excluded = {
        SEEN_ITEMS: hidden,
        "the items in exclude": inputs["exclude"],
        "the items that standing rules name": [item for rule in rules for item in rule["known"]],
    }
    return {"ask": inputs, "person": user_state, "constraints": constraints, "excluded": excluded}


def _drop_impressions(history: UserHistory) -> UserHistory:
    """Return the history without the events of weight 0, which say only that an item was on the screen."""
    is_kept = [weight != 0 for weight in history.weights]
    return UserHistory(
        rows=list(compress(history.rows, is_kept)),
        reviews=list(compress(history.reviews, is_kept)),
        opinions=list(compress(history.opinions, is_kept)),
        weights=list(compress(history.weights, is_kept)),
        times=list(compress(history.times, is_kept)),
    )


def _find_browsed_rows(history: UserHistory) -> set[int]:
    """Return the rows that the user has only looked at or put in a basket. Someone who searches may still want them."""
    events = list(zip(history.rows, history.weights, history.opinions, strict=True))
    settled = {row for row, weight, opinion in events if weight > MAX_BROWSING_WEIGHT or opinion < 0}
    return set(history.rows) - settled


def parse_rules(entries: list[StoredEntry], run: Run) -> list[ParsedRequest]:
    """Return the parse of each standing rule among the user's memory entries."""
    rules = [entry for entry in entries if entry["kind"] == "rule"]
    if not rules or not run.memory:
        return []
    model = run.model if run.has_model and may_parse_rules(run.resources) else None
    return RuleParser(run.resources, model).parse_all(rules, run.memory)


def _resolve_entries_on_list(
    list_entries: list[StoredEntry], default_entries: list[StoredEntry], resolver: ItemResolver
) -> list[StoredEntry]:
    """Merge both kinds of entry, oldest first, and point their feedback at the items of this candidate list.

    Rules and feedback hold from one list to the next, as do those given with no data set named (`default_entries`).
    The item ids of the latter are the demo's, so only their titles count.
    """
    by_id = {entry["id"]: entry for entry in default_entries if entry["kind"] != "profile"}
    by_id |= {entry["id"]: entry for entry in list_entries}
    entries = sorted(by_id.values(), key=lambda entry: entry["time"])
    latest_feedback = [entry for entry in entries if entry["kind"] == "feedback"][-MAX_TEXT_ONLY_ITEMS:]
    resolved = []
    for entry in entries:
        if entry["kind"] == "feedback":
            stored_id = entry["item"] if entry in list_entries else None
            item = resolver.resolve_on_list(entry["title"], stored_id, as_text=entry in latest_feedback)
            entry = {**entry, "item": item}
        resolved.append(entry)
    return resolved


def load_recorded_opinions(
    engine: Engine, user: str | None, entries: list[StoredEntry]
) -> tuple[dict[str, int], list[Interaction]]:
    """Merge the user's interactions in the data set with the feedback among their memory `entries`.

    Returns:
        Their last opinion of each item, oldest first; and their latest likes and dislikes, with reviews.
    """
    return _merge_opinions(engine, _drop_impressions(engine.dataset.interactions.history(user)), entries)


def _merge_opinions(
    engine: Engine, history: UserHistory, entries: list[StoredEntry]
) -> tuple[dict[str, int], list[Interaction]]:
    events = list(zip(engine.ids(history.rows), history.opinions, history.reviews, strict=True))
    for entry in entries:
        if entry["kind"] == "feedback" and engine.rows([entry["item"]]):
            events.append((entry["item"], 1 if entry["liked"] else -1, entry["text"]))
    latest = keep_last_per_key((item, (opinion, review)) for item, opinion, review in events)
    opinions = {item: opinion for item, (opinion, _) in latest.items()}
    rated_items = [item for item, opinion in opinions.items() if opinion]
    recent: list[Interaction] = []
    for item in rated_items[-MAX_RECENT_INTERACTIONS:]:
        opinion, review = latest[item]
        recent.append({"item": item, "liked": opinion > 0, "review": review or ""})
    return opinions, recent


def keep_last_per_key(events: Iterable[tuple[K, V]]) -> dict[K, V]:
    """Return each key's last value, in the order in which the keys last occur."""
    latest: dict[K, V] = {}
    for key, value in events:
        latest.pop(key, None)
        latest[key] = value
    return latest


def hash_interactions(interactions: list[Interaction]) -> list[str]:
    """Return a hash of each interaction, by which a profile records what it was learned from."""
    return [short_hash(f"{event['item']} {event['liked']} {event['review']}") for event in interactions]
