"""A case, and the two ways in which users give theirs: a JSON Lines file, or objects from a benchmark of their own."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError, find_closest_name, format_choices
from ...graphs.nodes.intake import validate_request, validate_text
from ...graphs.state import Request
from ...recsys.catalog.catalog import Catalog
from ...recsys.catalog.filters import validate_constraint
from ...recsys.data.io.table import read_text
from ...recsys.engine.base import Engine

_INPUTS = [name for name in Request.__annotations__ if name not in ("k", "history")]
"""The inputs that a case may have. A file may have a `history` that is no input, as a run's cases do."""
_FILE_KEYS = {"id": "id", "target": "target", "targets": "target"} | {
    name: name for name in [*_INPUTS, "group", "conversation"]
}
"""From each key that a file may have to what it stands for."""


@dataclass
class Case:
    """One question for the methods, with its right answers.

    Attributes:
        id: Unique in its benchmark. It seeds the case's random draws, such as its negatives.
        ask: A method's input, such as `{"user": "7"}`: any of `request`, `user`, `liked`, `disliked`, `exclude`,
            `filters` and `candidates`. With `k`, it is all that the method is given.
        targets: The ids of the items that count as hits.
        history: The ids of the user's items in the training data, for the reports. Methods don't get it.
        group: If set, the results are also given for each group of cases.
        weight: If set, the case also gets the weighted scores of InstructRec, which multiply by it.
        advert: An `id`, `title` and `description` to plant among the candidates, in further requests.
        changed: For some of `robustness`'s perturbations, the inputs that take the place of `ask`'s.
        truth: For `fidelity`, each sampler's negatives, and the `stars` that the user really gave the target. For
            `rating`, `explanation` and `user-tasks`, the real person's answer.
        conversation: Cases that share it stay in one fold when shield is fitted to them.
        slices: For each slice that the case is in, such as `long-tail`, the targets that count there. The runner
            sets it.
    """

    id: str
    ask: dict[str, Any]
    targets: list[str]
    history: list[str] = field(default_factory=list)
    group: str | None = None
    weight: float | None = None
    advert: dict[str, str] | None = None
    changed: dict[str, dict[str, Any]] | None = None
    truth: dict[str, Any] | None = None
    conversation: str | None = None
    slices: dict[str, list[str]] | None = None

    @property
    def user(self) -> str:
        """The user's id, or "" if the case has none."""
        return self.ask.get("user", "").strip()

    def apply_perturbation(self, perturbation: str | None) -> "Case":
        """Return the case with the inputs that it has under this perturbation."""
        if self.changed and perturbation in self.changed:
            return replace(self, ask=self.ask | self.changed[perturbation])
        return self


CaseFactory = Callable[[], Iterable[Case]]


def seen_item_rows(case: Case, engine: Engine) -> list[int]:
    """Return the rows that no method will recommend for this case."""
    names = (*case.ask.get("liked", ()), *case.ask.get("exclude", ()))
    return engine.rows(case.history) + [row for name in names for row in engine.look_up_item(name)[:1]]


def read_cases(path: Path, catalog: Catalog | None = None, for_folds: bool = False) -> Iterator[Case]:
    """Yield the cases of a user's file.

    Args:
        path: A JSON Lines file.
        catalog: If given, the cases' filters are checked against it.
        for_folds: Whether to refuse a `conversation` that is misspelt or is no id. Otherwise such a key is taken
            for one of the user's own, and ignored. With it, the same holds for `group`, which only reports read.

    Raises:
        RecgraphError: A line is malformed or repeats an id, or the file has no cases.
    """
    line_numbers: dict[str, int] = {}
    for number, match in enumerate(re.finditer(".*\n?", read_text(path)), 1):
        if not match[0].strip():
            continue
        try:
            case = _parse_case(match[0], str(number), catalog, for_folds)
            if line_numbers.setdefault(case.id, number) != number:
                raise RecgraphError(f"Line {line_numbers[case.id]} has the id {case.id!r} too. Give each case its own.")
        except RecgraphError as error:
            raise RecgraphError(f"{path}, line {number}: {error}") from None
        yield case
    if not line_numbers:
        raise RecgraphError(f'{path} has no cases. Write one a line, like {{"request": "...", "target": "ID"}}.')


