"""Make a data folder on which all ranking methods meet the same real requests, each with a history and 20 candidates.

    python benchmarks/redial_ranking.py requests.jsonl ml-latest-small OUT
    recgraph eval requests --data OUT --methods llmrank,agentcf --limit 30

`requests.jsonl` is from `redial_cases.py`, and only its cases with `liked` films are taken. Each seeker becomes a user
of the data who liked those films, so that the agents which learn from a history have one to replay.

The other 19 candidates are targets of other dialogues, drawn as often as they are targets. They are thus about as
popular as the target, in MovieLens and in ReDial alike.
"""

import argparse
import csv
import json
import random
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

CANDIDATE_COUNT = 20
FIRST_SEEKER_ID = 1_000_000
"""Above MovieLens's own user ids."""
SEEKER_RATING = 5.0
Case = dict[str, Any]


def draw_candidates(case: Case, targets: Sequence[str]) -> list[str]:
    """Return the case's target and other cases' targets, shuffled. None is a film that the seeker named."""
    rng = random.Random(case["id"])
    shuffled = dict.fromkeys(rng.sample(targets, len(targets)))
    others = [film for film in shuffled if film != case["target"] and film not in case["liked"]]
    candidates = [case["target"], *others[: CANDIDATE_COUNT - 1]]
    rng.shuffle(candidates)
    return candidates


def add_seekers(ratings: Path, cases: Sequence[Case]) -> None:
    """Append each seeker's films to MovieLens's ratings, in the order in which they were named."""
    with ratings.open(encoding="utf-8", newline="") as file:
        last_time = max(int(row["timestamp"]) for row in csv.DictReader(file))
    with ratings.open("a", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for case in cases:
            for position, film in enumerate(case["liked"], 1):
                writer.writerow([case["user"], film, SEEKER_RATING, last_time + position])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("requests", type=Path)
    parser.add_argument("movielens", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    all_cases = [json.loads(line) for line in args.requests.read_text(encoding="utf-8").split("\n") if line]
    with_history = [case for case in all_cases if case["liked"]]
    targets = [case["target"] for case in with_history]
    cases = [
        case | {"user": str(FIRST_SEEKER_ID + number), "candidates": draw_candidates(case, targets)}
        for number, case in enumerate(with_history)
    ]
    args.out.mkdir(parents=True, exist_ok=True)
    for path in args.movielens.glob("*.csv"):
        shutil.copyfile(path, args.out / path.name)
    add_seekers(args.out / "ratings.csv", cases)
    lines = [json.dumps({key: value for key, value in case.items() if key != "liked"}) for case in cases]
    (args.out / "requests.jsonl").write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"{len(cases)} cases, with {sum(len(case['liked']) for case in cases)} films in their histories")


if __name__ == "__main__":
    main()
