"""One category of the D3 paper's Amazon split, as a data folder with validation and test cases.

python benchmarks/d3_cases.py FOLDER Video_Games OUT

FOLDER holds info/, train/, valid/ and test/. OUT gets items.csv, interactions.csv, valid.jsonl and test.jsonl.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import polars as pl

HISTORY = 10
"""The published rows keep this many items of a history."""
Row = tuple[list[int], int]


def the_file(folder: Path, part: str, category: str) -> Path:
    found = sorted((folder / part).glob(f"{category}*"))
    if len(found) != 1:
        raise SystemExit(f"{folder / part} has {len(found)} files whose name starts with {category}; it needs one.")
    return found[0]


def read_rows(path: Path) -> list[Row]:
    frame = pl.read_csv(path, columns=["history_item_id", "item_id"])
    return [(json.loads(row["history_item_id"]), row["item_id"]) for row in frame.iter_rows(named=True)]


def sequences(rows: list[Row]) -> list[list[int]]:
    """Join the rows into one sequence for each user: a row extends a sequence that ends with its history.

    The rows are in time order and may name no user. Two users with the same history so far can be swapped unseen.
    """
    found: list[list[int]] = []
    ending: defaultdict[tuple[int, ...], list[list[int]]] = defaultdict(list)
    for history, target in rows:
        if waiting := ending[tuple(history)]:
            sequence = waiting.pop()
        else:
            found.append(sequence := list(history))
        sequence.append(target)
        ending[tuple(sequence[-HISTORY:])].append(sequence)
    return found


def convert(folder: Path, category: str, out: Path) -> None:
    files = {part: the_file(folder, part, category) for part in ("info", "train", "valid", "test")}
    out.mkdir(parents=True, exist_ok=True)
    lines = files["info"].read_text(encoding="utf-8").rstrip("\n").split("\n")
    items = [(item, title.strip() or f"Item {item}") for title, item in (line.rsplit("\t", 1) for line in lines)]
    pl.DataFrame(items, schema=["item_id", "title"], orient="row").write_csv(out / "items.csv")
    users = sequences(read_rows(files["train"]))
    pairs = [(user, item) for user, sequence in enumerate(users) for item in sequence]
    pl.DataFrame(pairs, schema=["user_id", "item_id"], orient="row").write_csv(out / "interactions.csv")
    for part in ("valid", "test"):
        with (out / f"{part}.jsonl").open("w", encoding="utf-8") as file:
            for number, (history, target) in enumerate(read_rows(files[part])):
                case = {"id": f"{part}-{number}", "liked": [str(item) for item in history], "target": str(target)}
                print(json.dumps(case), file=file)
    print(f"{out}: {len(items):,} items, {len(users):,} users, {len(pairs):,} interactions")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("category")
    parser.add_argument("out", type=Path)
    convert(**vars(parser.parse_args()))
