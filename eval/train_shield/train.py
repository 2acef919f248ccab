"""Fits shield to a user's own cases, and installs the weights if they are better."""

from collections import Counter
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError
from ...core.hashing import hash_file
from ...core.notes import Note, note
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources
from ...recsys.scoring.weights import DEFAULT_WEIGHTS, Fitted, fitted_weights_path, save_fitted_weights
from ..metrics.intervals import bootstrap_interval, paired_difference
from ..spec.cases import read_cases
from .examples import TrainingExample, build_training_examples
from .likelihood import fit_weights
from .validation import METRIC_CUTOFF, NUM_FOLDS, cross_validate, score_example

MIN_CASES = 20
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


def train_shield_weights(path: Path, context: Context) -> dict[str, Any]:
    """Fit shield's weights to a file of cases.

    The weights are installed only if their cross-validated NDCG@10 beats the shipped weights'.

    Returns:
        What `recgraph train shield --json` prints.

    Raises:
        RecgraphError: If fewer than `MIN_CASES` cases have a target among shield's candidates.
    """
    resources = Resources(context)
    engine = resources.engine
    cases = list(read_cases(path, engine.catalog))
    cases_digest = hash_file(path)
    if len(cases) < MIN_CASES:
        raise RecgraphError(f"{path} has {len(cases)} cases. Give at least {MIN_CASES}; a few hundred are better.")
    examples = build_training_examples(cases, context)
    usable = sum(bool(example.target_mask.any()) for example in examples)
    if usable < MIN_CASES:
        raise RecgraphError(
            f"In only {usable} of the {len(cases):,} cases of {path} is a target among shield's candidates, and "
            f"fitting needs {MIN_CASES}. Check that --data names their catalogue, or give the cases `candidates`."
        )

    metrics = _compare_with_shipped_weights(examples, context.seed)
    weights = fit_weights([examples])
    is_better = metrics[SELECTION_METRIC]["difference"]["mean"] > 0
    if is_better:
        fitted = Fitted(
            weights=weights,
            encoder=engine.encoder.identity,
            model=resources.model_name,
            cases=cases_digest,
            seed=context.seed,
        )
        save_fitted_weights(engine, fitted)
    return {
        "cases": len(cases),
        "folds": NUM_FOLDS,
        "model": resources.model_name,
        "metrics": metrics,
        "weights": weights.model_dump(),
        "shipped_weights": DEFAULT_WEIGHTS.model_dump(),
        "installed": is_better,
        "path": str(fitted_weights_path(engine)),
        "notes": engine.dataset.notes + _summarize_notes(examples),
    }


def _compare_with_shipped_weights(examples: list[TrainingExample], seed: int) -> dict[str, Any]:
    """Return each metric's intervals: for the shipped weights, for cross-validation, and for the gain."""
    shipped_scores = [score_example(example, DEFAULT_WEIGHTS) for example in examples]
    (fitted_scores,) = cross_validate([examples], fit_weights, seed)
    metrics = {}
    for metric in METRICS:
        shipped = [scores[metric] for scores in shipped_scores]
        fitted = [scores[metric] for scores in fitted_scores]
        metrics[metric] = {
            "shipped": bootstrap_interval(shipped, seed),
            "fitted": bootstrap_interval(fitted, seed),
            "difference": paired_difference(fitted, shipped, seed),
        }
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
        note(code, f"In {count:,} of the cases {reason}. They count as misses, and teach nothing.")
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
