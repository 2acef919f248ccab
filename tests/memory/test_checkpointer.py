import asyncio
import operator
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypedDict
from uuid import uuid4

import pytest
from langgraph.graph import START, StateGraph

from recgraph.graphs.runtime.resources import Resources


class Said(TypedDict):
    last: str
    everything: Annotated[list[str], operator.add]


def make_echo_graph(saver):
    graph = StateGraph(Said).add_node("echo", lambda state: {"everything": [state["last"]]})
    return graph.add_edge(START, "echo").compile(saver)


def make_config(thread):
    return {"configurable": {"thread_id": thread}}


def test_a_thread_goes_on_in_either_manner_and_after_pruning(database):
    saver = Resources(None).checkpointer
    pruned, other = uuid4().hex, uuid4().hex
    graph = make_echo_graph(saver)
    graph.invoke({"last": "other"}, make_config(other))
    graph.invoke({"last": "a\0"}, make_config(pruned))
    asyncio.run(graph.ainvoke({"last": "b"}, make_config(pruned)))
    saver.prune([pruned])
    assert [len(list(saver.list(make_config(thread)))) for thread in (pruned, other)] == [1, 3]
    assert graph.invoke({"last": "c"}, make_config(pruned))["everything"] == ["a\0", "b", "c"]
    saver.delete_thread(pruned)
    assert [graph.get_state(make_config(thread)).values.get("everything") for thread in (pruned, other)] == [
        None,
        ["other"],
    ]


def test_an_erased_thread_leaves_no_trace_in_a_private_file(home):
    saver, secret = Resources(None).checkpointer, uuid4().hex
    make_echo_graph(saver).invoke({"last": secret}, make_config(thread := uuid4().hex))

    def holding():
        return [file.name for file in home.glob("threads.*") if secret.encode() in file.read_bytes()]

    assert (holding(), (home / "threads.sqlite").stat().st_mode & 0o077) == (["threads.sqlite"], 0)
    saver.delete_thread(thread)
    assert holding() == []


def test_a_name_has_one_holder_and_holders_never_use_the_connections_up(database, home):
    resources, name, inside = Resources(None), uuid4().hex, []

    def hold(number):
        with resources.hold_lock(f"{name} {number}"), resources.hold_lock(name):
            inside.append(number)
            resources.checkpointer.get_tuple(make_config(name))
            time.sleep(0.002)
            return inside.pop() == number and not inside

    with ThreadPoolExecutor(20) as pool:
        assert all(pool.map(hold, range(20)))
    assert not list(home.glob("locks/*"))


HOLDER = """
import sys
from recgraph.core.settings import read_settings
from recgraph.memory.database import SqliteDatabase
if url := read_settings().database_url:
    from recgraph.memory.postgres.database import PostgresDatabase
with (PostgresDatabase(url.get_secret_value()) if url else SqliteDatabase(read_settings().home)).lock(sys.argv[1]):
    input("held\\n")
"""


def test_another_process_waits_until_the_holder_is_killed(database):
    def take():
        with Resources(None).hold_lock(name):
            return True

    command = [sys.executable, "-c", HOLDER, name := uuid4().hex]
    with ThreadPoolExecutor() as pool, subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as holder:
        assert holder.stdout.readline() == "held\n"
        taking = pool.submit(take)
        with pytest.raises(TimeoutError):
            taking.result(0.4)
        holder.kill()
        assert taking.result(60)
