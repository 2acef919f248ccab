"""Fitting shield to a user's own cases, and installing the weights if they are better."""

from collections import Counter
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources
from ...recsys.scoring.weights import DEFAULT_WEIGHTS, Fitted, fitted_weights_path, hash_cases_file, save_fitted_weights
from ..metrics.intervals import bootstrap_interval, paired_difference
from ..spec.cases import read_cases
from .examples import TrainingExample, build_training_examples
from .likelihood import fit_weights
from .validation import METRIC_CUTOFF, NUM_FOLDS, cross_validate, score_example

MIN_CASES = 20
SELECTION_METRIC = f"ndcg@{METRIC_CUTOFF}"
METRICS = ("hr@1", f"hr@{METRIC_CUTOFF}", SELECTION_METRIC)
_FAULTS = ("not_verified", "model_ignored", "repaired_list", "unusable_reply", "unknown_item", "new_user")


def train_shield_weights(path: Path, context: Context) -> dict[str, Any]:
    """Returns what `recgraph train shield --json` prints."""
    resources = Resources(context)
    engine, seed = resources.engine, context.seed
    cases, digest = list(read_cases(path, engine.catalog)), hash_cases_file(path)
    if len(cases) < MIN_CASES:
        raise RecgraphError(f"{path} has {len(cases)} cases. Give at least {MIN_CASES}; a few hundred are better.")
    examples = build_training_examples(cases, context)
    if (usable := sum(bool(example.target_mask.any()) for example in examples)) < MIN_CASES:
        raise RecgraphError(
            f"In only {usable} of the {len(cases):,} cases of {path} is a target among shield's candidates, and "
            f"fitting needs {MIN_CASES}. Check that --data names their catalogue, or give the cases `candidates`."
        )
    shipped = [score_example(example, DEFAULT_WEIGHTS) for example in examples]
    (fitted,) = cross_validate([examples], fit_weights, seed)
    metrics = {}
    for metric in METRICS:
        before, after = ([own[metric] for own in scores] for scores in (shipped, fitted))
        metrics[metric] = {
            "shipped": bootstrap_interval(before, seed),
            "fitted": bootstrap_interval(after, seed),
            "difference": paired_difference(after, before, seed),
        }
    weights, better = fit_weights([examples]), metrics[SELECTION_METRIC]["difference"]["mean"] > 0
    if better:
        model = resources.model_name
        save_fitted_weights(
            engine, Fitted(weights=weights, encoder=engine.encoder.identity, model=model, cases=digest, seed=seed)
        )
    return {
        "cases": len(cases),
        "folds": NUM_FOLDS,
        "model": resources.model_name,
        "metrics": metrics,
        "weights": weights.model_dump(),
        "shipped_weights": DEFAULT_WEIGHTS.model_dump(),
        "installed": better,
        "path": str(fitted_weights_path(engine)),
        "notes": engine.dataset.notes + _notes(examples),
    }


def _notes(examples: list[TrainingExample]) -> list[Note]:
    unknown = sum(not example.targets for example in examples)
    unfound = sum(not example.target_mask.any() for example in examples) - unknown
    missed = {
        "unknown_target": (unknown, "the catalogue lacks the target"),
        "target_not_found": (unfound, "the target was ruled out, or is not among shield's candidates"),
    }
    notes = [
        note(code, f"In {count:,} of the cases {why}. They count as misses, and teach nothing.")
        for code, (count, why) in missed.items()
        if count
    ]
    faults = [{own["code"]: own["message"] for own in each.notes if own["code"] in _FAULTS} for each in examples]
    for code, count in Counter(code for own in faults for code in own).items():
        first = next(own[code] for own in faults if code in own)
        notes.append(note(code, f"In {count:,} of the cases, such as this one: {first}"))
    return notes