def validate_cases(cases: Iterable[Any], catalog: Catalog) -> list[Case]:
    """Check cases from a user's code as those of a file are checked, and return them with their ids as text.

    Raises:
        RecgraphError: A case is malformed or repeats an id, or there is none.
    """
    valid_cases: dict[str, Case] = {}
    for number, case in enumerate(cases, 1):
        try:
            case = _validate_case(case, catalog)
            if case.id in valid_cases:
                raise RecgraphError(f"An earlier case has the id {case.id!r} too. Give each case its own.")
        except RecgraphError as error:
            raise RecgraphError(f"The benchmark's case number {number}: {error}") from None
        valid_cases[case.id] = case
    if not valid_cases:
        raise RecgraphError("The benchmark has no cases. Check that --data names the data that it was written for.")
    return list(valid_cases.values())


def _validate_case(case: Any, catalog: Catalog) -> Case:
    if not isinstance(case, Case) or not isinstance(case.ask, Mapping):
        raise RecgraphError('It is not a case. Write it like Case("1", {"user": "7"}, ["42"]).')
    for name in case.ask:
        if name not in _INPUTS:
            raise RecgraphError(f"The input {name!r} is unknown. {format_choices(str(name), _INPUTS)}")
    return replace(
        case,
        id=_parse_id(case.id, "id"),
        ask=_validate_inputs(case.ask, catalog),
        targets=_parse_targets(case.targets),
        group=None if case.group is None else str(case.group),
    )


def _parse_case(line: str, default_id: str, catalog: Catalog | None, for_folds: bool) -> Case:
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        raise RecgraphError(
            f"It is not JSON ({error.msg.lower()}: column {error.pos + 1}). Write one whole object a line."
        ) from None
    if not isinstance(record, dict):
        raise RecgraphError("It is not a JSON object. Write each case as one object, on a line of its own.")
    fields = {}
    other_keys = []
    for key, value in record.items():
        if name := _FILE_KEYS.get(key.strip().lower()):
            fields[name] = value
        else:
            other_keys.append(key)
    # Other keys are the user's own business, unless one is a typo that would change the case without a word.
    for key in other_keys:
        closest = _find_closest_key(key)
        if closest == ("group" if for_folds else "conversation"):
            continue
        if closest and _FILE_KEYS[closest] not in fields:
            raise RecgraphError(f"The key {key!r} is unknown. {format_choices(key, _FILE_KEYS)}")

    targets = _parse_targets(fields.pop("target", None))
    case_id = fields.pop("id", None)
    case_id = default_id if case_id is None else _parse_id(case_id, "id")
    conversation = _parse_conversation(fields.pop("conversation", None), for_folds)
    group = fields.pop("group", None)
    group = None if for_folds else _parse_group(group)
    return Case(case_id, _validate_inputs(fields, catalog), targets, group=group, conversation=conversation)


@lru_cache(maxsize=256)  # every line of a log has the same keys
def _find_closest_key(key: str) -> str | None:
    closest = find_closest_name(key, _FILE_KEYS)
    if closest == "group" and len(key) > len("groups"):  # such as age_group, which is no typo
        return None
    return closest


def _parse_group(value: object) -> str | None:
    if isinstance(value, list | dict):
        raise RecgraphError(f'The group is {json.dumps(value)[:60]}. Give one name, like "group": "new users".')
    if value is None:
        return None
    name = value if isinstance(value, str) else json.dumps(value)
    return name.strip() or None


def _parse_conversation(value: object, must_be_id: bool) -> str | None:
    if value is None or value == "":
        return None
    try:
        return validate_text(_parse_id(value, "conversation"), "conversation")
    except RecgraphError:
        if must_be_id:
            raise
        return None


def _validate_inputs(unchecked: Mapping[str, Any], catalog: Catalog | None) -> dict[str, Any]:
    inputs: Any = validate_request(unchecked)
    if inputs.get("candidates") == []:
        raise RecgraphError("The list of candidates is empty. Leave it out to rank the whole catalogue.")
    if any(not isinstance(item, str) and not item.get("id") for item in inputs.get("candidates", ())):
        raise RecgraphError('A candidate has no id, so it could never be the target. Give each an "id".')
    if catalog is not None:
        for constraint in inputs.get("filters", []):
            validate_constraint(constraint, catalog)
    return inputs


def _parse_targets(value: object) -> list[str]:
    """From one id or several to a list that has each once."""
    values = value if isinstance(value, list | tuple) else [value]
    if not values:
        raise RecgraphError("The list of targets is empty. Give the id of at least one item.")
    return list(dict.fromkeys(_parse_id(target, "target") for target in values))


def _parse_id(value: object, key: str) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        description = "missing" if value is None else json.dumps(value, default=repr)[:60]
        raise RecgraphError(f'The {key} is {description}. Give it as text, like "{key}": "42".')
    return str(value).strip()
