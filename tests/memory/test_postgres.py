import json
import socket
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psycopg
import pytest

from recgraph.cli.move import move
from recgraph.core.errors import DatabaseError
from recgraph.graphs import Memory, RecgraphError, i2agent
from recgraph.graphs.runtime.resources import Resources
from recgraph.llm.backend import ModelReply
from recgraph.memory.postgres.database import PostgresDatabase
from tests.memory.test_checkpointer import make_config, make_echo_graph
from tests.scripted import script_model


@pytest.fixture
def at(monkeypatch, tmp_path):
    """Moves to a server with a home of its own, and gives that home."""

    def at(name):
        monkeypatch.setenv("RECGRAPH_HOME", str(tmp_path / name))
        return tmp_path / name

    return at


def texts(user, context):
    return [entry["text"] for entry in Memory(user, context).entries()]


def traces(home, secret):
    return [file.name for file in home.glob("*.sqlite*") if secret.encode() in file.read_bytes()]


def learning(context):
    return script_model(replace(context, cache=True), revise=lambda _: {"liked_kinds": ["zugzwangs"]})[1]


def test_servers_share_memory_and_one_erases_what_another_cached(postgres, context, at, home, monkeypatch):
    context = learning(context)
    Memory("ann", context).feedback("Jaws", True, "sharks")
    calls = i2agent.invoke({"request": "a trial", "user": "ann"}, context=context)["usage"]["calls"]
    assert traces(home, context.memory) == []
    other = at("other")
    assert texts("ann", context)[0] == "sharks"
    erased = Memory("ann", context).forget()
    assert (erased["entries"], erased["replies"], calls > 0) == (2, calls, True)
    with psycopg.connect(postgres) as connection:
        assert connection.execute("SELECT key FROM store UNION SELECT key FROM recgraph_replies").fetchall() == []
    assert not list(other.glob("*.sqlite"))


def test_servers_that_start_at_once_set_the_database_up_once(postgres):
    with ThreadPoolExecutor(6) as pool:
        servers = list(pool.map(PostgresDatabase, [postgres] * 6))
    assert servers[0].execute("SELECT version FROM recgraph_format") == [(1,)]


def test_a_later_format_is_refused(postgres):
    PostgresDatabase(postgres).execute("UPDATE recgraph_format SET version = 99")
    with pytest.raises(RecgraphError, match=r"format 99.*Upgrade recgraph"):
        PostgresDatabase(postgres)


def test_all_goes_on_after_the_server_has_dropped_every_connection(postgres, context):
    memory, resources = Memory("ann", context), Resources(context)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: memory.feedback("Jaws", True, "before"), range(16)))
    with resources.hold_lock("a"), psycopg.connect(postgres, autocommit=True) as connection:
        dropped = connection.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE application_name = current_setting('application_name') AND pid != pg_backend_pid()"
        )
        assert len(dropped.fetchall()) >= 2
    with resources.hold_lock("a"):
        memory.add("no horror")
    assert texts("ann", context) == ["before", "no horror"]


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("postgresql://ann:hunter2@127.0.0.1:{port}/db", "at 127.0.0.1:.*refused.*server runs"),
        ("postgresql://ann:a@hunter2@127.0.0.1:{port}/db", "%40"),
        ("postgresql://ann:hunter2/a@127.0.0.1:{port}/db", "%2F"),
        ("postgresql://ann:hunter2%@127.0.0.1:{port}/db", "%25"),
        ("postgresql://127.0.0.1:hunter2", "not a PostgreSQL URL"),
        ("mysql://ann:hunter2@127.0.0.1:{port}/db", "not a PostgreSQL URL"),
    ],
)
def test_an_unusable_url_is_one_error_without_the_password(url, problem, context, at, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RECGRAPH_DATABASE_URL", url.format(port=deaf.getsockname()[1]))
        home = at("home")
        with pytest.raises(RecgraphError, match=problem) as caught:
            Memory("ann", context).add("no horror")
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    assert not home.exists()


def test_a_database_that_does_not_exist_is_named(postgres):
    with pytest.raises(DatabaseError, match='database "absent" does not exist'):
        PostgresDatabase(f"{postgres}&dbname=absent")


def test_without_the_extra_it_says_what_to_install(context, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.setenv("RECGRAPH_DATABASE_URL", "postgresql://127.0.0.1:1/db")
    with pytest.raises(RecgraphError, match="extra `postgres`"):
        Memory("ann", context).entries()


def test_moving_carries_everything_over_and_leaves_no_copy(postgres, context, at, monkeypatch, capsys, caplog):
    home = at("home")
    Memory("ann", context).feedback("Alien", True, "earlier, shared")
    with monkeypatch.context() as patch:
        patch.delenv("RECGRAPH_DATABASE_URL")
        for item, note in (("Alien", "later, at home"), ("Jaws", "earlier, at home")):
            Memory("ann", context).feedback(item, True, note)
        Memory("bob", context).add("no zugzwangs")
        Resources(context).replies.put("bob", "a prompt", reply := ModelReply("zugzwangs"))
        for thread in ("own", "taken"):
            make_echo_graph(Resources(context).checkpointer).invoke({"last": f"{thread} at home"}, make_config(thread))
        with pytest.raises(RecgraphError, match="not set"):
            move()
    Memory("ann", context).feedback("Jaws", True, "later, shared")
    graph = make_echo_graph(Resources(context).checkpointer)
    graph.invoke({"last": "shared"}, make_config("taken"))
    monkeypatch.setenv("RECGRAPH_DATABASE_URL", f"{postgres}&connect_timeout=9")  # as a new process would connect
    assert (texts("bob", context), "recgraph memory move" in caplog.text) == ([], True)

    capsys.readouterr()
    move(as_json=True)
    assert json.loads(capsys.readouterr().out) == {"entries": 3, "threads": 1, "replies": 1, "threads_left": 1}
    assert texts("ann", context) == ["later, at home", "later, shared"]
    assert graph.invoke({"last": "on"}, make_config("own"))["everything"] == ["own at home", "on"]
    assert graph.get_state(make_config("taken")).values["everything"] == ["shared"]
    assert Resources(context).replies.get("bob", "a prompt") == reply
    assert (traces(home, "zugzwangs"), traces(home, "taken at home")) == ([], ["threads.sqlite"])
