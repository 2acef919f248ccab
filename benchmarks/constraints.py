"""How many requests' requirements hold in shield's answers.

    python benchmarks/constraints.py --model none FOLDER=CASES.jsonl [FOLDER=CASES.jsonl ...]

Answers are judged on the items' attributes alone, not on what shield says it understood.
"""

import argparse
import json
import operator
import statistics
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from recgraph.graphs import Context, shield
from recgraph.recsys.catalog.filters import parse_filter

K = 5
WHOLE = 200
"""For cases labelled with `where`. It is more than a sheet holds, so that a requirement too many shows as well."""
_BOUNDS = {"min": operator.ge, "max": operator.le, "above": operator.gt, "below": operator.lt}


def breaches(case: Mapping[str, Any], answer: Mapping[str, Any]) -> Iterator[str]:
    """The keys of a case that the answer breaks."""
    items, ids = answer["items"], {item["id"] for item in answer["items"]}
    says_so = any(note["code"] == "too_few" for note in answer["notes"])
    if case.get("empty"):
        yield from [] if says_so and not items else ["empty"]
        return
    genres = [set(item["attributes"].get("genres", [])) for item in items]
    people = [
        {name for role in ("director", "cast") for name in _names(item["attributes"].get(role))} for item in items
    ]
    years = [item["attributes"].get("year", -1) for item in items]
    holds = {
        "all": lambda wanted: all(set(wanted) <= own for own in genres),
        "any": lambda wanted: all(set(wanted) & own for own in genres),
        "none": lambda unwanted: not any(set(unwanted) & own for own in genres),
        "some": lambda wanted: set(wanted) <= set().union(*genres),
        "years": lambda span: all(span[0] <= year <= span[1] for year in years),
        "people": lambda wanted: all(set(wanted) <= own for own in people),
        "not_people": lambda unwanted: not any(set(unwanted) & own for own in people),
        "has_ids": lambda wanted: set(wanted) <= ids,
        "not_ids": lambda unwanted: not set(unwanted) & ids,
        "where": lambda filters: all(_meets(item["attributes"], text) for item in items for text in filters),
        "note": lambda code: any(note["code"] == code for note in answer["notes"]),
        "lowest": lambda field: _leads(items, field, -1, strictly=True),
        "highest": lambda field: _leads(items, field, 1, strictly=True),
        "lower": lambda field: _leads(items, field, -1, strictly=False),
        "higher": lambda field: _leads(items, field, 1, strictly=False),
    }
    yield from (key for key, check in holds.items() if key in case and not check(case[key]))


def _meets(attributes: Mapping[str, Any], expression: str) -> bool:
    wanted = parse_filter(expression)
    cell, op, values = attributes.get(wanted["field"]), wanted["op"], wanted["value"]
    if op in _BOUNDS:
        return cell is not None and _BOUNDS[op](cell, float(values[0]))
    own = [f"{cell:g}"] if isinstance(cell, int | float) else _names(cell)
    return bool(set(own) & set(values)) == (op == "any")


def _leads(items: list[dict[str, Any]], field: str, sign: int, strictly: bool) -> bool:
    """Whether the first item has the list's extreme value or, less strictly, its first half the better mean."""
    values = [sign * item["attributes"][field] for item in items if field in item["attributes"]]
    if len(values) < 2 or field not in items[0]["attributes"]:
        return False
    half = len(values) // 2
    return values[0] == max(values) if strictly else statistics.mean(values[:half]) > statistics.mean(values[half:])


def fitting(case: Mapping[str, Any], data: str, k: int) -> int:
    """How many items, up to k, meet the case's own labels: an answer with fewer has left some out."""
    people = ["director", "cast"]
    shapes = {"all": ("genres", "all"), "any": ("genres", "any"), "none": ("genres", "none")}
    shapes |= {"people": (people, "all"), "not_people": (people, "none")}
    filters = [{"field": field, "op": op, "value": case[key]} for key, (field, op) in shapes.items() if key in case]
    filters += [
        {"field": "year", "op": op, "value": y} for op, y in zip(("min", "max"), case.get("years", ()), strict=False)
    ]
    filters += map(parse_filter, case.get("where", []))
    asked = {"filters": filters, "exclude": case.get("not_ids", []), "k": k}
    return 0 if case.get("empty") else len(shield.invoke(asked, context=Context(data=data, model="none"))["items"])


def _names(cell: str | list[str] | None) -> list[str]:
    return [cell] if isinstance(cell, str) else cell or []


def judge(case: Mapping[str, Any], context: Context) -> tuple[list[str], float]:
    """What shield's answer to a case breaks, and the seconds that it took."""
    k = WHOLE if "where" in case else K
    answer = shield.invoke({"request": case["request"], "k": k}, context=context)
    short = len(answer["items"]) < fitting(case, context.data, k)
    return list(breaches(case, answer)) + ["count"] * short, answer["usage"]["seconds"]


def read_cases(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines() if line.strip()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", metavar="FOLDER=CASES")
    parser.add_argument("--model", help="default: the local one")
    parser.add_argument("--quiet", action="store_true", help="don't list the cases that fail")
    options = parser.parse_args()
    for pair in options.sets:
        data, _, file = pair.partition("=")
        cases = read_cases(Path(file))
        held, seconds = 0, []
        for case in cases:
            broken, took = judge(case, Context(data=data, model=options.model, cache=False))
            held += not broken
            seconds.append(took)
            if broken and not options.quiet:
                print(f"  {', '.join(broken)}: {case['request']}", flush=True)
        timing = f"median {statistics.median(seconds):.3f} s"
        print(f"{Path(file).name}: {held} of {len(cases)} hold ({held / len(cases):.1%}); {timing}", flush=True)


if __name__ == "__main__":
    main()
