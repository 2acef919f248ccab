"""A data set that an earlier release stored still serves. make_variants.py made each, and none is ever changed."""

import shutil
from pathlib import Path

import pytest

from recgraph.graphs import Context, data_info, shield
from tests.scripted import get_ids


@pytest.mark.parametrize("sample", sorted(Path(__file__).parent.glob("dataset-*")), ids=lambda sample: sample.name)
def test_its_variants_hidden_items_and_options_hold(sample, tmp_path, monkeypatch):
    monkeypatch.setenv("RECGRAPH_HOME", str(tmp_path))
    shutil.copytree(sample, tmp_path / "data" / "variants")
    answer = shield.invoke({"request": "size Large, under $30"}, context=Context(data="variants", model="none"))
    assert get_ids(answer) == ["fleece"]
    assert "margin" in str(data_info("variants")["options"]).lower()
