"""What a user wants, as it builds up over a conversation. A wish lasts until a later one changes it."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any, Literal

from typing_extensions import TypedDict

from ...core.text import clipped
from ..catalog.filters import BOUNDS, Constraint, constraint_on, fields_of, values_of
from ..engine.base import Engine
from ..grammar.parse import Reading
from ..grammar.quantities.sort_preferences import Leaning
from ..text.tokens import terms
from .topics import joined_topics, names_a_thing

MOST_CONSTRAINTS = 40
MOST_SOFT = 8
SOURCE_LENGTH = 80
Manner = Literal["adding", "correcting", "replacing", "unsaid"]
"""Whether a message adds to the earlier ones ("also"), changes a detail ("in blue instead"), or asks for another
thing ("now a western")."""
_UPWARD = ("min", "above")


class Wishes(TypedDict):
    """The parts are those of a `Reading`."""

    constraints: list[Constraint]
    alternatives: list[list[Constraint]]
    preferences: list[Constraint]
    moods: list[Constraint]
    leanings: list[Leaning]
    topics: list[str]
    """Each message's query."""
    avoid: list[str]
    liked: list[str]
    disliked: list[str]
    waived: list[Constraint]
    """What the user has said is fine, whatever their standing rules say."""


def no_wishes() -> Wishes:
    empty: Any = {part: [] for part in Wishes.__annotations__}
    return empty


def as_reading(wishes: Wishes) -> Reading:
    return {
        "constraints": wishes["constraints"],
        "alternatives": wishes["alternatives"],
        "preferences": wishes["preferences"],
        "moods": wishes["moods"],
        "leanings": wishes["leanings"],
        "query": ", ".join(wishes["topics"]),
        "free": [],
        "avoid": wishes["avoid"],
        "liked": wishes["liked"],
        "disliked": wishes["disliked"],
        "known": wishes["liked"] + wishes["disliked"],
        "notes": [],
    }


def joined(old: Wishes, new: Reading, manner: Manner, engine: Engine) -> Wishes:
    """Where the two can't both hold, the new wins. Wishes on different columns are all kept even if nothing meets
    them, since only the user can say which should give way."""
    wanted = [c for c in new["constraints"] if c["op"] != "none" and c["op"] not in BOUNDS]
    is_another = (
        wanted or new["liked"] or new["moods"] or (new["query"] and names_a_thing(new["query"], old["topics"], engine))
    )
    retold = manner == "replacing" and bool(is_another)
    kept = without(old["constraints"], new["constraints"])
    kept = [c for c in kept if not any(_superseded(c, own, manner, engine) for own in new["constraints"])]
    fresh = [c | {"source": clipped(c["source"], SOURCE_LENGTH)} for c in new["constraints"]]
    constraints = _compatible(kept, fresh, engine)
    anchors = old["liked"] if manner == "adding" or not (retold or new["liked"]) else []
    fields = [own["field"] for own in (*new["leanings"], *new["constraints"])]
    sides = [] if retold else [side for side in old["alternatives"] if engine.allowed([*side, *fresh]).any()]
    return {
        "constraints": constraints[-MOST_CONSTRAINTS:],
        "alternatives": new["alternatives"] or sides,
        "preferences": _latest([] if retold else without(old["preferences"], fresh), new["preferences"]),
        "moods": _latest([] if retold else without(old["moods"], fresh + new["moods"]), new["moods"]),
        "leanings": _latest([own for own in old["leanings"] if own["field"] not in fields], new["leanings"]),
        "topics": joined_topics([] if retold else old["topics"], new, manner == "unsaid", constraints, engine),
        "avoid": _latest([own for own in old["avoid"] if own not in new["query"]], new["avoid"]),
        "liked": _latest([item for item in anchors if item not in new["disliked"]], new["liked"]),
        "disliked": _latest([item for item in old["disliked"] if item not in new["liked"]], new["disliked"]),
        "waived": old["waived"],
    }


