"""The dialogue state: the preferences that build up over a conversation.

A preference lasts until a later message changes it.
"""

from collections.abc import Callable, Sequence
from itertools import permutations
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from ...core.text import truncate
from ..catalog.filters import (
    BOUND_OPERATORS,
    Constraint,
    constraint_fields,
    constraint_parts,
    constraint_values,
    flatten_constraint,
    is_refusal,
    make_compound,
    make_constraint,
)
from ..engine.base import Engine
from ..grammar.ignore import sort_preference_label
from ..grammar.parse import ParsedRequest
from ..grammar.quantities.sort_preferences import SortPreference, keep_sort_preferences
from ..text.tokens import extract_terms
from .topics import can_replace_topics, merge_topics

MAX_CONSTRAINTS = 40
MAX_SOFT_PREFERENCES = 8
MAX_SOURCE_LENGTH = 80
RULE_SOURCE_PREFIX = "standing rule: "
"""Comes before a standing rule's text in the `source` of its constraints."""
UpdateMode = Literal["adding", "correcting", "replacing", "unsaid"]
"""Whether a message adds to the earlier ones ("also"), changes a detail ("in blue instead"), asks for another
thing ("now a western"), or doesn't say."""
_LOWER_BOUND_OPERATORS = ("min", "above")


class Preferences(TypedDict):
    """All that the user wants so far. A key that `ParsedRequest` has too means the same there."""

    constraints: list[Constraint]
    preferences: list[Constraint]
    moods: list[Constraint]
    leanings: list[SortPreference]
    topics: list[str]
    """The free-text query of each message that still counts, oldest first."""
    avoid: list[str]
    liked: list[str]
    disliked: list[str]
    looked_up: NotRequired[list[str]]
    waived: list[Constraint]
    """What the user has said is fine, whatever their standing rules say."""
    languages: NotRequired[list[str]]
    paused_rules: NotRequired[list[str]]
    """The sources of the standing rules whose constraints don't hold in this conversation."""


def empty_preferences() -> Preferences:
    """Return the dialogue state of a new conversation."""
    empty: Any = {key: [] for key in Preferences.__annotations__}
    return empty


def to_parsed_request(preferences: Preferences) -> ParsedRequest:
    """Return the dialogue state as if it were one request, for the ranking steps."""
    return {
        "constraints": preferences["constraints"],
        "preferences": preferences["preferences"],
        "moods": preferences["moods"],
        "leanings": preferences["leanings"],
        "query": ", ".join(preferences["topics"]),
        "free": [],
        "avoid": preferences["avoid"],
        "liked": preferences["liked"],
        "disliked": preferences["disliked"],
        "known": preferences["liked"] + preferences["disliked"],
        "looked_up": preferences.get("looked_up", []),
        "unread": [],
        "notes": [],
        "languages": preferences.get("languages", []),
    }


def merge_preferences(old: Preferences, new: ParsedRequest, mode: UpdateMode, engine: Engine) -> Preferences:
    """Return the dialogue state after a new request. Where the two can't both hold, the new wins.

    Constraints on different columns are all kept even if no item meets them, since only the user can say which
    should give way.
    """
    if mode == "replacing" and _has_new_subject(new, old["topics"], engine):
        old = {**old, "preferences": [], "moods": [], "topics": [], "liked": []}
    looked_up = new.get("looked_up", [])
    if not (new["query"] or new["liked"]):
        looked_up = old.get("looked_up", [])
    elif looked_up or old.get("looked_up"):  # a look-up replaces the topics before it, and doesn't outlast the next
        rows = engine.rows(looked_up[:1])
        met = [constraint for constraint in old["constraints"] if engine.constraint_mask(constraint)[rows].all()]
        old = {**old, "topics": [], "constraints": met}
    added = [
        constraint | {"source": truncate(constraint["source"], MAX_SOURCE_LENGTH)} for constraint in new["constraints"]
    ]
    kept = [
        constraint
        for constraint in drop_contradicted_values(old["constraints"], added)
        if not any(_is_superseded(constraint, newer, mode, engine) for newer in added)
    ]
    constraints = _merge_compatible(kept, added, engine)
    soft_preferences = drop_contradicted_values(old["preferences"], added)
    moods = drop_contradicted_values(old["moods"], added + new["moods"])
    sorts = keep_sort_preferences(old["leanings"], new["leanings"], new["constraints"])
    avoid = [text for text in old["avoid"] if text not in new["query"]]
    liked = [item for item in old["liked"] if item not in new["disliked"]]
    if new["liked"] and mode != "adding":
        liked = []
    disliked = [item for item in old["disliked"] if item not in new["liked"]]
    return {
        "constraints": constraints[-MAX_CONSTRAINTS:],
        "preferences": _keep_latest(soft_preferences, new["preferences"]),
        "moods": _keep_latest(moods, new["moods"]),
        "leanings": _keep_latest(sorts, new["leanings"]),
        "topics": merge_topics(old["topics"], new, mode == "unsaid", constraints, engine),
        "avoid": _keep_latest(avoid, new["avoid"]),
        "liked": _keep_latest(liked, new["liked"]),
        "disliked": _keep_latest(disliked, new["disliked"]),
        "looked_up": looked_up,
        "waived": old["waived"],
        "languages": _keep_latest(old.get("languages", []), new.get("languages", [])),
        "paused_rules": old.get("paused_rules", []),
    }


