"""How many requests whose meaning is not in their words shield answers rightly.

    python benchmarks/intent.py DATA CASES.jsonl [CASES.jsonl ...]

DATA is the folder of the tests' real data. A case's patterns are searched, in any letter case, in each item's id,
title and attributes as JSON. docs/reference/development.md lists the labels.

A hosted model is sent all cases of a file at once, unless --workers limits them. With --cache, a second run reuses
its replies.
"""

import argparse
import json
import re
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from recgraph.core.settings import read_settings
from recgraph.graphs import Context, Memory, import_data, shield
from recgraph.graphs.runtime.resources import reserve_cache_capacity
from recgraph.recsys.data.import_store import ImportStore

K = 5
MEMORY_SPACE = "intent-benchmark"
NO_KIND = "other"
IRRELEVANCE_CODES = {"no_match", "weak_match"}
DOUBT_CODES = IRRELEVANCE_CODES | {"unsure", "not_checked"}
CAUTION_CODES = DOUBT_CODES | {"language", "diet", "unknown_item", "too_few"}

Case = Mapping[str, Any]
Answer = Mapping[str, Any]


def locate_data(name: str, folder: Path) -> str:
    """Return what `Context.data` takes for a case's catalogue. The books are imported if they are missing."""
    if name == "demo":
        return name
    if name == "books":
        if ImportStore.find(read_settings().home, name) is None:
            import_data(name, folder / "books" / "books.csv")
        return name
    if name.startswith("sheets/"):
        return str(Path(__file__).resolve().parent / "cases" / name)
    return str(folder / name)


def answer_case(case: Case, context: Context) -> Answer:
    """Return shield's answer. A case's standing rules are given to a new user, who is erased afterwards."""
    request: Any = {"request": case["request"], "liked": case.get("liked", []), "k": case.get("k", K)}
    if "rules" not in case:
        return shield.invoke(request, context=context)
    memory = Memory(uuid.uuid4().hex, context)
    try:
        for rule in case["rules"]:
            memory.add(rule)
        request["user"] = memory.user
        return shield.invoke(request, context=context)
    finally:
        memory.forget()


def collect_note_codes(answer: Answer) -> set[str]:
    """Return the codes of an answer's notes."""
    return {note["code"] for note in answer["notes"]}


def find_violations(case: Case, answer: Answer) -> list[str]:
    """Return the labels of a case that the answer violates, or "empty" if it should have listed items."""
    codes = collect_note_codes(answer)
    kind = case.get("kind")
    if kind == "irrelevant":
        return [] if codes & IRRELEVANCE_CODES else ["note"]
    if kind == "knowledge" and codes & CAUTION_CODES:
        return []
    items = answer["items"]
    if not items:
        return ["empty"]

    texts = [_dump_item(item) for item in items]
    checks: dict[str, Callable[[Any], bool]] = {
        "want": lambda pattern: _count_matches(pattern, texts[:K]) >= case["of_five"],
        "first": lambda pattern: _count_matches(pattern, texts[:1]) == 1,
        "never": lambda pattern: _count_matches(pattern, texts) == 0,
        "some": lambda pattern: _count_matches(pattern, texts) > 0,
        "sorted": lambda sort: _is_sorted(items, sort["field"], sort["order"]),
        "note": lambda _: bool(codes & CAUTION_CODES),
    }
    return [label for label, check in checks.items() if label in case and not check(case[label])]


def _dump_item(item: Mapping[str, Any]) -> str:
    return json.dumps({key: item[key] for key in ("id", "title", "attributes")}, ensure_ascii=False)


def _count_matches(pattern: str, texts: Sequence[str]) -> int:
    return sum(1 for text in texts if re.search(pattern, text, re.IGNORECASE))


def _is_sorted(items: Sequence[Mapping[str, Any]], field: str, order: str) -> bool:
    values = [item["attributes"].get(field) for item in items]
    if len(values) < 2 or None in values:
        return False
    return values == sorted(values, reverse=order == "desc")


