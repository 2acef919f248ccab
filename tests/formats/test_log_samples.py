"""A request log that an earlier release stored still serves. make_log.py made each, and none is ever changed."""

import shutil
from pathlib import Path

import pytest

from recgraph.graphs import Context, Memory, shield
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.scoring.request_log.store import LogStore
from tests.formats.make_log import CHOSEN, REQUEST

FOLDER = Path(__file__).parent


@pytest.mark.parametrize("sample", sorted(FOLDER.glob("shield-log-*.db")), ids=lambda sample: sample.stem)
def test_a_stored_log_ranks_and_forgets(sample, tmp_path, monkeypatch):
    monkeypatch.setenv("RECGRAPH_HOME", str(shutil.copytree(FOLDER / "1" / "home", tmp_path / "home")))
    shop = Context(data="shop", model="none")
    shutil.copyfile(sample, LogStore(Resources(shop).engine.models_dir).path)
    assert Memory("u3", shop).forget()["entries"] == 1
    first = shield.invoke({"request": REQUEST}, context=shop)["items"][0]
    assert first["id"] == CHOSEN
    assert first["reason"].endswith("Chosen 19 times for similar requests.")