def drop_ignored_preferences(old: Preferences, key: str) -> Preferences:
    """Return the dialogue state without one part.

    Args:
        old: The dialogue state so far.
        key: A constraint's source, a topic, an avoided phrase, a named item's id or a sort preference's label.
            The source of a standing rule pauses that rule.
    """
    if key.startswith(RULE_SOURCE_PREFIX):
        paused = list(dict.fromkeys([*old.get("paused_rules", []), key]))
        return {**old, "paused_rules": paused[-MAX_CONSTRAINTS:]}
    new: Preferences = {
        **old,
        "constraints": [constraint for constraint in old["constraints"] if constraint["source"] != key],
        "preferences": [constraint for constraint in old["preferences"] if constraint["source"] != key],
        "moods": [constraint for constraint in old["moods"] if constraint["source"] != key],
        "leanings": [sort for sort in old["leanings"] if sort_preference_label(sort) != key],
        "topics": [topic for topic in old["topics"] if topic != key],
        "avoid": [phrase for phrase in old["avoid"] if phrase != key],
        "liked": [item for item in old["liked"] if item != key],
        "disliked": [item for item in old["disliked"] if item != key],
    }
    if new["topics"] != old["topics"]:
        new["looked_up"] = []
    if new["constraints"] != old["constraints"]:  # a requirement's words may also be searched for or avoided
        key_terms = set(extract_terms(key))
        new["topics"] = [topic for topic in new["topics"] if not set(extract_terms(topic)) <= key_terms]
        new["avoid"] = [phrase for phrase in new["avoid"] if not set(extract_terms(phrase)) <= key_terms]
    return new