def lifted(old: Wishes, subject: Reading, columns: Sequence[str], dropping: bool) -> Wishes:
    """Less all wishes on the columns, and those that stand in the subject's way ("older is fine"). With `dropping`,
    less those that ask for it too ("it needn't be a comedy")."""
    said = subject["constraints"] + subject["preferences"]
    ways = [(own["field"], sign) for own in subject["leanings"] for sign in (own["sign"], -own["sign"])[: 1 + dropping]]
    columns = [*columns, *(fields_of(c)[0] for c in said if dropping and c["op"] in BOUNDS)]
    unwanted = [c | {"op": "none"} for c in said if dropping and c["op"] in ("any", "all")]
    dropped = set(terms(subject["query"]))

    def left(constraints: Sequence[Constraint]) -> list[Constraint]:
        kept = without(constraints, unwanted) if unwanted else allowing(constraints, said)
        return [
            c
            for c in kept
            if not set(columns) & set(fields_of(c))
            and not (c["op"] in BOUNDS and (c["field"], -1 if c["op"] in _UPWARD else 1) in ways)
            and not (c["op"] == "none" and dropped & set(terms(" ".join(map(str, values_of(c))))))
            and not (dropping and any(overlap(c, own) and c["value"] == own["value"] for own in said))
        ]

    return {
        **old,
        "constraints": left(old["constraints"]),
        "alternatives": sides if all(sides := [left(side) for side in old["alternatives"]]) else [],
        "preferences": left(old["preferences"]),
        "moods": [own for own in left(old["moods"]) if not (dropping and own in subject["moods"])],
        "leanings": [
            own for own in old["leanings"] if own["field"] not in columns and (own["field"], -own["sign"]) not in ways
        ],
        "topics": [topic for topic in old["topics"] if not (dropping and dropped & set(terms(topic)))],
        "avoid": [text for text in old["avoid"] if not dropped & set(terms(text))],
    }


def without(constraints: Sequence[Constraint], contrary: Sequence[Constraint]) -> list[Constraint]:
    """Less the values that `contrary` wants and they refuse, or that it refuses and they want."""
    left = []
    for old in constraints:
        denied = {
            value
            for new in contrary
            if overlap(old, new) and new["op"] not in BOUNDS and (old["op"] == "none") != (new["op"] == "none")
            for value in values_of(new)
        }
        values = [value for value in values_of(old) if value not in denied]
        if old["op"] in BOUNDS or values == values_of(old):
            left.append(old)
        elif values:
            left.append(constraint_on(fields_of(old), old["op"], values, old["source"]))
    return left


def allowing(constraints: Sequence[Constraint], fine: Sequence[Constraint]) -> list[Constraint]:
    """Less what stands in the way of `fine`: a refusal of its values, or a bound that it passes."""
    return [old for old in without(constraints, fine) if not any(_blocks(old, new) for new in fine)]


def at_odds(constraints: Sequence[Constraint]) -> list[Constraint]:
    """Two that no item could meet together, whatever the catalogue held; or none."""
    for a, b in permutations(constraints, 2):
        if not overlap(a, b):
            continue
        if a["op"] in _UPWARD and b["op"] in BOUNDS and b["op"] not in _UPWARD:
            (low,), (high,) = values_of(a), values_of(b)
            if not (BOUNDS[a["op"]](high, low) and BOUNDS[b["op"]](low, high)):
                return [a, b]
        elif a["op"] in ("all", "any") and b["op"] == "none":
            refused = [value in values_of(b) for value in values_of(a)]
            if any(refused) if a["op"] == "all" else all(refused):
                return [a, b]
    return []


def overlap(a: Constraint, b: Constraint) -> bool:
    return bool(set(fields_of(a)) & set(fields_of(b)))


def _blocks(old: Constraint, fine: Constraint) -> bool:
    if old["op"] not in BOUNDS or not overlap(old, fine):
        return False
    is_open_beyond = fine["op"] in BOUNDS and (old["op"] in _UPWARD) != (fine["op"] in _UPWARD)
    return is_open_beyond or not BOUNDS[old["op"]](values_of(fine), values_of(old)[0]).all()


def _superseded(old: Constraint, new: Constraint, manner: Manner, engine: Engine) -> bool:
    """A new budget takes the old one's place even if it is higher."""
    if not overlap(old, new):
        return False
    if (old["op"], old["value"]) == (new["op"], new["value"]):
        return True
    if "none" in (old["op"], new["op"]):  # "not the 1990s" has nothing to add to "after 2005"
        return old["op"] == "none" and new["op"] in BOUNDS and not (engine.meets(new) & ~engine.meets(old)).any()
    if old["op"] in BOUNDS and new["op"] in BOUNDS:
        return (old["op"] in _UPWARD) == (new["op"] in _UPWARD)
    return manner in ("correcting", "replacing") or (
        new["op"] not in BOUNDS and fields_of(new)[0] in engine.catalog.numbers
    )


def _compatible(old: list[Constraint], new: list[Constraint], engine: Engine) -> list[Constraint]:
    """The latest are kept first, as long as some item meets all that are on the same column."""
    kept = list(new)
    for constraint in reversed(old):
        rivals = [own for own in kept if overlap(own, constraint)] if any(overlap(constraint, c) for c in new) else []
        is_refusal = constraint["op"] == "none" and fields_of(constraint)[0] not in engine.catalog.numbers
        if is_refusal or not rivals or engine.allowed([constraint, *rivals]).any() or not engine.allowed(rivals).any():
            kept.insert(0, constraint)
    return kept


def _latest(old: Sequence[Any], new: Sequence[Any]) -> list[Any]:
    return [*(own for own in old if own not in new), *new][-max(MOST_SOFT, len(new)) :]
