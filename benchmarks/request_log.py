"""Measure what shield gains from a log, on conversations that are held out of it.

    python benchmarks/request_log.py                  ReDial's log, on ml-latest-small, by 5 folds of conversations
    python benchmarks/request_log.py --end-to-end     the same, by really training on four folds and asking shield
    python benchmarks/request_log.py --speed 100000   the CPU time to train on a made-up log of that size, and to answer

Every case of redial/requests.jsonl is in the log, so it is scored in its conversation's fold too. By default shield
runs once for each case, with the log of the other folds, as it does in `recgraph train shield`. So a fold's weights
are fitted on features that counted that fold's choices. `--end-to-end` has no such path, and takes four times as long.
"""

import argparse
import json
import os
import random
import resource
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from real_data import DATA_FOLDER

from recgraph.core.settings import read_settings
from recgraph.eval.metrics.ranking import ranking_metrics
from recgraph.eval.spec.cases import Case, read_cases
from recgraph.eval.train_shield.examples import build_training_examples
from recgraph.eval.train_shield.likelihood import fit_weights, fit_weights_with_log
from recgraph.eval.train_shield.logged_cases import build_fold_logs, build_logged_cases
from recgraph.eval.train_shield.train import reset_shield, train_shield_weights
from recgraph.eval.train_shield.validation import (
    METRIC_CUTOFF,
    NUM_FOLDS,
    CaseScores,
    assign_folds,
    bootstrap_by_conversation,
    score_example,
    score_example_with_log,
)
from recgraph.graphs import Context, shield
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.scoring.weights import DEFAULT_WEIGHTS

METRIC = f"hr@{METRIC_CUTOFF}"
TIMED_REQUESTS = 100
Scores = dict[str, CaseScores]
"""Each case's metrics, under the name of what was scored. The shipped weights come first."""


@contextmanager
def scratch_home() -> Iterator[Path]:
    """Use a temporary home with the real one's indexes, so that what the user has trained is left alone."""
    indexes = read_settings().home / "indexes"
    indexes.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        Path(folder, "indexes").symlink_to(indexes.absolute())
        os.environ["RECGRAPH_HOME"] = folder
        yield Path(folder)


def write_cases(path: Path, cases: Sequence[Case]) -> Path:
    records = ({**case.ask, "target": case.targets, "conversation": case.conversation} for case in cases)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def score_by_features(cases: Sequence[Case], folds: Sequence[int], log_size: int, context: Context) -> Scores:
    """Run shield once for each case. The first `log_size` cases are the log, and only they are learned from."""
    engine = Resources(context).engine
    fold_logs = build_fold_logs(build_logged_cases(cases[:log_size], engine), folds[:log_size], engine)
    examples = build_training_examples(cases, context, folds, fold_logs)
    plain_fits = []
    log_fits = []
    for held_out in range(NUM_FOLDS):
        training = [example for example in examples[:log_size] if example.fold != held_out]
        plain_fits.append(fit_weights([[example.without_log() for example in training]]))
        log_fits.append(fit_weights_with_log([training]))
    pairs = list(zip(examples, folds, strict=True))
    return {
        "shipped weights": [score_example(example.without_log(), DEFAULT_WEIGHTS) for example in examples],
        "fitted weights": [score_example(example.without_log(), plain_fits[fold]) for example, fold in pairs],
        "with the log": [score_example_with_log(example, log_fits[fold]) for example, fold in pairs],
    }


def score_end_to_end(
    cases: Sequence[Case], folds: Sequence[int], log_size: int, context: Context, home: Path
) -> Scores:
    """Train on all folds but one, ask shield the cases of that one, and so on."""
    shipped = [ask_shield(case, context) for case in cases]
    trained = {}
    for held_out in range(NUM_FOLDS):
        training = [case for case, fold in zip(cases[:log_size], folds, strict=False) if fold != held_out]
        train_shield_weights(write_cases(home / "log.jsonl", training), context)
        for position, fold in enumerate(folds):
            if fold == held_out:
                trained[position] = ask_shield(cases[position], context)
        reset_shield(context)
    return {"shipped weights": shipped, "with the log": [trained[position] for position in range(len(cases))]}