def relax_preferences(old: Preferences, subject: ParsedRequest, columns: Sequence[str], dropping: bool) -> Preferences:
    """Return the dialogue state without the preferences that the user has lifted.

    Args:
        old: The dialogue state so far.
        subject: What the user says is fine, as "older" in "older is fine". Whatever stands in its way goes.
        columns: Columns on which all preferences go.
        dropping: Whether what asks for the subject goes too, as in "it needn't be a comedy".
    """
    stated = subject["constraints"] + subject["preferences"]
    lifted_terms = set(extract_terms(subject["query"]))
    freed_columns = set(columns)
    freed_directions = {(sort["field"], sort["sign"]) for sort in subject["leanings"]}
    negated: list[Constraint] = []
    if dropping:
        freed_directions |= {(field, -sign) for field, sign in freed_directions}
        for constraint in stated:
            if constraint["op"] in BOUND_OPERATORS:
                freed_columns.add(constraint_fields(constraint)[0])
            elif constraint["op"] in ("any", "all"):
                negated.append({**constraint, "op": "none"})

    def has_lifted_term(text: str) -> bool:
        return not lifted_terms.isdisjoint(extract_terms(text))

    def is_lifted(constraint: Constraint) -> bool:
        if freed_columns.intersection(constraint_fields(constraint)):
            return True
        if constraint["op"] in BOUND_OPERATORS:
            blocked_sign = -1 if _is_lower_bound(constraint) else 1
            if (constraint["field"], blocked_sign) in freed_directions:
                return True
        values = [str(value) for part in flatten_constraint(constraint) for value in constraint_values(part)]
        if is_refusal(constraint) and has_lifted_term(" ".join(values)):
            return True
        return dropping and any(
            has_shared_field(constraint, other) and constraint["value"] == other["value"] for other in stated
        )

    def relax(constraints: Sequence[Constraint]) -> list[Constraint]:
        if negated:
            kept = drop_contradicted_values(constraints, negated)
        else:
            kept = drop_blocking_constraints(constraints, stated)
        relaxed = []
        for constraint in kept:
            if constraint["op"] in ("and", "or"):
                relaxed += _relax_parts(constraint, relax)
            elif not is_lifted(constraint):
                relaxed.append(constraint)
        return relaxed

    sorts = [
        sort
        for sort in old["leanings"]
        if sort["field"] not in freed_columns and (sort["field"], -sort["sign"]) not in freed_directions
    ]
    return {
        **old,
        "constraints": relax(old["constraints"]),
        "preferences": relax(old["preferences"]),
        "moods": [mood for mood in relax(old["moods"]) if not (dropping and mood in subject["moods"])],
        "leanings": sorts,
        "topics": [topic for topic in old["topics"] if not (dropping and has_lifted_term(topic))],
        "avoid": [text for text in old["avoid"] if not has_lifted_term(text)],
    }


def _relax_parts(compound: Constraint, relax: Callable[[Sequence[Constraint]], list[Constraint]]) -> list[Constraint]:
    """Return an `and` or an `or` with its parts relaxed, or nothing if every item then meets it."""
    parts = constraint_parts(compound)
    kept = relax(parts)
    if not kept or (compound["op"] == "or" and len(kept) < len(parts)):
        return []
    return [make_compound(compound["op"], kept, compound["source"])]


def drop_contradicted_values(constraints: Sequence[Constraint], contrary: Sequence[Constraint]) -> list[Constraint]:
    """Return the constraints without the values that they exclude and `contrary` wants, or the reverse.

    A constraint that loses all its values is dropped. Bounds are left alone.
    """
    kept = []
    for constraint in constraints:
        contradicted = set()
        for other in contrary:
            is_opposite = (constraint["op"] == "none") != (other["op"] == "none")
            if is_opposite and other["op"] not in BOUND_OPERATORS and has_shared_field(constraint, other):
                contradicted.update(constraint_values(other))
        values = [value for value in constraint_values(constraint) if value not in contradicted]
        if constraint["op"] in BOUND_OPERATORS or values == constraint_values(constraint):
            kept.append(constraint)
        elif values:
            fields = constraint_fields(constraint)
            kept.append(make_constraint(fields, constraint["op"], values, constraint["source"]))
    return kept


def drop_blocking_constraints(constraints: Sequence[Constraint], allowed: Sequence[Constraint]) -> list[Constraint]:
    """Return the constraints without what blocks `allowed`: exclusions of its values, and bounds that it passes."""
    return [
        constraint
        for constraint in drop_contradicted_values(constraints, allowed)
        if not any(_is_blocking_bound(constraint, other) or _refuses_part(constraint, other) for other in allowed)
    ]


def find_contradiction(constraints: Sequence[Constraint]) -> list[Constraint]:
    """Return two constraints that no item of any catalogue could meet together, or an empty list."""
    for first, second in permutations(constraints, 2):
        if has_shared_field(first, second) and _contradicts(first, second):
            return [first, second]
    return []


def has_shared_field(first: Constraint, second: Constraint) -> bool:
    """Return whether two constraints apply to a common column."""
    return bool(set(constraint_fields(first)) & set(constraint_fields(second)))


def _is_lower_bound(constraint: Constraint) -> bool:
    return constraint["op"] in _LOWER_BOUND_OPERATORS


