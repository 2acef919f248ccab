"""Fits shield to a user's own cases, and installs the weights and the log if they are better."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError
from ...core.hashing import hash_file, hash_json
from ...core.notes import Note, note
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources
from ...recsys.scoring.baselines import keyed_rng
from ...recsys.scoring.request_log.store import LoggedCase, LogSettings, LogStore, LogWeights, list_copies
from ...recsys.scoring.weights import (
    DEFAULT_WEIGHTS,
    Fitted,
    fitted_weights_path,
    remove_fitted_weights,
    save_fitted_weights,
)
from ..spec.cases import Case, read_cases
from .examples import TrainingExample, build_training_examples
from .likelihood import fit_weights, fit_weights_with_log
from .logged_cases import build_fold_log, build_fold_logs, build_logged_cases
from .traffic import hide_targets, read_traffic_cases
from .validation import (
    METRIC_CUTOFF,
    NUM_FOLDS,
    CaseScores,
    assign_folds,
    bootstrap_by_conversation,
    cross_validate,
    score_example,
    score_example_with_log,
)

MIN_CASES = 20
MAX_FITTED_CASES = 3_000
"""shield is run on a sample of at most so many cases, which is plenty for a few dozen weights. The log holds all."""
SELECTION_METRIC = f"ndcg@{METRIC_CUTOFF}"
METRICS = ("hr@1", f"hr@{METRIC_CUTOFF}", SELECTION_METRIC)
_REPORTED_NOTE_CODES = (
    "not_verified",
    "model_ignored",
    "repaired_list",
    "unusable_reply",
    "unknown_item",
    "new_user",
)


def train_shield_weights(path: Path | None, context: Context) -> dict[str, Any]:
    """Fit shield's weights to a file of cases, and learn from the cases as a log of what was chosen.

    With no file, the cases are the data set's logged requests, with the items that events chose after them.

    Three choices are compared by cross-validated NDCG@10: the shipped weights, fitted weights, and fitted weights
    with the log. The best is installed, and a tie goes to the earlier. If that is the first, nothing is changed.

    Returns:
        What `recgraph train shield --json` prints.

    Raises:
        RecgraphError: If fewer than `MIN_CASES` cases have a target among shield's candidates, or there are fewer
            conversations than folds.
    """
    resources = Resources(context)
    engine = resources.engine
    case_notes: list[Note] = []
    if path is None:
        cases, case_notes = read_traffic_cases(resources)
        cases_digest = hash_json([(case.id, case.targets) for case in cases], 64)
        if len(cases) < MIN_CASES:
            raise RecgraphError(
                f"{case_notes[0]['message']} Fitting needs {MIN_CASES}, and a few hundred are better. Check that "
                "clicks and purchases are sent as events, with the `request_id` of their answer."
            )
    else:
        cases = list(read_cases(path, engine.catalog, for_folds=True))
        cases_digest = hash_file(path)
    if len(cases) < MIN_CASES:
        raise RecgraphError(f"{path} has {len(cases)} cases. Give at least {MIN_CASES}; a few hundred are better.")
    folds = assign_folds([case.conversation for case in cases], context.seed)
    if len(set(folds)) < NUM_FOLDS:
        raise RecgraphError(
            f"{path} has too few conversations ({len(set(folds))}) to hold some out. Give at least {NUM_FOLDS}, "
            'or leave "conversation" out if the cases are unrelated.'
        )
    logged = build_logged_cases(cases, engine)
    sample = sorted(keyed_rng(context.seed, "sample").permutation(len(cases))[:MAX_FITTED_CASES])
    if path is None:
        examples = _build_traffic_examples(cases, logged, folds, sample, resources)
    else:
        examples = build_training_examples(
            [cases[position] for position in sample],
            context,
            folds=[folds[position] for position in sample],
            fold_logs=build_fold_logs(logged, folds, engine),
        )
    usable = sum(bool(example.target_mask.any()) for example in examples)
    if usable < MIN_CASES:
        raise RecgraphError(
            f"In only {usable} of the {len(examples):,} cases of {path or 'the log'} that were run is a target among "
            f"shield's candidates, and fitting needs {MIN_CASES}. Check that --data names their catalogue, or give "
            "the cases `candidates`."
        )

    plain_examples = [example.without_log() for example in examples]
    shipped_scores = [score_example(example, DEFAULT_WEIGHTS) for example in plain_examples]
    (plain_scores,) = cross_validate([plain_examples], fit_weights, context.seed)
    (log_scores,) = cross_validate([examples], fit_weights_with_log, context.seed, score_example_with_log)
    uses_log = _average(log_scores) > max(_average(plain_scores), _average(shipped_scores))
    fitted_scores = log_scores if uses_log else plain_scores
    is_better = _average(fitted_scores) > _average(shipped_scores)

    log_report = None
    if uses_log:
        if path is None:  # a user may have been erased meanwhile
            remaining = {case.id for case in read_traffic_cases(Resources(context))[0]}
            logged = [entry for entry, case in zip(logged, cases, strict=True) if case.id in remaining]
        weights, log_weights = fit_weights_with_log([examples])
        log_report = _install_log([case for case in logged if case.chosen], log_weights, resources)
    else:
        weights = fit_weights([plain_examples])
        if is_better:
            _remove_log(resources)
    if is_better:
        fitted = Fitted(
            weights=weights,
            encoder=engine.encoder.identity,
            model=resources.model_name,
            cases=cases_digest,
            seed=context.seed,
        )
        save_fitted_weights(engine, fitted)
    scores = {"shipped": shipped_scores, "weights_alone": plain_scores, "with_log": log_scores, "fitted": fitted_scores}
    return {
        "cases": len(cases),
        "fitted_cases": len(examples),
        "folds": NUM_FOLDS,
        "model": resources.model_name,
        "metrics": _estimate_metrics(scores, [example.conversation for example in examples], context.seed),
        "weights": weights.model_dump(),
        "shipped_weights": DEFAULT_WEIGHTS.model_dump(),
        "installed": is_better,
        "path": str(fitted_weights_path(engine)),
        "log": log_report,
        "notes": engine.dataset.notes + case_notes + _summarize_notes(examples),
    }


def reset_shield(context: Context) -> bool:
    """Remove the data set's fitted weights and its log. Return False if it had neither."""
    resources = Resources(context)
    had_log = _remove_log(resources)
    return remove_fitted_weights(resources.engine) or had_log


