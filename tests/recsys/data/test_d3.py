import csv
import gzip
import json
from collections import Counter

import pytest

from recgraph.recsys.data.sources import locate


def rows_of(dataset):
    sequences = [[dataset.catalog.ids[row] for row in rows] for rows in dataset.interactions.sequences()]
    return Counter((*items[max(0, at - 10) : at], items[at]) for items in sequences for at in range(1, len(items)))


@pytest.mark.parametrize(("category", "items"), [("Movies_and_TV", 2653), ("Video_Games", 3858)])
def test_the_sequences_give_back_exactly_the_published_training_rows(real_data, tmp_path, category, items):
    dataset = locate(str(real_data / "amazon-d3" / category), tmp_path).load()
    with gzip.open(next(real_data.glob(f"amazon-d3/train/{category}*")), "rt") as file:
        rows = [(*map(str, json.loads(row["history_item_id"])), row["item_id"]) for row in csv.DictReader(file)]
    assert rows_of(dataset) == Counter(rows)
    assert (len(dataset.catalog), dataset.notes) == (items, [])
