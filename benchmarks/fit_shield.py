"""Fit shield's shipped weights to three sets of real requests at once, and cross-validate them.

    python benchmarks/fit_shield.py DATA            every weight but the vote, with no model
    python benchmarks/fit_shield.py DATA --vote     the default model's vote, on `recipes`, beside the shipped weights

DATA holds ml-latest-small/, redial/, shop/ and recipes/. It prints the defaults of recsys/scoring/weights.py.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from recgraph.eval.metrics.intervals import bootstrap_interval, paired_difference
from recgraph.eval.metrics.ranking import ranking_metrics
from recgraph.eval.spec.cases import Case, read_cases
from recgraph.eval.train_shield.examples import TrainingExample, build_training_examples
from recgraph.eval.train_shield.likelihood import fit_weights
from recgraph.eval.train_shield.validation import METRIC_CUTOFF, CaseScores, cross_validate, score_example
from recgraph.graphs import Context, method
from recgraph.recsys.scoring.weights import DEFAULT_WEIGHTS, Weights

SETS = {
    "redial": ("ml-latest-small", "hr@10", ("bm25", "dense", "popular", "itemknn", "ease")),
    "shop": ("shop", "hr@1", ("bm25", "dense")),
    "recipes": ("recipes", "hr@1", ("bm25", "dense")),
}
GUESSES = {
    "crowding": -1.0,
    "keywords": 2.0,
    "rare_words": 0.3,
    "phrases": 0.5,
    "kind_words": 1.0,
    "category": 0.2,
    "consistent": 1.0,
    "entailed": 0.5,
    "popularity": 0.15,
}
"""Where the fit starts. These requests say too little about the other weights, which are set by hand."""
SPREAD = 1.0
VOTE = "vote_on_candidates"


def fit_shipped(sets: Sequence[Sequence[TrainingExample]]) -> Weights:
    """Popularity is fitted, so that the small talk in ReDial's requests isn't blamed on the other signals, and then put
    back: the weight that suits those chats would make a list of hits out of any description."""
    fitted = fit_weights(sets, DEFAULT_WEIGHTS.model_copy(update=GUESSES), list(GUESSES), SPREAD)
    return fitted.model_copy(update={"popularity": GUESSES["popularity"]})


def fit_vote(sets: Sequence[Sequence[TrainingExample]]) -> Weights:
    return fit_weights(sets, DEFAULT_WEIGHTS.model_copy(update={VOTE: 0.5}), [VOTE], SPREAD)


def baseline(name: str, cases: Sequence[Case], context: Context) -> CaseScores:
    answers = (method(name).invoke({**case.ask, "k": METRIC_CUTOFF}, context=context) for case in cases)
    shown = ([item["id"] for item in answer["items"]] for answer in answers)
    return [ranking_metrics(ids, case.targets, (1, METRIC_CUTOFF)) for ids, case in zip(shown, cases, strict=True)]


def compare(title: str, metric: str, ours: CaseScores, others: dict[str, CaseScores], seed: int) -> None:
    own = [scores[metric] for scores in ours]
    print(
        f"{title}, {len(own):,} cases: {metric}",
        "{mean:.3f} ({low:.3f} to {high:.3f})".format(**bootstrap_interval(own, seed)),
    )
    for name, other in others.items():
        theirs = [scores[metric] for scores in other]
        lead = "{mean:+.3f} ({low:+.3f} to {high:+.3f})".format(**paired_difference(own, theirs, seed))
        print(f"  {name:9} {sum(theirs) / len(theirs):.3f}   shield's lead {lead}", flush=True)


def without_model(folder: Path, seed: int) -> None:
    cases = {name: list(read_cases(folder / name / "requests.jsonl")) for name in SETS}
    contexts = {name: Context(data=str(folder / data), model="none", seed=seed) for name, (data, _, _) in SETS.items()}
    sets = [build_training_examples(cases[name], contexts[name]) for name in SETS]
    for (name, (_, metric, rivals)), ours in zip(SETS.items(), cross_validate(sets, fit_shipped, seed), strict=True):
        compare(name, metric, ours, {rival: baseline(rival, cases[name], contexts[name]) for rival in rivals}, seed)
    print(fit_shipped(sets).model_dump_json(indent=2, exclude={VOTE}))


def with_model(folder: Path, seed: int) -> None:
    cases = list(read_cases(folder / "recipes" / "requests.jsonl"))
    examples = build_training_examples(cases, Context(data=str(folder / "recipes"), seed=seed))
    silent = [
        score_example(example, DEFAULT_WEIGHTS.model_copy(update={"vote": 0.0, VOTE: 0.0})) for example in examples
    ]
    compare("recipes", "hr@1", cross_validate([examples], fit_vote, seed)[0], {"no model": silent}, seed)
    print(fit_vote([examples]).model_dump_json(indent=2, include={VOTE}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--vote", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    (with_model if options.vote else without_model)(options.data, options.seed)
