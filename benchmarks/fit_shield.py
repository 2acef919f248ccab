"""Fit shield's shipped weights to three sets of real requests at once, and cross-validate them.

    python benchmarks/fit_shield.py DATA            every weight but the vote, with no model
    python benchmarks/fit_shield.py DATA --vote     the default model's vote, on `recipes`, beside the shipped weights

DATA holds ml-latest-small/, redial/, shop/ and recipes/. It prints the defaults of recsys/scoring/weights.py.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from recgraph.eval.metrics.intervals import bootstrap_interval, paired_difference
from recgraph.eval.metrics.ranking import ranking_metrics
from recgraph.eval.spec.cases import Case, read_cases
from recgraph.eval.train_shield.examples import TrainingExample, build_training_examples
from recgraph.eval.train_shield.likelihood import fit_weights
from recgraph.eval.train_shield.validation import METRIC_CUTOFF, CaseScores, cross_validate, score_example
from recgraph.graphs import Context, method
from recgraph.llm.registry import default_model
from recgraph.recsys.scoring.weights import DEFAULT_WEIGHTS, Weights


class RequestSet(NamedTuple):
    """The folder of a set's catalogue, the metric to report, and the methods to compare with."""

    data: str
    metric: str
    baselines: tuple[str, ...]


REQUEST_SETS = {
    "redial": RequestSet("ml-latest-small", "hr@10", ("bm25", "dense", "popular", "itemknn", "ease")),
    "shop": RequestSet("shop", "hr@1", ("bm25", "dense")),
    "recipes": RequestSet("recipes", "hr@1", ("bm25", "dense")),
}
INITIAL_WEIGHTS = {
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
PRIOR_STD = 1.0
VOTE = "vote_on_candidates"


def fit_shipped_weights(example_sets: Sequence[Sequence[TrainingExample]]) -> Weights:
    """Fit the weights of `INITIAL_WEIGHTS`, and then put popularity back to its initial value.

    Popularity is fitted so that the small talk in ReDial's requests isn't blamed on the other signals.
    But the weight that suits those chats would make a list of hits out of any description.
    """
    initial = DEFAULT_WEIGHTS.model_copy(update=INITIAL_WEIGHTS)
    fitted = fit_weights(example_sets, initial, list(INITIAL_WEIGHTS), PRIOR_STD)
    return fitted.model_copy(update={"popularity": INITIAL_WEIGHTS["popularity"]})


def fit_vote(example_sets: Sequence[Sequence[TrainingExample]]) -> Weights:
    """Fit only the weight of the model's vote on given candidates."""
    initial = DEFAULT_WEIGHTS.model_copy(update={VOTE: 0.5})
    return fit_weights(example_sets, initial, [VOTE], PRIOR_STD)


def score_baseline(name: str, cases: Sequence[Case], context: Context) -> CaseScores:
    """Return each case's ranking metrics under the method of this name."""
    scores = []
    for case in cases:
        answer = method(name).invoke({**case.ask, "k": METRIC_CUTOFF}, context=context)
        ids = [item["id"] for item in answer["items"]]
        scores.append(ranking_metrics(ids, case.targets, (1, METRIC_CUTOFF)))
    return scores


def print_comparison(
    title: str, metric: str, shield_scores: CaseScores, baselines: dict[str, CaseScores], seed: int
) -> None:
    """Print shield's mean and its lead over each baseline, with bootstrap intervals."""
    values = [scores[metric] for scores in shield_scores]
    interval = "{mean:.3f} ({low:.3f} to {high:.3f})".format(**bootstrap_interval(values, seed))
    print(f"{title}, {len(values):,} cases: {metric} {interval}")
    for name, baseline_scores in baselines.items():
        baseline_values = [scores[metric] for scores in baseline_scores]
        mean = sum(baseline_values) / len(baseline_values)
        difference = paired_difference(values, baseline_values, seed)
        lead = "{mean:+.3f} ({low:+.3f} to {high:+.3f})".format(**difference)
        print(f"  {name:9} {mean:.3f}   shield's lead {lead}", flush=True)


def report_weights(folder: Path, seed: int) -> None:
    """Cross-validate and print every weight but the vote, with no model."""
    cases = {}
    contexts = {}
    for name, request_set in REQUEST_SETS.items():
        cases[name] = list(read_cases(folder / name / "requests.jsonl"))
        contexts[name] = Context(data=str(folder / request_set.data), model="none", seed=seed)
    example_sets = [build_training_examples(cases[name], contexts[name]) for name in REQUEST_SETS]
    held_out_scores = cross_validate(example_sets, fit_shipped_weights, seed)
    for name, shield_scores in zip(REQUEST_SETS, held_out_scores, strict=True):
        request_set = REQUEST_SETS[name]
        baselines = {}
        for baseline in request_set.baselines:
            baselines[baseline] = score_baseline(baseline, cases[name], contexts[name])
        print_comparison(name, request_set.metric, shield_scores, baselines, seed)
    print(fit_shipped_weights(example_sets).model_dump_json(indent=2, exclude={VOTE}))


def report_vote(folder: Path, seed: int) -> None:
    """Cross-validate and print the weight of the default model's vote, on the recipes."""
    cases = list(read_cases(folder / "recipes" / "requests.jsonl"))
    examples = build_training_examples(cases, Context(data=str(folder / "recipes"), model=default_model(), seed=seed))
    no_vote = DEFAULT_WEIGHTS.model_copy(update={"vote": 0.0, VOTE: 0.0})
    no_vote_scores = [score_example(example, no_vote) for example in examples]
    (shield_scores,) = cross_validate([examples], fit_vote, seed)
    print_comparison("recipes", "hr@1", shield_scores, {"no model": no_vote_scores}, seed)
    print(fit_vote([examples]).model_dump_json(indent=2, include={VOTE}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--vote", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.vote:
        report_vote(args.data, args.seed)
    else:
        report_weights(args.data, args.seed)


if __name__ == "__main__":
    main()
