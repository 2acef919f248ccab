"""Turns a shop's own traffic into cases: the logged requests, joined by `request_id` to what was then chosen."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from uuid import uuid4

import polars as pl

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ...core.sql import open_live_database
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources
from ...graphs.state import MAX_REQUEST_LENGTH
from ...recsys.catalog.catalog import Catalog
from ...recsys.catalog.interactions import Interactions
from ...recsys.data.dataset import Dataset
from ...recsys.data.served_requests import ServedRequest, ServedRequests
from ...recsys.data.storage import save_dataset
from ..spec.cases import Case, validate_cases
from .validation import NUM_FOLDS

_CASE_INPUTS = ("request", "liked", "disliked", "candidates", "filters", "exclude", "ignore", "seen")
_SKIP_REASONS = {
    "sorted": "gave `sort`, so that their order was not shield's",
    "invalid": "have inputs that no longer fit the catalogue",
}


class _Choice(NamedTuple):
    user: str
    item: str


def read_traffic_cases(resources: Resources) -> tuple[list[Case], list[Note]]:
    """Return a case for each logged request after which an item was chosen, oldest first, and notes on the rest.

    An item is chosen by an event that carries the request's id and weighs more than nothing, as a click does and an
    impression doesn't. It is not if that user also returned or disliked it, or if the request was another user's.

    Raises:
        RecgraphError: No request is logged for the data set.
    """
    log = ServedRequests(open_live_database(resources.settings))
    requests = sorted(log.read(resources.source.name), key=lambda request: request["time"])
    if not requests:
        raise RecgraphError(
            f"No request is logged for {resources.source.name}. Give --cases FILE; or run `recgraph serve "
            "--log-requests`, and send events with the `request_id` of each answer."
        )
    dataset = resources.engine.dataset
    choices_by_request = _group_choices(dataset)
    cases = []
    skipped = Counter[str]()
    for request in _join_chat_turns(requests):
        asker = request["input"].get("user", "").strip()
        choices = [choice for choice in choices_by_request[request["request_id"]] if asker in ("", choice.user)]
        if not choices:
            continue
        if request["input"].get("sort"):
            skipped["sorted"] += 1
            continue
        try:
            cases.append(_build_case(request, choices, dataset.catalog))
        except RecgraphError:
            skipped["invalid"] += 1

    notes = [note("traffic", f"{len(cases):,} of the {len(requests):,} logged requests are cases: an item was chosen.")]
    for reason, count in skipped.items():
        notes.append(note("left_out", f"{count:,} more are left out. They {_SKIP_REASONS[reason]}."))
    if 0 < len({case.user for case in cases}) < NUM_FOLDS:
        cases = [replace(case, conversation=None) for case in cases]
        message = (
            f"Fewer than {NUM_FOLDS} users chose items, so no user is held out whole. The figures may be too good."
        )
        notes.append(note("few_users", message))
    return cases, notes


@contextmanager
def hide_targets(cases: Sequence[Case], resources: Resources) -> Iterator[Context]:
    """Yield a context whose data lacks the events of these cases' users with their targets, and whose memory is empty.

    Those events came after the requests. With them a target would count as seen, and as popular.
    """
    dataset = resources.engine.dataset
    rows = dataset.catalog.rows
    pairs = [(case.user, rows[target]) for case in cases for target in case.targets]
    chosen = pl.DataFrame(pairs, {"user": pl.String, "row": pl.UInt32}, orient="row")
    frame = dataset.interactions.source_frame.join(chosen, on=["user", "row"], how="anti", maintain_order="left")
    with TemporaryDirectory(prefix="recgraph-") as folder:
        interactions = Interactions(frame, len(dataset.catalog))
        save_dataset(Dataset(dataset.catalog, interactions), Path(folder))
        # Nothing is cached, since an erasure would not find the replies of this memory space.
        yield replace(resources.context, data=folder, memory=uuid4().hex, cache=False)


def _group_choices(dataset: Dataset) -> Mapping[str, list[_Choice]]:
    """Return by request id the choices that carry it."""
    choices: dict[str, list[_Choice]] = defaultdict(list)
    frame = dataset.interactions.source_frame
    if "request_id" not in frame.columns:
        return choices
    weight = pl.col("weight").fill_null(1) if "weight" in frame.columns else pl.lit(1)
    is_regretted = (weight < 0).any().over("user", "row") if "weight" in frame.columns else pl.lit(False)
    chosen = frame.filter(pl.col("request_id").is_not_null() & (weight > 0) & ~is_regretted)
    catalog = dataset.catalog
    for request_id, user, row in chosen.select("request_id", "user", "row").iter_rows():
        item = catalog.ids[row]
        if catalog.rows.get(item) == row:
            choices[request_id].append(_Choice(user, item))
    return choices


def _join_chat_turns(requests: Iterable[ServedRequest]) -> Iterator[ServedRequest]:
    """Give each chat turn its thread's messages so far as its request, since "cheaper" alone asks for nothing."""
    texts: dict[tuple[str, str], str] = {}
    for request in requests:
        if "thread" in request:
            inputs = request["input"]
            key = (inputs.get("user", ""), request["thread"])
            texts[key] = f"{texts.get(key, '')}\n{inputs['request']}".strip()[-MAX_REQUEST_LENGTH:]
            request = {**request, "input": {**inputs, "request": texts[key]}}
        yield request


def _build_case(request: ServedRequest, choices: Sequence[_Choice], catalog: Catalog) -> Case:
    """Return a request's case. An anonymous request becomes that of who chose, so that their erasure reaches it."""
    user = choices[0].user
    inputs: dict[str, Any] = {name: value for name, value in request["input"].items() if name in _CASE_INPUTS}
    targets = [choice.item for choice in choices if choice.user == user]
    case = Case(request["request_id"], {**inputs, "user": user}, targets, conversation=f"user {user}")
    return validate_cases([case], catalog)[0]
