import sqlite3
import subprocess
import sys

import pytest
from langgraph.store.memory import InMemoryStore

from recgraph.graphs import RecgraphError
from recgraph.memory.store import HomeStore
from recgraph.memory.user import UserMemory


@pytest.fixture(params=["sqlite", "in memory"])
def store(request, tmp_path):
    return HomeStore(tmp_path) if request.param == "sqlite" else InMemoryStore()


def texts(memory):
    return [entry["text"] for entry in memory.entries()]


def test_users_spaces_and_catalogues_are_kept_apart(store):
    names = ["1", "12", "ann", "Ann", "a.b@example.org", "a%2Eb@example.org", "*", "_", "langgraph", "é/1"]
    places = [("s", name, "d") for name in names] + [("s2", "1", "d"), ("s", "1", "d2")]
    for place in places:
        UserMemory(store, *place).add_rule(str(place))
    assert [texts(UserMemory(store, *place)) for place in places] == [[str(place)] for place in places]
    assert UserMemory(store, "s", "*", "d").catalogues() == ["d"]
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


WRITER = """
import pathlib, sys
from recgraph.memory.store import HomeStore
from recgraph.memory.user import UserMemory
memory = UserMemory(HomeStore(pathlib.Path(sys.argv[1])), "s", "u", "d")
for number in range(20):
    memory.add_rule(f"{sys.argv[2]} {number}")
"""


def test_processes_that_write_at_once_lose_nothing(tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, name]) for name in "abc"]
    assert [writer.wait(120) for writer in writers] == [0, 0, 0]
    assert len(texts(UserMemory(HomeStore(tmp_path), "s", "u", "d"))) == 60


def test_a_later_format_is_refused_and_left_alone(tmp_path):
    sqlite3.connect(tmp_path / "memory.sqlite").execute("PRAGMA user_version = 99").connection.close()
    before = (tmp_path / "memory.sqlite").read_bytes()
    with pytest.raises(RecgraphError, match=r"format 99.*Upgrade recgraph"):
        HomeStore(tmp_path)
    assert (tmp_path / "memory.sqlite").read_bytes() == before
