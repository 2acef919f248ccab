"""What each step of `search` adds and costs, on a data set's requests.jsonl: all off, each alone, and all on."""

import argparse
import json
from collections import Counter
from math import log2
from pathlib import Path
from typing import Any

from recgraph.graphs import Context, search
from recgraph.graphs.methods.search import Options
from recgraph.graphs.runtime.resources import Resources
from recgraph.llm.registry import default_model

STEPS = list(Options.model_fields)
VARIANTS = {"off": [], **{step: [step] for step in STEPS}, "all": STEPS}
"""The steps that each variant turns on."""


def measure(cases: list[dict[str, Any]], context: Context) -> dict[str, object]:
    """Run `search` on the cases, and return its quality and cost as a row of the results' table."""
    engine = Resources(context).engine
    totals = Counter[str]()
    gain = 0.0
    for case in cases:
        result = search.invoke({"request": case["request"]}, context=context)
        totals.update(result["usage"])
        comparison = result["answer"] or {}
        totals["proposed"] += comparison.get("proposed", 0)
        totals["dropped"] += comparison.get("dropped", 0)
        ids = [item["id"] for item in result["items"]]
        if case["target"] in ids:
            totals["hits"] += 1
            gain += 1 / log2(2 + ids.index(case["target"]))
        for part in result["parts"]:
            totals["parts"] += 1
            if part["items"]:
                totals["answered"] += 1
            allowed = engine.allowed_mask(result["constraints"] + part["constraints"])
            totals["violations"] += int((~allowed[engine.rows(part["items"])]).sum())
    count = len(cases)
    return {
        "NDCG@10": f"{gain / count:.3f}",
        "Recall@10": f"{totals['hits'] / count:.3f}",
        "Parts answered": f"{totals['answered']} of {totals['parts']}",
        "Violations": totals["violations"],
        "Model's claims that hold": f"{totals['proposed'] - totals['dropped']} of {totals['proposed']}",
        "Calls": f"{totals['calls'] / count:.1f}",
        "Tokens in, out": f"{totals['input_tokens'] / count:.0f}, {totals['output_tokens'] / count:.0f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with items.csv and requests.jsonl")
    parser.add_argument("--model", help="the default local one unless given")
    parser.add_argument("--limit", type=int, default=20, help="how many requests, spread evenly over the file")
    parser.add_argument("--arms", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    args = parser.parse_args()
    lines = (args.data / "requests.jsonl").read_text(encoding="utf-8").splitlines()
    stride = max(len(lines) // args.limit, 1)
    cases = [json.loads(line) for line in lines[::stride][: args.limit]]
    for variant in args.arms:
        options = {f"search.{step}": step in VARIANTS[variant] for step in STEPS}
        context = Context(data=str(args.data), model=args.model or default_model(), options=options, cache=False)
        row = {"Steps": variant, "Cases": len(cases), **measure(cases, context)}
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