def asks_for_note(case: Case) -> bool:
    """Return whether a cautionary note is a right answer to the case, or a part of one."""
    return "note" in case or case.get("kind") == "knowledge"


def print_miss(case: Case, answer: Answer, violations: Sequence[str]) -> None:
    """Print a case that fails, with the answer's first titles, its constraints and its notes' codes."""
    print(f"missed {', '.join(violations)} ({case.get('kind', NO_KIND)}, {case['data']}): {case['request']!r}")
    for key in ("liked", "rules"):
        if key in case:
            print(f"  {key}: {case[key]}")
    print(f"  titles: {[item['title'][:50] for item in answer['items'][:K]]}")
    print(f"  constraints: {json.dumps(answer['constraints'], ensure_ascii=False)[:400]}")
    print(f"  notes: {sorted(collect_note_codes(answer))}", flush=True)


def answer_cases(cases: Sequence[Case], folder: Path, context: Context, workers: int) -> Iterator[Answer]:
    """Yield the cases' answers in their order, working on `workers` cases at once."""
    contexts = [replace(context, data=locate_data(case["data"], folder)) for case in cases]
    if workers == 1:
        yield from map(answer_case, cases, contexts)
        return
    reserve_cache_capacity(data_sets=len({case["data"] for case in cases}), models=1)
    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(answer_case, cases, contexts)


def score_cases(cases: Sequence[Case], folder: Path, context: Context, quiet: bool, workers: int = 1) -> None:
    """Run the cases, and print how many of each kind hold and how many right answers carry a note of doubt."""
    totals: Counter[str] = Counter()
    held: Counter[str] = Counter()
    doubted: list[bool] = []
    # Cases of one catalogue run together, since a process keeps only a few catalogues loaded.
    cases = sorted(cases, key=lambda case: case["data"])
    for case, answer in zip(cases, answer_cases(cases, folder, context, workers), strict=True):
        violations = find_violations(case, answer)
        kind = case.get("kind", NO_KIND)
        totals[kind] += 1
        if violations:
            if not quiet:
                print_miss(case, answer, violations)
            continue
        held[kind] += 1
        if not asks_for_note(case):
            doubted.append(bool(collect_note_codes(answer) & DOUBT_CODES))

    print(f"{'kind':<12}{'cases':>6}{'held':>6}")
    for kind in sorted(totals):
        print(f"{kind:<12}{totals[kind]:>6}{held[kind]:>6}")
    print(f"hold: {_format_share(held.total(), totals.total())}")
    print(f"right answers with a note of doubt: {_format_share(sum(doubted), len(doubted))}", flush=True)


def _format_share(part: int, whole: int) -> str:
    if not whole:
        return "0 of 0"
    return f"{part} of {whole} ({part / whole:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("files", type=Path, nargs="+", metavar="CASES")
    parser.add_argument("--model", default="none", help="default: none")
    parser.add_argument("--kind", nargs="+", action="extend", help="run only the cases of these kinds")
    parser.add_argument("--workers", type=int, help="cases at once; default: all for a hosted model, or else 1")
    parser.add_argument("--cache", action="store_true", help="store the model's replies, and use stored ones")
    parser.add_argument("--quiet", action="store_true", help="don't list the cases that fail")
    args = parser.parse_args()
    context = Context(model=args.model, memory=MEMORY_SPACE, cache=args.cache)
    is_hosted = args.model != "none" and not args.model.startswith("local:")
    for file in args.files:
        lines = file.read_text(encoding="utf-8").splitlines()
        cases = [json.loads(line) for line in lines if line.strip()]
        if args.kind:
            kinds = sorted({case.get("kind", NO_KIND) for case in cases})
            cases = [case for case in cases if case.get("kind", NO_KIND) in args.kind]
            if not cases:
                print(f"{file.name} has no case of kind {' or '.join(args.kind)}. Its kinds: {', '.join(kinds)}")
                continue
        print(file, flush=True)
        workers = args.workers or (len(cases) if is_hosted else 1)
        score_cases(cases, args.data, context, args.quiet, workers)


if __name__ == "__main__":
    main()
