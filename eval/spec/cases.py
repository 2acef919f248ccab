"""A case, and the JSON Lines file in which users write theirs."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError, find_closest_name, format_choices
from ...graphs.nodes.intake import validate_request
from ...graphs.state import Request
from ...recsys.catalog.catalog import Catalog
from ...recsys.catalog.filters import validate_constraint
from ...recsys.data.io.table import read_text
from ...recsys.engine.base import Engine

_INPUTS = [name for name in Request.__annotations__ if name not in ("k", "history")]
"""A file may have a `history` of its own, as a run's cases do."""
_KEYS = {"id": "id", "target": "target", "targets": "target"} | {name: name for name in _INPUTS}


@dataclass
class Case:
    id: str
    ask: dict[str, Any]
    """A method's input, without `k`. It is all that the method is given."""
    targets: list[str]
    history: list[str] = field(default_factory=list)
    """What the data holds of the user, for whoever reads the case."""
    group: str | None = None
    """Results are also given for each group."""
    weight: float | None = None
    """What the popularity-weighted scores multiply by."""
    advert: dict[str, str] | None = None
    """An id, title and description to plant among the candidates, in further requests."""
    changed: dict[str, dict[str, Any]] | None = None
    """For some of `robustness`'s arms, the inputs that take the place of `ask`'s."""
    truth: dict[str, Any] | None = None
    """For `fidelity`, each sampler's negatives, and the `stars` that the user really gave the target."""

    @property
    def user(self) -> str:
        return self.ask.get("user", "").strip()

    def apply_perturbation(self, arm: str | None) -> "Case":
        return replace(self, ask=self.ask | self.changed[arm]) if self.changed and arm in self.changed else self


CaseFactory = Callable[[], Iterable[Case]]


def read_cases(path: Path, catalog: Catalog | None = None) -> Iterator[Case]:
    """With `catalog`, the cases' filters are checked against it."""
    lines: dict[str, int] = {}
    for number, line in enumerate(re.finditer(".*\n?", read_text(path)), 1):
        if not line[0].strip():
            continue
        try:
            case = _case(line[0], str(number), catalog)
            if lines.setdefault(case.id, number) != number:
                raise RecgraphError(f"Line {lines[case.id]} has the id {case.id!r} too. Give each case its own.")
        except RecgraphError as error:
            raise RecgraphError(f"{path}, line {number}: {error}") from None
        yield case
    if not lines:
        raise RecgraphError(f'{path} has no cases. Write one a line, like {{"request": "...", "target": "ID"}}.')


def _case(line: str, number: str, catalog: Catalog | None) -> Case:
    try:
        written = json.loads(line)
    except json.JSONDecodeError as error:
        raise RecgraphError(
            f"It is not JSON ({error.msg.lower()}: column {error.pos + 1}). Write one whole object a line."
        ) from None
    if not isinstance(written, dict):
        raise RecgraphError("It is not a JSON object. Write each case as one object, on a line of its own.")
    given = {_KEYS[key]: value for name, value in written.items() if (key := name.strip().lower()) in _KEYS}
    for name in written:
        # Other keys are the user's own business, unless one is a slip that would change the case without a word.
        if (
            name.strip().lower() not in _KEYS
            and (meant := find_closest_name(name, _KEYS))
            and _KEYS[meant] not in given
        ):
            raise RecgraphError(f"The key {name!r} is unknown. {format_choices(name, _KEYS)}")
    targets = given.pop("target", None)
    targets = [_id(target, "target") for target in (targets if isinstance(targets, list) else [targets])]
    if not targets:
        raise RecgraphError("The list of targets is empty. Give the id of at least one item.")
    own_id = given.pop("id", None)
    ask: Any = validate_request(given)
    if ask.get("candidates") == []:
        raise RecgraphError("The list of candidates is empty. Leave it out to rank the whole catalogue.")
    if any(not isinstance(own, str) and not own.get("id") for own in ask.get("candidates", ())):
        raise RecgraphError('A candidate has no id, so it could never be the target. Give each an "id".')
    if catalog is not None:
        for constraint in ask.get("filters", []):
            validate_constraint(constraint, catalog)
    return Case(number if own_id is None else _id(own_id, "id"), ask, list(dict.fromkeys(targets)))


def _id(value: object, what: str) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        found = "missing" if value is None else json.dumps(value)[:60]
        raise RecgraphError(f'The {what} is {found}. Give it as text, like "{what}": "42".')
    return str(value).strip()


def seen_item_rows(case: Case, engine: Engine) -> list[int]:
    """The rows that no method will recommend for this case."""
    named = [engine.look_up_item(name)[:1] for name in (*case.ask.get("liked", ()), *case.ask.get("exclude", ()))]
    return engine.rows(case.history) + [row for found in named for row in found]
