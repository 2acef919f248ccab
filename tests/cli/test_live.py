"""`recgraph items`, `events` and `users`."""

import json

import pytest

from tests.recsys.data.live.shops import Shop


@pytest.fixture
def data():
    return Shop(embed=False).name


def test_an_item_is_set_shown_and_removed(run, data):
    assert run(f"items set 0101 price=12 Colours= --data {data}")[1] == "Items: 0 added, 1 changed, 0 unchanged.\n"
    attributes = json.loads(run(f"items show 0101 --data {data} --json")[1])["attributes"]
    assert (attributes["price"], "colours" in attributes) == (12, False)
    assert run(f"items remove 0101 --data {data}")[1] == "Items: 1 removed.\n"
    assert run(f"items show 0101 --data {data}")[0] == 2


def test_events_are_counted_by_info_and_erased_with_their_user(run, data):
    assert run(f"events add --user ann --item 0101 --event view --data {data}")[1] == "Events: 1 added, 0 repeated.\n"
    assert "0 to items and 1 events" in run(f"data info {data}")[1]
    status, out, err = run(f"users erase ann --data {data}")
    assert (status, "1 events" in out, "until they are trained again" in err) == (0, True, True)


def test_a_bad_row_of_a_file_is_named_by_its_line(run, data, tmp_path):
    (tmp_path / "events.csv").write_text("user,item,event\nann,0101,view\nann,nope,view\n")
    status, _, err = run(f"events add {tmp_path / 'events.csv'} --data {data}")
    assert status == 2
    assert "Row 3 of events.csv (user 'ann', item 'nope'): No item has this id" in err
