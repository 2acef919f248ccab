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
_TITLE_AND_YEAR = re.compile(r"(.*?)\s*\((\d{4})\)\s*")
MIN_REQUEST_WORDS = 6
TitleKey = tuple[str, str]


def make_title_key(title: str) -> TitleKey | None:
    """Return the main title's letters and digits, less its article, and the year; None if it has no year."""
    match = _TITLE_AND_YEAR.fullmatch(title)
    if not match:
        return None
    name, year = match.groups()
    name = re.sub(r"\s*\(.*\)", "", name).lower().strip()
    name = re.sub(r"^(the|a|an) |, (the|a|an)$", "", name)
    return re.sub(r"[^a-z0-9]", "", name), year


def read_film_ids(folder: Path) -> dict[TitleKey, str]:
    """Read MovieLens's ids, by the keys of their titles."""
    film_ids = {}
    with (folder / "movies.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if key := make_title_key(row["title"]):
                film_ids[key] = row["movieId"]
    return film_ids


def _split_at_first_suggestion(dialogue: Mapping[str, Any]) -> tuple[str, str | None]:
    """Return what the seeker wrote before the first suggestion, and its mention id if there is one."""
    seeker_texts = []
    for message in dialogue["messages"]:
        if message["senderWorkerId"] == dialogue["initiatorWorkerId"]:
            seeker_texts.append(message["text"])
        elif suggestion := _MENTION.search(message["text"]):
            return " ".join(seeker_texts), suggestion[1]
    return " ".join(seeker_texts), None


def make_case(dialogue: Mapping[str, Any], film_ids: Mapping[TitleKey, str]) -> dict[str, Any] | None:
    """Return the dialogue's case, or None if it gives none."""
    titles = dialogue["movieMentions"] or {}
    answers = dialogue["initiatorQuestions"] or {}
    id_by_mention = {}
    for mention, title in titles.items():
        key = make_title_key(title or "")
        if key and key in film_ids:
            id_by_mention[mention] = film_ids[key]

    text, suggestion = _split_at_first_suggestion(dialogue)
    if suggestion not in id_by_mention or answers.get(suggestion, {}).get("liked") != 1:
        return None
    target = id_by_mention[suggestion]
    mentions = [mention for mention in _MENTION.findall(text) if mention in id_by_mention]
    liked = list(dict.fromkeys(id_by_mention[mention] for mention in mentions))
    request = _MENTION.sub(lambda match: titles.get(match[1]) or "", text)
    if target in liked or len(request.split()) < MIN_REQUEST_WORDS:
        return None
    return {"id": str(dialogue["conversationId"]), "request": request, "liked": liked, "target": target}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dialogues", type=Path)
    parser.add_argument("movielens", type=Path)
    args = parser.parse_args()
    film_ids = read_film_ids(args.movielens)
    for line in args.dialogues.read_text(encoding="utf-8").split("\n"):
        if not line.strip():
            continue
        if case := make_case(json.loads(line), film_ids):
            sys.stdout.buffer.write(f"{json.dumps(case, ensure_ascii=False)}\n".encode())


if __name__ == "__main__":
    main()
