"""What each step of `search` adds and costs, on a data set's requests.jsonl: all off, each alone, and all on."""

import argparse
import json
from collections import Counter
from math import log2
from pathlib import Path

from recgraph.graphs import Context, search
from recgraph.graphs.methods.search import Options
from recgraph.graphs.runtime.resources import Resources

STEPS = list(Options.model_fields)
ARMS = {"off": [], **{step: [step] for step in STEPS}, "all": STEPS}


def measure(cases: list[dict], context: Context) -> dict[str, object]:
    engine, totals = Resources(context).engine, Counter[str]()
    for case in cases:
        result = search.invoke({"request": case["request"]}, context=context)
        ids, comparison = [item["id"] for item in result["items"]], result["answer"] or {}
        totals.update(result["usage"], **{name: comparison.get(name, 0) for name in ("proposed", "dropped")})
        if case["target"] in ids:
            totals.update(hits=1, gain=1 / log2(2 + ids.index(case["target"])))
        for part in result["parts"]:
            fits = engine.allowed_mask(result["constraints"] + part["constraints"])[engine.rows(part["items"])]
            totals.update(parts=1, answered=bool(part["items"]), violations=int((~fits).sum()))
    return {
        "NDCG@10": f"{totals['gain'] / len(cases):.3f}",
        "Recall@10": f"{totals['hits'] / len(cases):.3f}",
        "Parts answered": f"{totals['answered']} of {totals['parts']}",
        "Violations": totals["violations"],
        "Model's claims that hold": f"{totals['proposed'] - totals['dropped']} of {totals['proposed']}",
        "Calls": f"{totals['calls'] / len(cases):.1f}",
        "Tokens in, out": f"{totals['input_tokens'] / len(cases):.0f}, {totals['output_tokens'] / len(cases):.0f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with items.csv and requests.jsonl")
    parser.add_argument("--model", help="the default local one unless given")
    parser.add_argument("--limit", type=int, default=20, help="how many requests, spread evenly over the file")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    given = parser.parse_args()
    lines = (given.data / "requests.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines[:: max(len(lines) // given.limit, 1)][: given.limit]]
    for arm in given.arms:
        options = {f"search.{step}": step in ARMS[arm] for step in STEPS}
        context = Context(data=str(given.data), model=given.model, options=options, cache=False)
        print(json.dumps({"Steps": arm, "Cases": len(cases), **measure(cases, context)}), flush=True)


if __name__ == "__main__":
    main()
