"""`recommend_many`: from a file of requests to a file of answers."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from ...core.errors import ModelError, RecgraphError
from ...core.files import atomic_write
from ...core.notes import Note, note
from ...graphs.context import Context
from ...graphs.nodes.intake import resolve_request, validate_request
from ...graphs.runtime.resources import Resources
from ...graphs.state import Request
from ..execution.ray import check_ray_compatible, connect_cluster
from ..execution.scheduler import resolve_concurrency as concurrency_for
from ..spec.config import parse_eval_config
from .journal import Journal, hash_json, open_journal
from .output import OutputRecord, select_writer
from .requests import read_requests
from .worker import BulkRunner, BulkWorker

_LISTED = 10
_UNANSWERED = "Not answered yet. Run the same command again to go on."
_NO_ANSWER: Mapping[str, list[Any]] = {"items": [], "constraints": [], "notes": []}


def recommend_many(
    requests: str | Path,
    out: str | Path,
    method: str = "shield",
    context: Context | None = None,
    *,
    defaults: Mapping[str, Any] | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
    overwrite: bool = False,
    ray: str | None = None,
) -> dict[str, Any]:
    """Answer each row of `requests` into `out`, going on from where an earlier call stopped.

    `defaults` holds inputs for the rows that lack them, and `ray` is a cluster's address. Returns `out`, the numbers of
    `requests`, `answered` and `failed`, the `usage` of all the answers, and `notes`.
    """
    source, out, resources = Path(requests).expanduser(), Path(out).expanduser(), Resources(context)
    here, write = BulkWorker(method, resources.context), select_writer(out)
    if ray:
        check_ray_compatible([method], resources.context)
    if out.resolve() == source.resolve():
        raise RecgraphError(f"{out} is the file of requests. Name another --out.")
    plan = parse_eval_config(
        {"benchmark": "requests", "methods": [method], "concurrency": concurrency, "max_cost": max_cost}
    )
    given = validate_request(defaults or {})
    resources.check_model()
    if resources.has_catalog or "candidates" in given:  # or else each row may bring a list with its own columns
        resolve_request(given, resources)
    with open_journal(out) as journal:
        journal.start(read_requests(source), _settings(method, resources, given), overwrite)
        kept = journal.answered_count
        notes = [note("resumed", f"{kept:,} requests were answered already, and are kept.")] if kept else []
        answering, model = BulkRunner(given, journal, max_cost), resources.model_name
        if ray and journal.unanswered_count:
            there = replace(resources.context, model=model)  # the default model depends on the machine
            with connect_cluster(
                ray, partial(BulkWorker, method, there), concurrency, model.startswith("local:")
            ) as cluster:
                stop = answering.run(partial(cluster.call_worker, "answer"), cluster.concurrency)
        else:
            stop = answering.run(here.answer, concurrency_for(plan.concurrency, model))
        answered, total = journal.answered_count, journal.request_count
        failed, bad_rows = _failures(journal, source)
        if answered:
            with atomic_write(out) as draft:
                write(_records(journal, given), draft)
                journal.record_output_hash(draft)
    if stop:
        done = f"{answered:,} of {total:,} requests are answered; run it again to go on."
        message = f"The run has stopped. {stop['reason']} {done}"
        if stop["cause"] != "budget":
            raise (ModelError if stop["cause"] == "model" else RecgraphError)(message)
        notes.append(note("max_cost", message))
    elif not answered:
        raise RecgraphError(f"No request could be answered. {bad_rows[0]['message']}")
    counts = {"requests": total, "answered": answered, "failed": failed}
    return {"out": str(out), **counts, "usage": answering.usage, "notes": bad_rows + notes}


def _settings(method: str, resources: Resources, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """All that shapes an answer, besides its request and its user's memory."""
    dataset, context = resources.engine.dataset, asdict(resources.context)
    del context["cache"]
    data = [
        resources.source.name,
        resources.has_catalog,
        dataset.catalog.fingerprint,
        dataset.interactions.fingerprint,
    ]
    inputs = {name: hash_json(defaults.get(name)) for name in Request.__annotations__}
    models = {"model": resources.model_name, "encoder": resources.settings.encoder}
    return context | models | inputs | {"method": method, "data": data}


def _records(journal: Journal, defaults: Mapping[str, Any]) -> Iterator[OutputRecord]:
    """They hold no usage, which depends on what was in the reply cache, so that a resumed run writes the same."""
    for asked, answer in journal.iter_outcomes():
        shown = {name: asked.ask.get(name, defaults.get(name)) for name in ("user", "request")}
        own = {name: (answer or _NO_ANSWER)[name] for name in _NO_ANSWER}
        yield {
            "id": asked.id,
            "row": asked.row,
            **shown,
            **own,
            "error": None if answer else asked.error or _UNANSWERED,
        }


def _failures(journal: Journal, source: Path) -> tuple[int, list[Note]]:
    failed = (asked for asked, _ in journal.iter_outcomes() if asked.error)
    notes = [note("failed_request", f"{source.name}, row {own.row}: {own.error}") for own in islice(failed, _LISTED)]
    if more := sum(1 for _ in failed):
        return _LISTED + more, [*notes, note("failed_request", f"{more:,} more failed; the output has each error.")]
    return len(notes), notes
