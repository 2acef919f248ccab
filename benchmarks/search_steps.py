"""What `search` finds, and how many of its model's claims hold, on a data set's requests.

python benchmarks/search_steps.py DATA MODEL LIMIT [STEP_TO_SWITCH_OFF ...]
"""

import json
import sys
from collections import Counter
from pathlib import Path

from recgraph.graphs import Context, search

data, model, limit, *off = sys.argv[1:]
context = Context(data=data, model=model, options={f"search.{step}": False for step in off})
cases = [json.loads(line) for line in Path(data, "requests.jsonl").read_text().splitlines()[: int(limit)]]
totals: Counter[str] = Counter()
for case in cases:
    result = search.invoke({"request": case["request"]}, context=context)
    ids, comparison = [item["id"] for item in result["items"]], result["answer"]
    totals.update({"hits@1": case["target"] in ids[:1], "hits@10": case["target"] in ids, **result["usage"]})
    totals.update(parts=len(result["parts"]), parts_answered=sum(bool(part["items"]) for part in result["parts"]))
    totals.update(f"note {note['code']}" for note in result["notes"])
    if comparison:
        totals.update({f"written by {comparison['writer']}": 1, "claims shown": len(comparison["claims"])})
        totals.update({"model's claims": comparison["proposed"], "dropped": comparison["dropped"]})
print(json.dumps({"cases": len(cases), **dict(sorted(totals.items()))}, indent=2))
