"""Applying a turn's controls: what a user does with chips, facets, a sort menu and buttons, and not with words."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ...core.errors import RecgraphError
from ...core.text import join_words, truncate
from ...recsys.catalog.filters import Constraint
from ...recsys.dialogue.preferences import MAX_CONSTRAINTS, drop_ignored_preferences, merge_preferences
from ...recsys.grammar.parse import parse_request
from ...recsys.grammar.quantities.sort_preferences import STRONG_SORT_WEIGHT, SortPreference
from ..state import MAX_ITEMS, ResolvedRequest, ResolvedSort
from .state import Controls
from .templates import MAX_PHRASE_LENGTH, format_constraints
from .turn_context import TurnContext

_CONTROLS_ADAPTER = TypeAdapter(Controls)
_UNNAMED_FILTER = "filter"


def validate_controls(controls: Mapping[str, Any], k: int) -> Controls:
    """Return the controls, after every check that needs no catalogue. `k` is how many items a list holds."""
    try:
        validated = _CONTROLS_ADAPTER.validate_python(controls)
    except ValidationError as error:
        first = error.errors()[0]
        path = ".".join(map(str, ["controls", *first["loc"]]))
        names = join_words(list(Controls.__annotations__), "or")
        raise RecgraphError(f"The input {path} is malformed ({first['msg']}). Give any of {names}.") from None
    offset = validated.get("offset", 0)
    if not 0 <= offset <= MAX_ITEMS - k:
        raise RecgraphError(
            f"offset is {offset:,}, and a chat's list holds up to {MAX_ITEMS:,} items. Narrow the list with filters."
        )
    return validated


def apply_controls(controls: Controls, inputs: ResolvedRequest, turn: TurnContext) -> None:
    """Change the dialogue state as the controls say, and tell the user. `inputs` has their resolved columns."""
    _drop_ignored(controls.get("ignore", []), turn)
    if "like" in controls:
        _ask_for_similar(controls["like"], turn)
    _add_filters(inputs["filters"], turn)
    if "sort" in controls:
        _replace_sort(inputs["sort"], turn)


def _drop_ignored(keys: Sequence[str], turn: TurnContext) -> None:
    for key in dict.fromkeys(keys):
        old = turn.draft["wishes"]
        turn.draft["wishes"] = drop_ignored_preferences(old, key)
        if turn.draft["wishes"] == old:
            turn.run.note("not_found", f"“{truncate(key, MAX_PHRASE_LENGTH)}” is not among the wishes so far.")
        elif turn.draft["wishes"].get("paused_rules") != old.get("paused_rules"):
            turn.say("For this chat I'll make an exception to that standing rule. It stays in your memory.")


def _ask_for_similar(item: str, turn: TurnContext) -> None:
    """Put the item in the place of the topics and the items named so far. Constraints stay."""
    engine = turn.engine
    if not engine.rows([item]):
        raise RecgraphError(f"{truncate(item, MAX_PHRASE_LENGTH)!r} is not in the catalogue. Choose another item.")
    request = parse_request("", engine.vocabulary)
    request["liked"] = [item]
    old = turn.draft["wishes"].copy()
    old["topics"] = []
    turn.draft["wishes"] = merge_preferences(old, request, "replacing", engine)


def _add_filters(filters: Sequence[Constraint], turn: TurnContext) -> None:
    preferences = turn.draft["wishes"]
    for constraint in filters:
        named = constraint.copy()
        if named.get("source", _UNNAMED_FILTER) == _UNNAMED_FILTER:  # so that each can be ignored alone
            named["source"] = format_constraints([constraint], turn.engine)[0]
        if named not in preferences["constraints"]:
            preferences["constraints"] = [*preferences["constraints"], named][-MAX_CONSTRAINTS:]


def _replace_sort(keys: Sequence[ResolvedSort], turn: TurnContext) -> None:
    """Make the keys the dialogue state's exact order. Milder preferences on other columns stay."""
    preferences = turn.draft["wishes"]
    exact = [
        SortPreference(field=key["field"], sign=1 if key["descending"] else -1, weight=STRONG_SORT_WEIGHT, exact=True)
        for key in keys
    ]
    sorted_fields = {key["field"] for key in keys}
    mild = [sort for sort in preferences["leanings"] if not sort.get("exact") and sort["field"] not in sorted_fields]
    preferences["leanings"] = exact + mild
