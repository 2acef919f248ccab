import csv
import gzip
import json
from collections import Counter

import pytest

from recgraph.core.errors import RecgraphError
from recgraph.recsys.data.sources import resolve_source

STEM = "Toys_5_2017-10-2018-11"
INFO = "".join(f"Toy {item}\t{item}\n" for item in range(20))


def split_in(folder, rows, header="history_item_id,item_id", info=INFO, stem=STEM):
    for part in ("info", "train"):
        (folder / part).mkdir(exist_ok=True)
    (folder / "info" / f"{stem}.txt").write_text(info)
    (folder / "train" / f"{stem}.csv").write_text("\n".join([header, *rows]))
    return folder


def load(path):
    return resolve_source(str(path), path).load()


def sequences_of(dataset):
    return {user: dataset.interactions.history(user).rows for user in dataset.interactions.users}


def rows_of(dataset):
    sequences = [[dataset.catalog.ids[row] for row in rows] for rows in dataset.interactions.sequences()]
    return Counter((*items[max(0, at - 10) : at], items[at]) for items in sequences for at in range(1, len(items)))


@pytest.mark.parametrize(("category", "items"), [("Movies_and_TV", 2653), ("Video_Games", 3858)])
def test_the_sequences_give_back_exactly_the_published_training_rows(real_data, tmp_path, category, items):
    dataset = resolve_source(str(real_data / "amazon-d3" / category), tmp_path).load()
    with gzip.open(next(real_data.glob(f"amazon-d3/train/{category}*")), "rt") as file:
        rows = [(*map(str, json.loads(row["history_item_id"])), row["item_id"]) for row in csv.DictReader(file)]
    assert rows_of(dataset) == Counter(rows)
    assert (len(dataset.catalog), dataset.notes) == (items, [])


def test_rows_without_users_are_joined_by_their_histories_and_repeats_stay(tmp_path):
    dataset = load(split_in(tmp_path, ["[1],2", "[3],3", '"[1, 2]",1', '"[3, 3]",4']))
    assert sequences_of(dataset) == {"1": [1, 2, 1], "2": [3, 3, 4]}
    assert (len(dataset.catalog), dataset.notes) == (20, [])


def test_users_with_the_same_history_keep_their_own_rows_in_any_order_and_without_ratings(tmp_path):
    rows = ['ann,"[1, 2]",3,1.0', "ann,[1],2,5.0", "bob,[1],2,5.0", 'bob,"[1, 2]",4,5.0']
    dataset = load(split_in(tmp_path, rows, "user_id,history_item_id,item_id,rating"))
    assert sequences_of(dataset) == {"ann": [1, 2, 3], "bob": [1, 2, 4]}
    assert dataset.interactions.like_counts[:5].tolist() == [0, 2, 2, 1, 1]


def test_a_history_longer_than_a_row_holds_is_one_sequence(tmp_path):
    rows = [f'"{list(range(max(0, at - 10), at))}",{at}' for at in range(1, 14)]
    assert sequences_of(load(split_in(tmp_path, rows))) == {"1": list(range(14))}


def test_a_row_that_follows_no_other_is_kept_with_a_note(tmp_path):
    dataset = load(split_in(tmp_path, ["ann,[1],2", 'ann,"[1, 2, 3]",4'], "user_id,history_item_id,item_id"))
    assert sequences_of(dataset) == {"ann": [1, 2], "ann#2": [1, 2, 3, 4]}
    assert [note["code"] for note in dataset.notes] == ["loose_rows"]


def test_titles_may_hold_tabs_or_be_empty(tmp_path):
    dataset = load(split_in(tmp_path, ["[7],3"], info='Big\t"Red" Bus\t7\r\n\t3\r\n'))
    assert (dataset.catalog.ids, dataset.catalog.titles) == (["7", "3"], ['Big "Red" Bus', "Item 3"])
    assert [note["code"] for note in dataset.notes] == ["untitled_items"]


def test_files_that_went_through_a_spreadsheet_read_the_same(tmp_path):
    info = '"A 12"" Doll"\t"7"\nKite\t3\n'
    dataset = load(split_in(tmp_path, ["[7];3.0", "[7, 3];7.0"], "History Item ID;Item ID", info))
    assert (dataset.catalog.titles, sequences_of(dataset)) == (['A 12" Doll', "Kite"], {"1": [0, 1, 0]})


def test_every_way_to_name_a_split_means_the_same_data(tmp_path):
    split_in(tmp_path, ["[1],2"])
    ways = ["", "Toys", STEM, f"train/{STEM}.csv", f"info/{STEM}.txt"]
    assert len({resolve_source(str(tmp_path / way), tmp_path).name for way in ways}) == 1
    split_in(tmp_path, ["[1],2"], stem="Toys_5_2016-10-2018-11")
    split_in(tmp_path, ["[1],2"], stem="Books_5_2017-10-2018-11")
    with pytest.raises(RecgraphError, match=f"several splits: Books, Toys_5_2016-10-2018-11, {STEM}"):
        load(tmp_path)
    with pytest.raises(RecgraphError, match="several splits: Toys_5_2016"):
        load(tmp_path / "Toys")
    with pytest.raises(RecgraphError, match="Did you mean 'Books'"):
        load(tmp_path / "Boks")


@pytest.mark.parametrize(
    ("rows", "info", "message"),
    [
        (["[1],2", "[],3"], INFO, "row 3, needs an item_id, and 1 to 10 ids"),
        (["[1],"], INFO, "row 2, needs an item_id"),
        (["[1+1],2"], INFO, r"row 2: the file in info/ has no item '1\+1'"),
        ([], INFO, "has no rows"),
        (["[1],2"], "Toy\t1\nKite 2\n", "line 2, is not a title, a tab"),
        (["[1],2"], "Toy\t1\nKite\t1\n", "line 2: an earlier item has the id 1"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(tmp_path, rows, info, message):
    with pytest.raises(RecgraphError, match=message):
        load(split_in(tmp_path, rows, info=info))


def test_a_download_that_was_cut_short_is_refused(tmp_path):
    plain = split_in(tmp_path, ["[1],2"]) / "train" / f"{STEM}.csv"
    plain.with_suffix(".csv.gz").write_bytes(gzip.compress(plain.read_bytes())[:-9])
    plain.unlink()
    with pytest.raises(RecgraphError, match="Can't unpack"):
        load(tmp_path)