def _contradicts(first: Constraint, second: Constraint) -> bool:
    """Return whether `second` is an upper bound below the lower bound `first`, or excludes what it wants."""
    if _is_lower_bound(first) and second["op"] in BOUND_OPERATORS and not _is_lower_bound(second):
        (low,) = constraint_values(first)
        (high,) = constraint_values(second)
        return not (BOUND_OPERATORS[first["op"]](high, low) and BOUND_OPERATORS[second["op"]](low, high))
    if first["op"] in ("all", "any") and second["op"] == "none":
        is_excluded = [value in constraint_values(second) for value in constraint_values(first)]
        return any(is_excluded) if first["op"] == "all" else all(is_excluded)
    return False


def _is_blocking_bound(constraint: Constraint, allowed: Constraint) -> bool:
    """Return whether the constraint is a bound that rules out some of what is allowed."""
    if constraint["op"] not in BOUND_OPERATORS or not has_shared_field(constraint, allowed):
        return False
    if allowed["op"] in BOUND_OPERATORS and _is_lower_bound(constraint) != _is_lower_bound(allowed):
        return True
    compare = BOUND_OPERATORS[constraint["op"]]
    return not compare(constraint_values(allowed), constraint_values(constraint)[0]).all()


def _refuses_part(constraint: Constraint, allowed: Constraint) -> bool:
    """Return whether the constraint is a `not` that names what is allowed."""
    if constraint["op"] != "not" or is_refusal(allowed):
        return False
    return any(
        has_shared_field(part, allowed) and not set(constraint_values(part)).isdisjoint(constraint_values(allowed))
        for part in flatten_constraint(constraint)
    )


def _has_new_subject(request: ParsedRequest, old_topics: Sequence[str], engine: Engine) -> bool:
    """Return whether the request names something to look for, and not only a bound, an exclusion or a detail."""
    wants_value = any(
        not is_refusal(constraint) and constraint["op"] not in BOUND_OPERATORS for constraint in request["constraints"]
    )
    if wants_value or request["liked"] or request["moods"]:
        return True
    return bool(request["query"]) and can_replace_topics(request["query"], old_topics, engine)


def _is_superseded(old: Constraint, new: Constraint, mode: UpdateMode, engine: Engine) -> bool:
    """Return whether `new` replaces `old`. A new budget replaces the old one even if it is higher."""
    if not has_shared_field(old, new):
        return False
    if (old["op"], old["value"]) == (new["op"], new["value"]):
        return True
    is_new_bound = new["op"] in BOUND_OPERATORS
    if is_refusal(old) and is_new_bound and old["field"] == new["field"]:
        # "not the 1990s" has nothing to add to "after 2005".
        return not (engine.constraint_mask(new) & ~engine.constraint_mask(old)).any()
    if is_refusal(old) or is_refusal(new):
        return False
    if old["op"] in BOUND_OPERATORS and is_new_bound:
        return _is_lower_bound(old) == _is_lower_bound(new)
    if mode in ("correcting", "replacing"):
        return True
    return not is_new_bound and set(constraint_fields(new)) <= engine.catalog.number_columns.keys()


def _merge_compatible(old: list[Constraint], new: list[Constraint], engine: Engine) -> list[Constraint]:
    """Return the new constraints after those of the old that some item meets along with them, column by column.

    Later constraints have priority. An exclusion always stays, unless it is on a number column.
    """

    def conflicts(constraint: Constraint, kept: list[Constraint]) -> bool:
        is_numeric = constraint_fields(constraint)[0] in engine.catalog.number_columns
        if constraint["op"] == "none" and not is_numeric:
            return False
        if not any(has_shared_field(constraint, other) for other in new):
            return False
        same_column = [other for other in kept if has_shared_field(other, constraint)]
        if engine.allowed_mask([constraint, *same_column]).any():
            return False
        return bool(engine.allowed_mask(same_column).any())  # or else dropping it wouldn't help

    merged = list(new)
    for constraint in reversed(old):
        if not conflicts(constraint, merged):
            merged.insert(0, constraint)
    return merged


def _keep_latest(old: Sequence[Any], new: Sequence[Any]) -> list[Any]:
    """Return all the new entries, after as many of the latest old ones as the limit allows."""
    entries = [*(entry for entry in old if entry not in new), *new]
    return entries[-max(MAX_SOFT_PREFERENCES, len(new)) :]
