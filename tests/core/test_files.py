"""Writes on a full disk, and files that are deleted while they are in use."""

import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import save_file

from recgraph.core.errors import DatabaseError, DiskFullError
from recgraph.core.files import append_line, atomic_write
from recgraph.graphs import Chat, Context, Memory, iagent, upsert_items
from recgraph.memory.checkpointer import SqliteCheckpointer
from recgraph.memory.store import SqliteMemoryStore
from tests.scripted import script_model
from tests.serve.servers import run_server
from tests.shop import Shop

NUMBERS = np.random.default_rng(0).random(10_000)


@contextmanager
def limit_file_size(size):
    """No file can grow beyond this size in the block. Python ignores the signal, so the write fails."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("RECGRAPH_HOME", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(
    "write",
    [
        lambda path: path.write_bytes(NUMBERS.tobytes()),
        lambda path: save_file({"numbers": NUMBERS}, path),
        lambda path: pl.DataFrame(NUMBERS).write_parquet(path),
        lambda path: pl.DataFrame(NUMBERS).write_csv(path),
    ],
)
def test_a_write_without_room_names_the_file_and_leaves_it_as_it_was(tmp_path, write):
    path = tmp_path / "kept"
    path.write_text("before")
    with pytest.raises(DiskFullError, match="kept: File too large"), limit_file_size(100), atomic_write(path) as draft:
        write(draft)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


def test_no_part_of_a_line_is_appended(tmp_path):
    path = tmp_path / "rows"
    append_line(path, "first\n")
    with pytest.raises(DiskFullError), limit_file_size(9):
        append_line(path, "second\n")
    assert path.read_text() == "first\n"


@pytest.mark.parametrize("store", [SqliteMemoryStore, SqliteCheckpointer])
@pytest.mark.parametrize("size", [0, 5_000, 13_000])
def test_a_database_that_found_no_room_is_created_later(tmp_path, store, size):
    with pytest.raises(DiskFullError), limit_file_size(size):
        store(tmp_path)
    assert store(tmp_path).conn.execute("PRAGMA user_version").fetchone() == (1,)


def test_a_server_without_room_answers_503_and_recovers(own_home):
    shop = Shop()
    writes = [
        ("POST", "/feedback", {"user": "ann", "item": "p1", "liked": True}),
        ("POST", "/chat", {"user": "ann", "message": "thanks", "thread": "t"}),
        ("PATCH", "/items", {"items": [{"id": "p1", "price": 12}]}),
        ("POST", "/events", {"events": [{"user": "ann", "item": "p2", "event": "click"}]}),
        ("POST", "/recommend", {"user": "ann", "method": "ease"}),
    ]
    with run_server([shop.name], ["shield", "ease"]) as client:
        for path in own_home.glob("indexes/ease*"):
            path.unlink()
        with limit_file_size(0):
            statuses = [client.request(verb, path, json=body).status_code for verb, path, body in writes[:4]]
        assert statuses == [503] * 4
        assert [client.request(verb, path, json=body).status_code for verb, path, body in writes] == [200] * 5


def replace_with(content):
    def change(path):
        path.with_suffix(".new").write_bytes(content)
        path.with_suffix(".new").replace(path)

    return change


@pytest.mark.parametrize(
    "change",
    [
        lambda path: path.unlink(),
        replace_with(b"no database" * 500),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"no database" * 500),
    ],
)
def test_replies_are_cached_again_after_their_file_is_lost(context, home, change):
    _, context = script_model(replace(context, cache=True))

    def count_calls():
        return iagent.invoke({"request": "a trial"}, context=context)["usage"]["calls"]

    calls = count_calls()
    change(home / "replies.sqlite")
    assert [count_calls(), count_calls()] == [calls, 0]
    with closing(sqlite3.connect(home / "replies.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM replies").fetchone() == (calls,)


def test_requests_go_on_after_all_that_is_safe_to_delete_is_deleted(own_home):
    shop = Shop()
    _, context = script_model(shop.context)
    inputs = {"request": "something snug", "user": "ann"}
    for _ in range(2):
        shop.context = context
        assert shop.ask(**inputs)["items"]
        for folder in ("indexes", "verdicts", "locks"):
            shutil.rmtree(own_home / folder, ignore_errors=True)
    assert shop.ask(using="ease", user="ann")["items"]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("memory.sqlite", lambda data: Memory("ann", Context(data=data)).feedback("p1", liked=True)),
        ("threads.sqlite", lambda data: Chat(Context(data=data, model="none")).say("thanks")),
        ("live.sqlite", lambda data: upsert_items(data, [{"id": "p1", "price": np.random.rand()}])),
    ],
)
def test_no_write_is_acknowledged_while_its_file_is_gone(own_home, name, write):
    data = Shop().name
    write(data)
    (own_home / name).rename(own_home / "away")
    with pytest.raises(DatabaseError, match=f"{name} was deleted or replaced"):
        write(data)
    (own_home / "away").rename(own_home / name)
    write(data)
