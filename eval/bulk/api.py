"""`recommend_many`: from a file of requests to a file of answers."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError
from ...core.files import atomic_write
from ...core.hashing import hash_json
from ...core.notes import Note, note
from ...graphs.context import Context
from ...graphs.nodes.intake import resolve_request, validate_request
from ...graphs.runtime.resources import Resources
from ...graphs.state import Request
from ...recsys.catalog.policy import Policy
from ..execution.failures import report_stop
from ..execution.ray import check_ray_compatible, connect_cluster
from ..execution.scheduler import resolve_concurrency
from ..spec.config import EvalConfig, validate_config
from .journal import DIGEST_LENGTH, Journal, open_journal
from .output import OutputRecord, select_writer
from .requests import read_requests
from .worker import ANSWER_FIELDS, BulkRunner, BulkWorker

_MAX_FAILURE_NOTES = 10
_UNANSWERED = "Not answered yet. Run the same command again to go on."
_LATER_INPUTS = ("offset", "sort", "facets", "seen", "request_time")
"""These are settings only where they are given, so that a batch whose settings lack them can be resumed."""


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
    """Answer each row of a file of requests, going on from where an earlier call stopped.

    Args:
        requests: A table or a JSON file, with a method's inputs as its columns.
        out: The file of answers, ending in .jsonl, .csv or .parquet.
        method: A method's name, or module:object.
        context: The data, the model and the rest that the method works with.
        defaults: Inputs for the rows that lack them.
        concurrency: How many requests go at a time. By default, 8 with a hosted model and otherwise 1.
        max_cost: Stop before all the answers together have cost this many US dollars.
        overwrite: Drop earlier answers and replace `out`, instead of resuming.
        ray: The address of a Ray cluster to work on: HOST:PORT, or `auto`.

    Returns:
        `out`; the numbers of `requests`, `answered` and `failed`; the `usage` of all the answers; and `notes`.

    Raises:
        RecgraphError: A file or a setting can't be used, no request could be answered, or the method keeps failing.
        ModelError: The model keeps failing. The answers so far are saved.
    """
    requests = Path(requests).expanduser()
    out = Path(out).expanduser()
    resources = Resources(context)
    worker = BulkWorker(method, resources.context)
    write_output = select_writer(out)
    if ray:
        check_ray_compatible([method], resources.context)
    if out.resolve() == requests.resolve():
        raise RecgraphError(f"{out} is the file of requests. Name another --out.")
    # The limits are an evaluation's, and are checked as those are.
    limits = {"concurrency": concurrency, "max_cost": max_cost}
    config = validate_config(EvalConfig, {"benchmark": "requests", "methods": [method], **limits})
    default_inputs = validate_request(defaults or {})
    resources.check_model()
    if resources.has_catalog or "candidates" in default_inputs:  # or else each row may bring a list of its own
        resolve_request(default_inputs, resources)

    with open_journal(out) as journal:
        journal.start(read_requests(requests), _build_settings(method, resources, default_inputs), overwrite)
        notes = []
        if kept := journal.answered_count:
            notes.append(note("resumed", f"{kept:,} requests were answered already, and are kept."))
        runner = BulkRunner(default_inputs, journal, max_cost)
        model = resources.get_model_name_for(method)
        if ray and journal.unanswered_count:
            # The model is named, since the default one depends on the machine.
            open_worker = partial(BulkWorker, method, replace(resources.context, model=model))
            with connect_cluster(ray, open_worker, concurrency, wants_gpu=model.startswith("local:")) as cluster:
                stop = runner.run(partial(cluster.call_worker, "answer"), cluster.concurrency)
        else:
            stop = runner.run(worker.answer, resolve_concurrency(config.concurrency, model))
        answered = journal.answered_count
        total = journal.request_count
        failed, failure_notes = _summarize_failures(journal, requests)
        if answered:
            with atomic_write(out) as draft:
                write_output(_iter_records(journal, default_inputs), draft)
                journal.record_output_hash(draft)

    if stop:
        notes.append(report_stop(stop, f"{answered:,} of {total:,} requests are answered; run it again to go on."))
    elif not answered:
        raise RecgraphError(f"No request could be answered. {failure_notes[0]['message']}")
    return {
        "out": str(out),
        "requests": total,
        "answered": answered,
        "failed": failed,
        "usage": runner.usage,
        "notes": failure_notes + notes,
    }


def _build_settings(method: str, resources: Resources, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Return all that shapes an answer, besides its request and its user's memory."""
    dataset = resources.engine.dataset
    settings = asdict(resources.context)
    del settings["cache"], settings["fallback"]
    settings["model"] = resources.get_model_name_for(method)
    settings["encoder"] = resources.settings.encoder
    for name in Request.__annotations__:
        if name in defaults or name not in _LATER_INPUTS:
            settings[name] = hash_json(defaults.get(name), DIGEST_LENGTH)
    if dataset.policy != Policy():
        settings["policy"] = hash_json(dataset.policy.model_dump(mode="json"), DIGEST_LENGTH)
    settings["method"] = method
    settings["data"] = [
        resources.source.name,
        resources.has_catalog,
        dataset.catalog.fingerprint,
        dataset.interactions.fingerprint,
    ]
    return settings


def _iter_records(journal: Journal, defaults: Mapping[str, Any]) -> Iterator[OutputRecord]:
    """Yield a record for each row.

    Usage is left out: it depends on what was in the reply cache, and a resumed run must write the same file.
    """
    for request, answer in journal.iter_outcomes():
        record: OutputRecord = {"id": request.id, "row": request.row}
        for name in ("user", "request"):
            record[name] = request.ask.get(name, defaults.get(name))
        if answer:
            record |= {name: answer[name] for name in ANSWER_FIELDS}
            record["error"] = None
        else:
            record |= {name: [] for name in ANSWER_FIELDS}
            record["error"] = request.error or _UNANSWERED
        yield record


def _summarize_failures(journal: Journal, path: Path) -> tuple[int, list[Note]]:
    """Return how many rows failed, and notes on the first few."""
    failed = (request for request, _ in journal.iter_outcomes() if request.error)
    notes = [
        note("failed_request", f"{path.name}, row {request.row}: {request.error}")
        for request in islice(failed, _MAX_FAILURE_NOTES)
    ]
    unlisted = sum(1 for _ in failed)
    total = len(notes) + unlisted
    if unlisted:
        notes.append(note("failed_request", f"{unlisted:,} more failed; the output has each error."))
    return total, notes
