"""Fit and cross-validate the model that says when nothing in a catalogue is relevant to a request.

    python benchmarks/fit_no_match.py DATA

DATA is the folder of the tests' real data. The cases are benchmarks/cases/relevance.jsonl and a sample of the shop's
real requests. It prints the `COEFFICIENTS` of recsys/scoring/no_match.py.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from recgraph.graphs import Context, import_data
from recgraph.graphs.methods.shield.graph import build_evidence_graph
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.grammar.parse import parse_request
from recgraph.recsys.scoring.no_match import COEFFICIENTS, NO_MATCH_PROBABILITY, WEAK_MATCH_PROBABILITY, measure_match
from recgraph.recsys.scoring.relevance import build_text_query, match_text

CASES = Path(__file__).with_name("cases") / "relevance.jsonl"
SHOP_STRIDE = 6
"""Only every sixth shopper's request is used, or they would outweigh all the other catalogues."""
NUM_FOLDS = 5
L2_PENALTY = 0.002

Case = dict[str, Any]


def read_cases(folder: Path) -> list[Case]:
    """Return the cases, each with its `data`, `request`, and the `group` that it is reported under."""
    cases = [json.loads(line) for line in CASES.read_text("utf-8").splitlines()]
    for case in cases:
        case["group"] = "answerable" if case["answerable"] else "unanswerable"
    for line in (folder / "shop" / "requests.jsonl").read_text("utf-8").splitlines()[::SHOP_STRIDE]:
        cases.append({"data": "shop", "request": json.loads(line)["request"], "answerable": True, "group": "shoppers"})
    return sorted(cases, key=lambda case: case["data"])


def measure_case(case: Case, folder: Path, graph: Any) -> list[float] | None:
    """Return the measures of a case, or None if it has more to go by than its free text."""
    data = case["data"] if case["data"] in ("demo", "books") else str(folder / case["data"])
    context = Context(data=data, model="none")
    engine = Resources(context).engine
    parsed = parse_request(case["request"], engine.vocabulary)
    evidence = graph.invoke({"request": case["request"]}, context=context)["evidence"]
    if not parsed["query"] or not evidence:
        return None
    query = build_text_query(engine, parsed)
    if query.is_guided:
        return None
    measures = measure_match(engine, match_text(engine, evidence.rows, query))
    return [measures[name] for name in COEFFICIENTS]


def fit_logistic(measures: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the coefficients of a logistic regression with a slight L2 penalty."""

    def loss(coefficients: np.ndarray) -> float:
        log_odds = measures @ coefficients
        return (np.logaddexp(0, log_odds) - labels * log_odds).sum() + L2_PENALTY * (coefficients[1:] ** 2).sum()

    return minimize(loss, np.zeros(measures.shape[1])).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    import_data("books", args.data / "books" / "books.csv")
    graph = build_evidence_graph()
    measured = [(case, measure_case(case, args.data, graph)) for case in read_cases(args.data)]
    cases = [case for case, row in measured if row]
    measures = np.array([row for _, row in measured if row])
    labels = np.array([not case["answerable"] for case in cases])

    folds = np.random.default_rng(args.seed).permutation(len(cases)) % NUM_FOLDS
    probabilities = np.zeros(len(cases))
    for fold in range(NUM_FOLDS):
        coefficients = fit_logistic(measures[folds != fold], labels[folds != fold])
        probabilities[folds == fold] = expit(measures[folds == fold] @ coefficients)

    print(f"{'data':17}{'requests':14}{'cases':>6}{'no_match':>10}{'either note':>13}")
    keys = [(case["data"], case["group"]) for case in cases]
    for data, group in [*sorted(set(keys)), ("all", "answerable"), ("all", "unanswerable")]:
        selected = probabilities[[key[1] == group and data in (key[0], "all") for key in keys]]
        counts = [(selected >= threshold).sum() for threshold in (NO_MATCH_PROBABILITY, WEAK_MATCH_PROBABILITY)]
        print(f"{data:17}{group:14}{len(selected):6}{counts[0]:10}{counts[1]:13}")
    fitted = fit_logistic(measures, labels).round(1).tolist()
    print(json.dumps(dict(zip(COEFFICIENTS, fitted, strict=True)), indent=4))


if __name__ == "__main__":
    main()
