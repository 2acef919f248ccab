"""Turns cases into the entries of a request log, and builds the log that each fold may see."""

from collections.abc import Sequence

import numpy as np

from ...core.progress import track_progress
from ...recsys.engine.base import Engine
from ...recsys.grammar.ignore import strip_ignored_text
from ...recsys.grammar.parse import parse_request
from ...recsys.scoring.request_log.features import RequestLog
from ...recsys.scoring.request_log.index import MAX_NAMED_ITEMS, LogIndex
from ...recsys.scoring.request_log.store import LoggedCase, LogWeights
from ...recsys.text.tokens import extract_terms
from ..spec.cases import Case
from .validation import NUM_FOLDS

MAX_EMBEDDED_CASES = 10_000
"""Only so many of the latest requests are embedded and parsed for titles, which takes about 20 ms each.
The others are found by their words and their `liked`."""
_BATCH_SIZE = 256


def build_logged_cases(cases: Sequence[Case], engine: Engine) -> list[LoggedCase]:
    """Return the log's entry for each case. Items that the catalogue lacks are left out of it."""
    requests = [strip_ignored_text(case.ask.get("request", ""), case.ask.get("ignore", [])).strip() for case in cases]
    embedded_positions = [position for position, request in enumerate(requests) if request][-MAX_EMBEDDED_CASES:]
    vectors, titles = _embed_and_parse([requests[position] for position in embedded_positions], engine)
    vector_by_position = {position: vectors[requests[position]] for position in embedded_positions}
    liked_names = {name for case in cases for name in case.ask.get("liked", [])[-MAX_NAMED_ITEMS:]}
    ids_by_name = {name: engine.ids(engine.look_up_item(name)[:1]) for name in liked_names}

    logged = []
    for position, (case, request) in enumerate(zip(cases, requests, strict=True)):
        named = [item for name in case.ask.get("liked", [])[-MAX_NAMED_ITEMS:] for item in ids_by_name[name]]
        logged.append(
            LoggedCase(
                user=case.user or None,
                conversation=case.conversation,
                request=request,
                terms=" ".join(dict.fromkeys(extract_terms(request))),
                named=list(dict.fromkeys(named + titles.get(request, []))),
                chosen=[target for target in case.targets if target in engine.catalog.rows],
                vector=vector_by_position.get(position),
            )
        )
    return logged


def build_fold_logs(logged: Sequence[LoggedCase], folds: Sequence[int], engine: Engine) -> list[RequestLog]:
    """Return, for each fold, the log of all the other folds' cases."""
    return [build_fold_log(logged, folds, held_out, engine) for held_out in range(NUM_FOLDS)]


def build_fold_log(logged: Sequence[LoggedCase], folds: Sequence[int], held_out: int, engine: Engine) -> RequestLog:
    """Return the log of the cases of all folds but one."""
    others = [case for case, fold in zip(logged, folds, strict=True) if fold != held_out and case.chosen]
    return RequestLog(LogIndex(others, engine.catalog), LogWeights(), engine.encoder.identity)


def _embed_and_parse(requests: Sequence[str], engine: Engine) -> tuple[dict[str, bytes], dict[str, list[str]]]:
    """Return by request its embedding, and the ids of the items that it names without dislike."""
    distinct = list(dict.fromkeys(requests))
    vectors = {}
    titles = {}
    engine.encoder.prepare_for(len(distinct))
    for start in track_progress(range(0, len(distinct), _BATCH_SIZE), f"Embedding {len(distinct):,} requests"):
        batch = distinct[start : start + _BATCH_SIZE]
        for request, vector in zip(batch, engine.encoder.encode(batch), strict=True):
            vectors[request] = vector.astype(np.float16).tobytes()
            titles[request] = parse_request(request, engine.vocabulary)["liked"]
    return vectors, titles