def _build_traffic_examples(
    cases: Sequence[Case],
    logged: Sequence[LoggedCase],
    folds: Sequence[int],
    sample: Sequence[int],
    resources: Resources,
) -> list[TrainingExample]:
    """Run the sampled cases fold by fold, each on a copy of the data that lacks that fold's choices."""
    examples = []
    for fold in range(NUM_FOLDS):
        held_out = [case for case, case_fold in zip(cases, folds, strict=True) if case_fold == fold]
        sampled = [cases[position] for position in sample if folds[position] == fold]
        with hide_targets(held_out, resources) as context:
            fold_log = build_fold_log(logged, folds, fold, Resources(context).engine)
            examples += build_training_examples(sampled, context, [fold] * len(sampled), {fold: fold_log})
    # A user who did nothing but choose is new to the copy, which is no fault in the cases.
    return [
        replace(example, notes=[case_note for case_note in example.notes if case_note["code"] != "new_user"])
        for example in examples
    ]


def _install_log(cases: list[LoggedCase], weights: LogWeights, resources: Resources) -> dict[str, Any]:
    """Store the log, and return the report's entry on it."""
    engine = resources.engine
    store = LogStore(engine.models_dir)
    store.save(LogSettings(data=resources.source.name, encoder=engine.encoder.identity, weights=weights), cases)
    _remove_copies(store, resources)
    return {
        "cases": len(cases),
        "cases_without_user": sum(case.user is None for case in cases),
        "weights": weights.model_dump(),
        "path": str(store.path),
    }


def _remove_log(resources: Resources) -> bool:
    store = LogStore(resources.engine.models_dir)
    _remove_copies(store, resources)
    return store.remove()


def _remove_copies(store: LogStore, resources: Resources) -> None:
    for copy in list_copies(resources.settings.home, store, resources.source.name):
        copy.remove()


def _average(scores: CaseScores) -> float:
    # `fsum`, so that the same scores in another order are a tie.
    return math.fsum(case_scores[SELECTION_METRIC] for case_scores in scores) / len(scores)


def _estimate_metrics(scores: dict[str, CaseScores], conversations: list[str | None], seed: int) -> dict[str, Any]:
    """Return each metric's interval for each entry of `scores`, and for the gain of `fitted` over `shipped`."""
    metrics = {}
    for metric in METRICS:
        values = {name: [case_scores[metric] for case_scores in scores[name]] for name in scores}
        gains = [fitted - shipped for fitted, shipped in zip(values["fitted"], values["shipped"], strict=True)]
        metrics[metric] = {name: bootstrap_by_conversation(values[name], conversations, seed) for name in values}
        metrics[metric]["difference"] = bootstrap_by_conversation(gains, conversations, seed, bounds=(-1, 1))
    return metrics


def _summarize_notes(examples: list[TrainingExample]) -> list[Note]:
    """Return one note for each type of problem, with the number of cases that have it."""
    unknown = sum(not example.targets for example in examples)
    not_found = sum(not example.target_mask.any() for example in examples) - unknown
    misses = (
        ("unknown_target", unknown, "the catalogue lacks the target"),
        ("target_not_found", not_found, "the target was ruled out, or is not among shield's candidates"),
    )
    notes = [
        note(
            code,
            f"In {count:,} of the {len(examples):,} cases run, {reason}. They count as misses, and move no weight.",
        )
        for code, count, reason in misses
        if count
    ]

    case_counts = Counter[str]()
    first_messages: dict[str, str] = {}
    for example in examples:
        messages = {case_note["code"]: case_note["message"] for case_note in example.notes}
        for code, message in messages.items():
            if code in _REPORTED_NOTE_CODES:
                case_counts[code] += 1
                first_messages.setdefault(code, message)
    for code, count in case_counts.items():
        notes.append(note(code, f"In {count:,} of the cases, such as this one: {first_messages[code]}"))
    return notes
