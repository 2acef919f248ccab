"""What a user wants, as it builds up over a conversation. A wish lasts until a later one changes it."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any, Literal

from typing_extensions import TypedDict

from ...core.text import truncate
from ..catalog.filters import BOUND_OPERATORS, Constraint, constraint_fields, constraint_values, make_constraint
from ..engine.base import Engine
from ..grammar.parse import ParsedRequest
from ..grammar.quantities.sort_preferences import SortPreference
from ..text.tokens import extract_terms
from .topics import can_replace_topics, merge_topics

MAX_CONSTRAINTS = 40
MAX_SOFT_PREFERENCES = 8
MAX_SOURCE_LENGTH = 80
UpdateMode = Literal["adding", "correcting", "replacing", "unsaid"]
"""Whether a message adds to the earlier ones ("also"), changes a detail ("in blue instead"), or asks for another
thing ("now a western")."""
_UPWARD = ("min", "above")


class Preferences(TypedDict):
    """The parts are those of a `Reading`."""

    constraints: list[Constraint]
    alternatives: list[list[Constraint]]
    preferences: list[Constraint]
    moods: list[Constraint]
    leanings: list[SortPreference]
    topics: list[str]
    """Each message's query."""
    avoid: list[str]
    liked: list[str]
    disliked: list[str]
    waived: list[Constraint]
    """What the user has said is fine, whatever their standing rules say."""


def empty_preferences() -> Preferences:
    empty: Any = {part: [] for part in Preferences.__annotations__}
    return empty


def to_parsed_request(wishes: Preferences) -> ParsedRequest:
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


def merge_preferences(old: Preferences, new: ParsedRequest, manner: UpdateMode, engine: Engine) -> Preferences:
    """Where the two can't both hold, the new wins. Wishes on different columns are all kept even if nothing meets
    them, since only the user can say which should give way."""
    wanted = [c for c in new["constraints"] if c["op"] != "none" and c["op"] not in BOUND_OPERATORS]
    is_another = (
        wanted
        or new["liked"]
        or new["moods"]
        or (new["query"] and can_replace_topics(new["query"], old["topics"], engine))
    )
    retold = manner == "replacing" and bool(is_another)
    kept = drop_contradicted_values(old["constraints"], new["constraints"])
    kept = [c for c in kept if not any(_superseded(c, own, manner, engine) for own in new["constraints"])]
    fresh = [c | {"source": truncate(c["source"], MAX_SOURCE_LENGTH)} for c in new["constraints"]]
    constraints = _compatible(kept, fresh, engine)
    anchors = old["liked"] if manner == "adding" or not (retold or new["liked"]) else []
    fields = [own["field"] for own in (*new["leanings"], *new["constraints"])]
    sides = [] if retold else [side for side in old["alternatives"] if engine.allowed_mask([*side, *fresh]).any()]
    return {
        "constraints": constraints[-MAX_CONSTRAINTS:],
        "alternatives": new["alternatives"] or sides,
        "preferences": _latest(
            [] if retold else drop_contradicted_values(old["preferences"], fresh), new["preferences"]
        ),
        "moods": _latest([] if retold else drop_contradicted_values(old["moods"], fresh + new["moods"]), new["moods"]),
        "leanings": _latest([own for own in old["leanings"] if own["field"] not in fields], new["leanings"]),
        "topics": merge_topics([] if retold else old["topics"], new, manner == "unsaid", constraints, engine),
        "avoid": _latest([own for own in old["avoid"] if own not in new["query"]], new["avoid"]),
        "liked": _latest([item for item in anchors if item not in new["disliked"]], new["liked"]),
        "disliked": _latest([item for item in old["disliked"] if item not in new["liked"]], new["disliked"]),
        "waived": old["waived"],
    }


def relax_preferences(old: Preferences, subject: ParsedRequest, columns: Sequence[str], dropping: bool) -> Preferences:
    """Less all wishes on the columns, and those that stand in the subject's way ("older is fine"). With `dropping`,
    less those that ask for it too ("it needn't be a comedy")."""
    said = subject["constraints"] + subject["preferences"]
    ways = [(own["field"], sign) for own in subject["leanings"] for sign in (own["sign"], -own["sign"])[: 1 + dropping]]
    columns = [*columns, *(constraint_fields(c)[0] for c in said if dropping and c["op"] in BOUND_OPERATORS)]
    unwanted = [c | {"op": "none"} for c in said if dropping and c["op"] in ("any", "all")]
    dropped = set(extract_terms(subject["query"]))

    def left(constraints: Sequence[Constraint]) -> list[Constraint]:
        kept = (
            drop_contradicted_values(constraints, unwanted)
            if unwanted
            else drop_blocking_constraints(constraints, said)
        )
        return [
            c
            for c in kept
            if not set(columns) & set(constraint_fields(c))
            and not (c["op"] in BOUND_OPERATORS and (c["field"], -1 if c["op"] in _UPWARD else 1) in ways)
            and not (c["op"] == "none" and dropped & set(extract_terms(" ".join(map(str, constraint_values(c))))))
            and not (dropping and any(has_shared_field(c, own) and c["value"] == own["value"] for own in said))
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
        "topics": [topic for topic in old["topics"] if not (dropping and dropped & set(extract_terms(topic)))],
        "avoid": [text for text in old["avoid"] if not dropped & set(extract_terms(text))],
    }


