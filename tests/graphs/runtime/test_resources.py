from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from recgraph.core.cache import LRUCache
from recgraph.graphs import RecgraphError, method, register_method, shield
from tests.scripted import get_ids


def test_each_thing_is_made_once_and_the_least_recently_used_goes():
    kept, made = LRUCache(2), []

    def get(key):
        return kept.get_or_create(key, lambda: made.append(key) or key)

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(get, "a" * 50)) == {"a"}
    list(map(get, "bacab"))
    assert made == list("abcb")


def test_a_failure_is_not_kept_and_pushes_nothing_out():
    kept = LRUCache(1)
    kept.get_or_create("a", lambda: 1)
    with pytest.raises(ZeroDivisionError):
        kept.get_or_create("b", lambda: 1 // 0)
    assert (kept.get_or_create("a", lambda: 2), kept.get_or_create("b", lambda: 3)) == (1, 3)


def test_a_changed_folder_is_read_again(context, tmp_path):
    for item in ("Teapot", "Bicycle pump"):
        (tmp_path / "items.csv").write_text(f"item_id,title\n{item},{item}\n")
        assert get_ids(shield.invoke({"request": "a gift"}, context=replace(context, data=str(tmp_path)))) == [item]


def test_with_no_context_the_settings_apply(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("RECGRAPH_MODEL=none\r\n", encoding="utf-8-sig")
    answer = shield.invoke({"request": "a western"})
    assert (len(answer["items"]), answer["usage"]["calls"]) == (10, 0)


def test_a_graph_can_be_registered_but_not_over_a_built_in_one():
    register_method("mine", shield)
    assert method("mine") is shield
    with pytest.raises(RecgraphError, match="built-in"):
        register_method("iagent", shield)
