"""Fitting shield to a user's own cases, and installing the weights if they are better."""

from collections import Counter
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources
from ...recsys.scoring.weights import SHIPPED, Fitted, fingerprint, install, path_of
from ..metrics.intervals import interval, paired_difference
from ..spec.cases import read_cases
from .examples import Example, examples_of
from .likelihood import fit
from .validation import FOLDS, K, cross_validated, scored

FEWEST_CASES = 20
DECIDING = f"ndcg@{K}"
METRICS = ("hr@1", f"hr@{K}", DECIDING)
_FAULTS = ("not_verified", "model_ignored", "repaired_list", "unusable_reply", "unknown_item", "new_user")


def train(path: Path, context: Context) -> dict[str, Any]:
    """Returns what `recgraph train shield --json` prints."""
    resources = Resources(context)
    engine, seed = resources.engine, context.seed
    cases, digest = list(read_cases(path, engine.catalog)), fingerprint(path)
    if len(cases) < FEWEST_CASES:
        raise RecgraphError(f"{path} has {len(cases)} cases. Give at least {FEWEST_CASES}; a few hundred are better.")
    examples = examples_of(cases, context)
    if (usable := sum(bool(example.hits.any()) for example in examples)) < FEWEST_CASES:
        raise RecgraphError(
            f"In only {usable} of the {len(cases):,} cases of {path} is a target among shield's candidates, and "
            f"fitting needs {FEWEST_CASES}. Check that --data names their catalogue, or give the cases `candidates`."
        )
    shipped = [scored(example, SHIPPED) for example in examples]
    (fitted,) = cross_validated([examples], fit, seed)
    metrics = {}
    for metric in METRICS:
        before, after = ([own[metric] for own in scores] for scores in (shipped, fitted))
        metrics[metric] = {
            "shipped": interval(before, seed),
            "fitted": interval(after, seed),
            "difference": paired_difference(after, before, seed),
        }
    weights, better = fit([examples]), metrics[DECIDING]["difference"]["mean"] > 0
    if better:
        model = resources.model_name
        install(engine, Fitted(weights=weights, encoder=engine.encoder.identity, model=model, cases=digest, seed=seed))
    return {
        "cases": len(cases),
        "folds": FOLDS,
        "model": resources.model_name,
        "metrics": metrics,
        "weights": weights.model_dump(),
        "shipped_weights": SHIPPED.model_dump(),
        "installed": better,
        "path": str(path_of(engine)),
        "notes": engine.dataset.notes + _notes(examples),
    }


def _notes(examples: list[Example]) -> list[Note]:
    unknown = sum(not example.targets for example in examples)
    unfound = sum(not example.hits.any() for example in examples) - unknown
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
