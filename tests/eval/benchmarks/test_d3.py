"""The protocol of the D3 and IGD papers."""

import pytest

from recgraph.graphs import Context, RecgraphError
from recgraph.graphs.runtime.resources import Resources
from tests.evaluations import evaluate, get_mean, register_events, register_function, register_walkers


def dataset_of(data):
    return Resources(Context(data=data)).engine.dataset


def cases_of(folder):
    return [(case.ask, case.targets) for case in folder.cases()]


@pytest.fixture
def toys(tmp_path):
    rows = {"train": ["[1],2", '"[1, 2]",2'], "valid": ["[3],4"], "test": ['"[1, 2, 2]",5', "[6],7", "[8],8"]}
    for part, lines in rows.items():
        (tmp_path / part).mkdir()
        (tmp_path / part / "Toys_5_2017-10-2018-11.csv").write_text("\n".join(["history_item_id,item_id", *lines]))
    (tmp_path / "info").mkdir()
    (tmp_path / "info" / "Toys_5_2017-10-2018-11.txt").write_text("".join(f"Toy\t{item}\n" for item in range(12)))
    return tmp_path / "Toys"


def test_the_authors_rows_are_the_cases_and_a_hit_is_by_id(toys):
    fixed = register_function(lambda ask: ["0", "3", "5", "4", "9", "10", "7"])
    summary, folder = evaluate(str(toys), [fixed], "d3")
    assert cases_of(folder) == [
        ({"liked": ["1", "2", "2"]}, ["5"]),
        ({"liked": ["6"]}, ["7"]),
        ({"liked": ["8"]}, ["8"]),
    ]
    # Places 3 and 7 gain 1/2 and 1/3.
    expected = {"ndcg@10": 5 / 18, "hr@10": 2 / 3, "ndcg@5": 1 / 6, "hr@5": 1 / 3}
    assert {name: get_mean(summary, fixed, name) for name in summary["protocol"]["headline"]} == pytest.approx(expected)
    assert summary["protocol"]["seen_targets"] == 1


def test_validation_and_test_train_on_the_data_set_as_it_is(toys):
    test, valid = (evaluate(str(toys), ["popular"], "d3", validation=flag)[1] for flag in (False, True))
    assert cases_of(valid) == [({"liked": ["3"]}, ["4"])]
    assert valid.manifest.data == test.manifest.data
    whole, training = dataset_of(str(toys)), dataset_of(test.manifest.data)
    assert training.interactions.fingerprint == whole.interactions.fingerprint
    assert training.catalog.fingerprint == whole.catalog.fingerprint


def test_other_data_is_split_eight_one_one_by_time():
    """Twenty rows: sixteen of a's to train on; b's first and a's next to validate; a's last and b's repeat to test."""
    events = [("a", item, item, "fine" if item in (3, 19) else None, 1) for item in range(1, 20)]
    events += [("b", 31, 17, None, 5), ("b", 30, 0, None, 5), ("b", 30, 19, None, 5), ("alone", 1, 1, None, 5)]
    data = register_events(events, columns=("user_id", "item_id", "timestamp", "review", "rating"))
    test, valid = (evaluate(data, ["popular"], "d3", validation=flag)[1] for flag in (False, True))
    ids = [str(item) for item in range(20)]
    assert cases_of(valid) == [({"liked": ["30"]}, ["31"]), ({"liked": ids[8:18]}, ["18"])]
    assert cases_of(test) == [({"liked": ids[9:19]}, ["19"]), ({"liked": ["30", "31"]}, ["30"])]
    assert valid.manifest.data == test.manifest.data
    training = dataset_of(test.manifest.data).interactions
    assert (training.users, training.history("a").rows) == (["a"], list(range(17)))
    assert (training.frame["rating"].count(), training.frame["text"].count()) == (0, 0)


def test_what_cannot_be_split_is_refused(toys):
    next(toys.parent.glob("valid/*")).unlink()
    for data, plan, message in [
        (register_walkers(3), {}, "needs a timestamp on every interaction"),
        (register_events([("a", 1, 1), ("a", 2, 2), ("a", 3, 3)]), {}, "has 2 interactions after a user's first"),
        (str(toys), {"validation": True}, "Put the valid rows"),
        (str(toys), {"cases": "mine.jsonl"}, "Leave out --cases"),
        (str(toys), {"split": "time"}, "--split is for next-item"),
    ]:
        with pytest.raises(RecgraphError, match=message):
            evaluate(data, ["popular"], "d3", **plan)