def ask_shield(case: Case, context: Context) -> dict[str, float]:
    answer = shield.invoke({**case.ask, "k": METRIC_CUTOFF}, context=context)
    return ranking_metrics([item["id"] for item in answer["items"]], case.targets, (1, METRIC_CUTOFF))


def print_scores(title: str, cases: Sequence[Case], scores: Scores, part: slice, seed: int) -> None:
    """Print the hit rates of a part of the cases, and their gains over the shipped weights."""
    conversations = [case.conversation for case in cases[part]]
    print(f"{title}: {len(conversations):,} cases of {len(set(conversations)):,} conversations, {METRIC}")
    shipped = [case_scores[METRIC] for case_scores in scores["shipped weights"][part]]
    for name in scores:
        hits = [case_scores[METRIC] for case_scores in scores[name][part]]
        gains = [hit - shipped_hit for hit, shipped_hit in zip(hits, shipped, strict=True)]
        line = "{mean:.3f} ({low:.3f} to {high:.3f})".format(**bootstrap_by_conversation(hits, conversations, seed))
        if name != "shipped weights":
            gain = bootstrap_by_conversation(gains, conversations, seed, bounds=(-1, 1))
            line += "   gain {mean:+.3f} ({low:+.3f} to {high:+.3f})".format(**gain)
        print(f"  {name:16} {line}")


def report_speed(log: Sequence[Case], size: int, context: Context, home: Path) -> None:
    """Train on copies of the log's cases, each with some words of another added so that few requests repeat."""
    rng = random.Random(context.seed)
    cases = []
    for number in range(size):
        case = log[number % len(log)]
        words = rng.choice(log).ask["request"].split()
        request = " ".join([case.ask["request"], *rng.choices(words or [""], k=3)])[-2000:]
        conversation = f"{case.conversation}-{number // len(log)}"
        cases.append(replace(case, ask=case.ask | {"request": request}, conversation=conversation))
    path = write_cases(home / "log.jsonl", cases)

    print(f"No log: {time_requests(log[:TIMED_REQUESTS], context)}")
    start = time.process_time()
    report = train_shield_weights(path, context)
    seconds = time.process_time() - start
    peak_memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    file_size = Path(report["log"]["path"]).stat().st_size / 2**20
    print(f"Training on {size:,} cases: {seconds:.0f} s, at most {peak_memory:.1f} GiB, a file of {file_size:.0f} MiB")
    print(f"With the log: {time_requests(log[:TIMED_REQUESTS], context)}")


def time_requests(cases: Sequence[Case], context: Context) -> str:
    """Return the CPU time of the first request, which loads what is not loaded yet, and the median of all."""
    Resources(context).engine.encoder.encode_one.cache_clear()
    seconds = []
    for case in cases:
        start = time.process_time()
        shield.invoke(case.ask, context=context)
        seconds.append(time.process_time() - start)
    return f"the first request {seconds[0]:.1f} s, the median {1000 * statistics.median(seconds):.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?", default=DATA_FOLDER, help="holds ml-latest-small/ and redial/")
    parser.add_argument("--end-to-end", action="store_true")
    parser.add_argument("--speed", type=int, metavar="CASES")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    context = Context(data=str(args.data / "ml-latest-small"), model="none", seed=args.seed)
    log = list(read_cases(args.data / "redial" / "log.jsonl", for_folds=True))
    # A request's id is its conversation's.
    requests = [replace(case, conversation=case.id) for case in read_cases(args.data / "redial" / "requests.jsonl")]
    cases = log + requests
    folds = assign_folds([case.conversation for case in cases], args.seed)

    with scratch_home() as home:
        if args.speed:
            report_speed(log, args.speed, context, home)
            return
        if args.end_to_end:
            scores = score_end_to_end(cases, folds, len(log), context, home)
        else:
            scores = score_by_features(cases, folds, len(log), context)
    print_scores("log.jsonl", cases, scores, slice(len(log)), args.seed)
    print_scores("requests.jsonl", cases, scores, slice(len(log), None), args.seed)


if __name__ == "__main__":
    main()