def drop_contradicted_values(constraints: Sequence[Constraint], contrary: Sequence[Constraint]) -> list[Constraint]:
    """Less the values that `contrary` wants and they refuse, or that it refuses and they want."""
    left = []
    for old in constraints:
        denied = {
            value
            for new in contrary
            if has_shared_field(old, new)
            and new["op"] not in BOUND_OPERATORS
            and (old["op"] == "none") != (new["op"] == "none")
            for value in constraint_values(new)
        }
        values = [value for value in constraint_values(old) if value not in denied]
        if old["op"] in BOUND_OPERATORS or values == constraint_values(old):
            left.append(old)
        elif values:
            left.append(make_constraint(constraint_fields(old), old["op"], values, old["source"]))
    return left


def drop_blocking_constraints(constraints: Sequence[Constraint], fine: Sequence[Constraint]) -> list[Constraint]:
    """Less what stands in the way of `fine`: a refusal of its values, or a bound that it passes."""
    return [old for old in drop_contradicted_values(constraints, fine) if not any(_blocks(old, new) for new in fine)]


def find_contradiction(constraints: Sequence[Constraint]) -> list[Constraint]:
    """Two that no item could meet together, whatever the catalogue held; or none."""
    for a, b in permutations(constraints, 2):
        if not has_shared_field(a, b):
            continue
        if a["op"] in _UPWARD and b["op"] in BOUND_OPERATORS and b["op"] not in _UPWARD:
            (low,), (high,) = constraint_values(a), constraint_values(b)
            if not (BOUND_OPERATORS[a["op"]](high, low) and BOUND_OPERATORS[b["op"]](low, high)):
                return [a, b]
        elif a["op"] in ("all", "any") and b["op"] == "none":
            refused = [value in constraint_values(b) for value in constraint_values(a)]
            if any(refused) if a["op"] == "all" else all(refused):
                return [a, b]
    return []


def has_shared_field(a: Constraint, b: Constraint) -> bool:
    return bool(set(constraint_fields(a)) & set(constraint_fields(b)))


def _blocks(old: Constraint, fine: Constraint) -> bool:
    if old["op"] not in BOUND_OPERATORS or not has_shared_field(old, fine):
        return False
    is_open_beyond = fine["op"] in BOUND_OPERATORS and (old["op"] in _UPWARD) != (fine["op"] in _UPWARD)
    return is_open_beyond or not BOUND_OPERATORS[old["op"]](constraint_values(fine), constraint_values(old)[0]).all()


def _superseded(old: Constraint, new: Constraint, manner: UpdateMode, engine: Engine) -> bool:
    """A new budget takes the old one's place even if it is higher."""
    if not has_shared_field(old, new):
        return False
    if (old["op"], old["value"]) == (new["op"], new["value"]):
        return True
    if "none" in (old["op"], new["op"]):  # "not the 1990s" has nothing to add to "after 2005"
        return (
            old["op"] == "none"
            and new["op"] in BOUND_OPERATORS
            and not (engine.constraint_mask(new) & ~engine.constraint_mask(old)).any()
        )
    if old["op"] in BOUND_OPERATORS and new["op"] in BOUND_OPERATORS:
        return (old["op"] in _UPWARD) == (new["op"] in _UPWARD)
    return manner in ("correcting", "replacing") or (
        new["op"] not in BOUND_OPERATORS and constraint_fields(new)[0] in engine.catalog.number_columns
    )


def _compatible(old: list[Constraint], new: list[Constraint], engine: Engine) -> list[Constraint]:
    """The latest are kept first, as long as some item meets all that are on the same column."""
    kept = list(new)
    for constraint in reversed(old):
        rivals = (
            [own for own in kept if has_shared_field(own, constraint)]
            if any(has_shared_field(constraint, c) for c in new)
            else []
        )
        is_refusal = (
            constraint["op"] == "none" and constraint_fields(constraint)[0] not in engine.catalog.number_columns
        )
        if (
            is_refusal
            or not rivals
            or engine.allowed_mask([constraint, *rivals]).any()
            or not engine.allowed_mask(rivals).any()
        ):
            kept.insert(0, constraint)
    return kept


def _latest(old: Sequence[Any], new: Sequence[Any]) -> list[Any]:
    return [*(own for own in old if own not in new), *new][-max(MAX_SOFT_PREFERENCES, len(new)) :]
