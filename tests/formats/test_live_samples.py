"""Live writes that an earlier release stored still count. make_live.py made each sample, and none is ever changed."""

import shutil
from pathlib import Path

import pytest

from recgraph.graphs import Context, Memory, popular


@pytest.mark.parametrize("sample", sorted(Path(__file__).parent.glob("live-*")), ids=lambda sample: sample.name)
def test_its_items_events_and_policy_hold(sample, tmp_path, monkeypatch):
    monkeypatch.setenv("RECGRAPH_HOME", str(tmp_path))
    shutil.copytree(sample, tmp_path, dirs_exist_ok=True)
    context = Context(data="live")
    items = popular.invoke({}, context=context)["items"]
    assert {item["id"]: item["attributes"] for item in items} == {"tea": {"price": 5}, "tin": {"price": 9}}
    assert Memory("ann", context).export()["events"] == [
        {"item": "tea", "event": "purchase", "time": 100, "order": "o1"},
        {"item": "tin", "event": "view", "time": 200, "request_id": "r1"},
    ]
    assert "events" not in Memory("bob", context).export()
