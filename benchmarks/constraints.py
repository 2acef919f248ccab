"""How many requests' requirements hold in shield's answers.

    python benchmarks/constraints.py --model none FOLDER=CASES.jsonl [FOLDER=CASES.jsonl ...]

Answers are judged on the items' attributes alone, not on what shield says it understood.
"""

import argparse
import json
import operator
import statistics
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from recgraph.graphs import Context, shield
from recgraph.llm.registry import default_model
from recgraph.recsys.catalog.filters import parse_filter

K = 5
K_WHOLE_SHEET = 200
"""For cases labelled with `where`. It exceeds a sheet's size, so a constraint too many shows as well."""
PEOPLE_FIELDS = ["director", "cast"]
_COMPARISONS = {"min": operator.ge, "max": operator.le, "above": operator.gt, "below": operator.lt}
_FILTER_BY_LABEL: dict[str, dict[str, Any]] = {
    "all": {"field": "genres", "op": "all"},
    "any": {"field": "genres", "op": "any"},
    "none": {"field": "genres", "op": "none"},
    "people": {"field": PEOPLE_FIELDS, "op": "all"},
    "not_people": {"field": PEOPLE_FIELDS, "op": "none"},
}


def find_violations(case: Mapping[str, Any], answer: Mapping[str, Any]) -> list[str]:
    """Return the labels of a case that the answer violates. docs/reference/development.md lists them."""
    items = answer["items"]
    note_codes = {note["code"] for note in answer["notes"]}
    if case.get("empty"):
        if items or "too_few" not in note_codes:
            return ["empty"]
        return []

    ids = {item["id"] for item in items}
    attributes = [item["attributes"] for item in items]
    genre_sets = [set(row.get("genres", [])) for row in attributes]
    people_sets = [_collect_people(row) for row in attributes]
    years = [row.get("year", -1) for row in attributes]
    checks: dict[str, Callable[[Any], bool]] = {
        "all": lambda wanted: all(set(wanted) <= genres for genres in genre_sets),
        "any": lambda wanted: all(set(wanted) & genres for genres in genre_sets),
        "none": lambda unwanted: not any(set(unwanted) & genres for genres in genre_sets),
        "some": lambda wanted: set(wanted) <= set().union(*genre_sets),
        "years": lambda span: all(span[0] <= year <= span[1] for year in years),
        "people": lambda wanted: all(set(wanted) <= people for people in people_sets),
        "not_people": lambda unwanted: not any(set(unwanted) & people for people in people_sets),
        "has_ids": lambda wanted: set(wanted) <= ids,
        "not_ids": lambda unwanted: not set(unwanted) & ids,
        "where": lambda filters: all(_meets_filter(row, text) for row in attributes for text in filters),
        "note": lambda code: code in note_codes,
        "lowest": lambda field: _is_ordered_by(attributes, field, sign=-1, strict=True),
        "highest": lambda field: _is_ordered_by(attributes, field, sign=1, strict=True),
        "lower": lambda field: _is_ordered_by(attributes, field, sign=-1, strict=False),
        "higher": lambda field: _is_ordered_by(attributes, field, sign=1, strict=False),
    }
    return [label for label, check in checks.items() if label in case and not check(case[label])]


def _to_list(cell: str | list[str] | None) -> list[str]:
    if isinstance(cell, str):
        return [cell]
    return cell or []


def _collect_people(attributes: Mapping[str, Any]) -> set[str]:
    return {name for field in PEOPLE_FIELDS for name in _to_list(attributes.get(field))}


def _meets_filter(attributes: Mapping[str, Any], expression: str) -> bool:
    constraint: Mapping[str, Any] = parse_filter(expression)
    cell = attributes.get(constraint["field"])
    op = constraint["op"]
    if op in _COMPARISONS:
        return cell is not None and _COMPARISONS[op](cell, float(constraint["value"][0]))
    if isinstance(cell, int | float):
        cell = f"{cell:g}"
    has_value = bool(set(_to_list(cell)) & set(constraint["value"]))
    return has_value == (op == "any")


def _is_ordered_by(attributes: list[dict[str, Any]], field: str, sign: int, strict: bool) -> bool:
    """Return whether a list favours the field's high values, or its low ones if `sign` is -1.

    If `strict`, the first item must have the extreme value. Otherwise the list's first half must have
    the better mean.
    """
    values = [sign * row[field] for row in attributes if field in row]
    if len(values) < 2 or field not in attributes[0]:
        return False
    if strict:
        return values[0] == max(values)
    half = len(values) // 2
    return statistics.mean(values[:half]) > statistics.mean(values[half:])


def count_matching_items(case: Mapping[str, Any], data: str | None, k: int) -> int:
    """Count the items, up to k, that meet the case's labels. A shorter answer has left some out."""
    if case.get("empty"):
        return 0
    filters: list[Any] = []
    for label, field_and_op in _FILTER_BY_LABEL.items():
        if label in case:
            filters.append({**field_and_op, "value": case[label]})
    for op, year in zip(("min", "max"), case.get("years", ()), strict=False):
        filters.append({"field": "year", "op": op, "value": year})
    filters.extend(parse_filter(expression) for expression in case.get("where", []))
    answer = shield.invoke(
        {"filters": filters, "exclude": case.get("not_ids", []), "k": k},
        context=Context(data=data, model="none"),
    )
    return len(answer["items"])


def run_case(case: Mapping[str, Any], context: Context) -> tuple[list[str], float]:
    """Return the labels that shield's answer violates, and the seconds that it took.

    An answer that leaves out matching items violates "count".
    """
    k = K_WHOLE_SHEET if "where" in case else K
    answer = shield.invoke({"request": case["request"], "k": k}, context=context)
    violations = find_violations(case, answer)
    if len(answer["items"]) < count_matching_items(case, context.data, k):
        violations.append("count")
    return violations, answer["usage"]["seconds"]


def read_cases(file: Path) -> list[dict[str, Any]]:
    """Read a JSON Lines file of requests and their labels."""
    lines = file.read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines if line.strip()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", metavar="FOLDER=CASES")
    parser.add_argument("--model", help="default: the local one")
    parser.add_argument("--quiet", action="store_true", help="don't list the cases that fail")
    args = parser.parse_args()
    for pair in args.sets:
        data, _, file = pair.partition("=")
        cases = read_cases(Path(file))
        passed = 0
        timings = []
        for case in cases:
            violations, seconds = run_case(case, Context(data=data, model=args.model or default_model(), cache=False))
            timings.append(seconds)
            if not violations:
                passed += 1
            elif not args.quiet:
                print(f"  {', '.join(violations)}: {case['request']}", flush=True)
        print(
            f"{Path(file).name}: {passed} of {len(cases)} hold ({passed / len(cases):.1%}); "
            f"median {statistics.median(timings):.3f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
