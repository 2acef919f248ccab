"""A user who is erased while work for them is under way leaves nothing behind."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from recgraph.graphs import Chat, Context, Memory, erase_user, method
from recgraph.graphs.api.train import AgentTrainer
from recgraph.graphs.conversation import feedback
from recgraph.graphs.runtime.resources import Resources
from tests.scripted import SENSIBLE, get_codes, script_model
from tests.serve.servers import Gate, read_load, register_callback, wait_until
from tests.serve.shops import run_shops
from tests.shop import Shop

NOTHING = {"entries": 0, "replies": 0, "threads": 0}
ERASURES = {
    "forget": lambda user, context: Memory(user, context).forget(),
    "everywhere": lambda user, context: Memory(user, replace(context, data="none")).forget(everywhere=True),
    "erase_user": lambda user, context: erase_user(context.data, user),
}


def erase_in_first_call(context, erase):
    """A context whose model calls `erase` before it gives its first reply, and the list that shows that it has."""
    calls = []

    def wrap(reply):
        def answer(prompt):
            if not calls:
                calls.append(erase())
            return reply(prompt) if callable(reply) else reply

        return answer

    replies = {kind: wrap(reply) for kind, reply in SENSIBLE.items() if kind != "exam"}
    return script_model(replace(context, cache=True), **replies)[1], calls


@pytest.mark.parametrize("erasure", ERASURES)
def test_a_run_caches_no_reply_for_a_user_who_had_no_entries(database, erasure):
    shop = Context(data=Shop().name)
    context, calls = erase_in_first_call(shop, lambda: ERASURES[erasure]("racer", shop))
    assert method("iagent").invoke({"request": "a kettle", "user": "racer"}, context=context)["items"]
    assert calls
    assert Memory("racer", context).forget() == NOTHING


@pytest.mark.parametrize("name", ["shield", "i2agent", "llmrank"])
def test_a_run_on_a_platforms_list_stores_nothing_either(context, name):
    memory = Memory("racer", replace(context, data="none"))
    memory.feedback("Tin Kettle", liked=True)
    context, calls = erase_in_first_call(replace(context, data=None), memory.forget)
    candidates = [{"title": title} for title in ("Steel Kettle", "Wool Blanket", "Copper Pan")]
    method(name).invoke({"request": "something snug", "user": "racer", "candidates": candidates}, context=context)
    assert calls
    assert memory.forget() == NOTHING


@pytest.mark.parametrize("erasure", ERASURES)
def test_a_first_turn_leaves_no_thread_and_no_feedback(database, erasure, monkeypatch):
    context = Context(data=Shop().name, model="none")
    format_names = feedback.format_item_names

    def erase_and_format(*args):
        ERASURES[erasure]("racer", context)
        return format_names(*args)

    chat = Chat(context, user="racer")
    with monkeypatch.context() as patch:
        patch.setattr(feedback, "format_item_names", erase_and_format)
        assert "erased" in get_codes(chat.say("I loved Steel Kettle Alto"))
    assert Memory("racer", context).forget() == NOTHING
    chat.say("I loved Steel Kettle Alto")
    assert Memory("racer", context).forget() == {"entries": 1, "replies": 0, "threads": 1}


def test_another_process_erases_a_turn_that_waits_for_its_model(context, home):
    secret = "lighthouse keepers"
    script = (
        f"from recgraph.graphs import Context, Memory; Memory('racer', Context(memory={context.memory!r})).forget(True)"
    )
    context, calls = erase_in_first_call(context, lambda: subprocess.run([sys.executable, "-c", script], check=True))
    Chat(context, user="racer", method="shield").say(f"a comedy about {secret}")
    assert calls
    assert not [file for file in home.glob("*.sqlite") if file.stem != "live" and secret.encode() in file.read_bytes()]
    assert Memory("racer", context).forget() == NOTHING


def test_a_turn_that_waits_in_a_servers_queue_stores_nothing(database):
    gate = Gate()
    turn = {"user": "ida", "message": "thanks"}
    with run_shops(methods=[register_callback(gate), "shield"]) as client, ThreadPoolExecutor() as pool:
        pool.submit(client.post, "/recommend", json={})
        wait_until(lambda: read_load(client) == (1, 0))
        waiting = pool.submit(client.post, "/chat", json=turn)
        wait_until(lambda: read_load(client) == (1, 1))
        client.delete("/users/ida")
        gate.open.set()
        assert waiting.result().status_code == 200
        assert client.delete("/users/ida").json()["threads"] == 0
        client.post("/chat", json=turn)
        assert client.delete("/users/ida").json()["threads"] == 1


def test_erasing_one_data_set_or_another_user_refuses_no_feedback(context):
    resources = Resources(context)
    guard = resources.guard_writes("racer")
    Memory("bob", context).forget(everywhere=True)
    Memory("racer", replace(context, data="none")).forget()
    resources.memory("racer", guard=guard).add_feedback("1", "Jaws", True, "")
    assert len(Memory("racer", context).entries()) == 1


def test_training_learns_no_more_of_a_user_who_is_erased():
    shop = Shop()
    context, calls = erase_in_first_call(shop.context, Memory("ann", shop.context).forget)
    trainer = AgentTrainer("agentcf", context)
    list(trainer.train(["ann", "bo"]))
    assert calls
    assert {user for user, _ in trainer.store.trained_pairs()} == {"bo"}
    assert Memory("ann", context).forget()["replies"] == 0
