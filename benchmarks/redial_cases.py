"""Make requests with a target from ReDial's dialogues (Li et al., NeurIPS 2018), over MovieLens's ml-latest-small.

    python benchmarks/redial_cases.py valid_data.jsonl ml-latest-small > requests.jsonl

`request` is what the seeker wrote before the first suggestion, and `liked` the films named there, whatever was said of
them. `target` is that suggestion. A dialogue gives a case if the seeker liked it and MovieLens has it.
"""

import argparse
import csv
import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_MENTION = re.compile(r"@(\d+)")
_DATED = re.compile(r"(.*?)\s*\((\d{4})\)\s*")
FEWEST_WORDS = 6
Key = tuple[str, str]


def key_of(title: str) -> Key | None:
    """The letters and digits of the main title, less its article, and the year."""
    if not (dated := _DATED.fullmatch(title)):
        return None
    name = re.sub(r"\s*\(.*\)", "", dated[1]).lower().strip()
    name = re.sub(r"^(the|a|an) |, (the|a|an)$", "", name)
    return re.sub(r"[^a-z0-9]", "", name), dated[2]


def read_films(folder: Path) -> dict[Key, str]:
    with (folder / "movies.csv").open(encoding="utf-8", newline="") as file:
        return {key: row["movieId"] for row in csv.DictReader(file) if (key := key_of(row["title"]))}


def case_of(dialogue: Mapping[str, Any], films: Mapping[Key, str]) -> dict[str, Any] | None:
    titles, answers = dialogue["movieMentions"] or {}, dialogue["initiatorQuestions"] or {}
    ids = {mention: films[key] for mention, title in titles.items() if (key := key_of(title or "")) in films}
    said: list[str] = []
    for message in dialogue["messages"]:
        if message["senderWorkerId"] == dialogue["initiatorWorkerId"]:
            said.append(message["text"])
        elif suggestion := _MENTION.search(message["text"]):
            break
    else:
        return None
    text, target = " ".join(said), suggestion[1]
    request = _MENTION.sub(lambda found: titles.get(found[1]) or "", text)
    liked = list(dict.fromkeys(ids[mention] for mention in _MENTION.findall(text) if mention in ids))
    if target not in ids or ids[target] in liked or answers.get(target, {}).get("liked") != 1:
        return None
    case = {"id": str(dialogue["conversationId"]), "request": request, "liked": liked, "target": ids[target]}
    return case if len(request.split()) >= FEWEST_WORDS else None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dialogues", type=Path)
    parser.add_argument("movielens", type=Path)
    options = parser.parse_args()
    known = read_films(options.movielens)
    for line in options.dialogues.read_text(encoding="utf-8").split("\n"):
        if line.strip() and (made := case_of(json.loads(line), known)):
            sys.stdout.buffer.write(f"{json.dumps(made, ensure_ascii=False)}\n".encode())
