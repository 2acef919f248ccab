import random
import sqlite3

import pytest
from langgraph.store.memory import InMemoryStore

from benchmarks.durability import run_trial
from recgraph.graphs import RecgraphError
from recgraph.graphs.runtime.resources import home_store
from recgraph.memory.store import SqliteMemoryStore
from recgraph.memory.user import UserMemory


@pytest.fixture(params=["sqlite", "postgres", "in memory"])
def store(request, tmp_path):
    if request.param == "postgres":
        request.getfixturevalue("postgres")
        return home_store()
    return SqliteMemoryStore(tmp_path) if request.param == "sqlite" else InMemoryStore()


def texts(memory):
    return [entry["text"] for entry in memory.entries()]


def test_users_spaces_and_catalogues_are_kept_apart(store):
    names = ["1", "12", "ann", "Ann", "a.b@example.org", "a%2Eb@example.org", "*", "_", "langgraph", "é/1"]
    places = [("s", name, "d") for name in names] + [("s2", "1", "d"), ("s", "1", "d2")]
    for place in places:
        UserMemory(store, *place).add_rule(str(place))
    assert [texts(UserMemory(store, *place)) for place in places] == [[str(place)] for place in places]
    assert UserMemory(store, "s", "*", "d").list_datasets() == ["d"]
    assert UserMemory(store, "s", "1", "d").erase() == 1
    assert sum(len(texts(UserMemory(store, *place))) for place in places) == len(places) - 1


def test_all_entries_come_back_oldest_first_and_later_feedback_replaces_earlier(store):
    memory = UserMemory(store, "s", "u", "d")
    for number in [*range(150), 0]:
        memory.add_feedback(str(number), "A title", True, str(number))
    assert texts(memory) == [str(number) for number in [*range(1, 150), 0]]


@pytest.mark.parametrize(("corrected", "left"), [(False, []), (True, ["Likes boats."])])
def test_removing_feedback_removes_a_profile_learned_from_it(store, corrected, left):
    memory = UserMemory(store, "s", "u", "d")
    entry = memory.add_feedback("1", "Jaws", True, "")
    memory.set_profile("Likes boats.", [], corrected)
    memory.remove(entry["id"])
    assert texts(memory) == left
    with pytest.raises(RecgraphError, match="no entry"):
        memory.remove(entry["id"])


def test_any_text_comes_back_as_it_was_and_the_longest_names_work(store):
    said = ["a\0b", "\\u0000 \\\0", "\ufdd00 \ufdd01 \ufdd0\0" + "0", "'); DROP TABLE store; -- %s 🎬"]
    name = "".join(map(chr, random.Random(0).sample(range(0x4E00, 0x9FFF), 2000)))
    for user in ("a\0", name, name[:-1]):
        memory = UserMemory(store, "s", user, "d")
        for text in said:
            memory.add_rule(text)
        assert (texts(memory), memory.list_datasets()) == (said, ["d"])
    assert UserMemory(store, "s", name, "d").erase() == len(said) == len(texts(memory))


def test_nothing_acknowledged_is_lost_when_writers_are_killed(database, tmp_path):
    found = run_trial(tmp_path, seconds=0, kills=6)
    assert (found["killed"], found["failed"], found["lost"]) == (6, 0, 0)
    assert found["acknowledged"] >= 6


def test_a_later_format_is_refused_and_left_alone(tmp_path):
    sqlite3.connect(tmp_path / "memory.sqlite").execute("PRAGMA user_version = 99").connection.close()
    before = (tmp_path / "memory.sqlite").read_bytes()
    with pytest.raises(RecgraphError, match=r"format 99.*Upgrade recgraph"):
        SqliteMemoryStore(tmp_path)
    assert (tmp_path / "memory.sqlite").read_bytes() == before
