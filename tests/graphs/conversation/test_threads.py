"""Kept threads: resuming, owning, failing, erasing and growing."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from recgraph.graphs import Chat, Memory, ModelError, RecgraphError, chat
from recgraph.graphs.conversation.state import MAX_MESSAGES
from recgraph.graphs.runtime.resources import Resources
from tests.conftest import HEADPHONES
from tests.scripted import get_ids, script_model


def test_a_thread_is_resumed_listed_and_erased(context, database):
    first = Chat(context, user="ann", k=2)
    shown = get_ids(first.say("a western"))
    again = Chat(context, user="ann", thread=first.thread).say("more")
    assert ["Western" in item["attributes"]["genres"] for item in again["items"]] == [True, True]
    assert not set(shown) & set(get_ids(again))
    (later := Chat(context, user="ann")).say("hi")
    listed = [(summary["thread"], summary["turns"], summary["opening"]) for summary in first.threads()]
    assert listed == [(later.thread, 1, ""), (first.thread, 2, "a western")]
    assert first.forget() and not first.forget() and not first.messages() and later.messages()


def test_the_streamed_pieces_come_before_the_end_and_add_up_to_the_reply(context):
    talk = Chat(context)
    talk.say("a comedy, no horror")
    *events, done = json.loads(json.dumps(list(talk.stream("horror is fine"))))
    assert "".join(event["text"] for event in events if event["event"] == "text") == done["reply"]
    assert done["reply"] == talk.messages()[-1]["content"] and len(done["items"]) == 5
    kinds = [event.get("name", "text") for event in events]
    assert kinds.index("text") < kinds.index("actor")


@pytest.mark.parametrize(("owner", "other"), [("ann", "bob"), ("ann", None), (None, "bob")])
def test_nobody_else_can_use_read_or_erase_a_thread(context, owner, other):
    Chat(context, user=owner, thread="t").say("hi")
    intruder = Chat(context, user=other, thread="t")
    for attempt in (lambda: intruder.say("more"), intruder.messages, intruder.forget):
        with pytest.raises(RecgraphError, match="another user's"):
            attempt()
    assert not intruder.threads() and len(Chat(context, user=owner, thread="t").messages()) == 2


def test_a_failing_model_a_refused_message_and_an_abandoned_stream_lose_nothing(context):
    def fail(prompt):
        raise ModelError("The server is down.")

    talk = Chat(context, user="ann")
    talk.say("a western")
    before = talk.messages()
    with pytest.raises(ModelError):
        Chat(script_model(context, order=fail)[1], user="ann", thread=talk.thread).say("a comedy instead")
    with pytest.raises(RecgraphError, match="Shorten"):
        talk.say("x" * 3000)
    events = talk.stream("a comedy instead")
    next(event for event in events if event["event"] == "text")
    events.close()
    assert talk.messages() == before
    assert [constraint["value"] for constraint in talk.say("more")["constraints"]] == [["Western"]]


def test_a_failed_turn_leaves_a_graphs_own_checkpointer_usable(context):
    graph, config = chat.builder.compile(InMemorySaver()), {"configurable": {"thread_id": "t"}}
    graph.invoke({"messages": [("user", "a western")]}, config, context=context)
    with pytest.raises(ZeroDivisionError):
        failing = script_model(context, order=lambda prompt: 1 / 0)[1]
        graph.invoke({"messages": [("user", "a comedy instead")]}, config, context=failing)
    after = graph.invoke({"messages": [("user", "more")]}, config, context=context)
    assert [constraint["value"] for constraint in after["constraints"]] == [["Western"]] and not after["usage"]["calls"]


def test_turns_that_arrive_together_are_taken_one_at_a_time(context):
    with ThreadPoolExecutor(4) as pool:
        lists = list(pool.map(lambda _: get_ids(Chat(context, thread="t").say("more")), range(4)))
    assert len({item for shown in lists for item in shown}) == 20


def test_forgetting_a_user_erases_their_threads_from_the_disk(context, home):
    shop = replace(context, data=HEADPHONES)
    for user_context, user in ((context, "ann"), (shop, "ann"), (context, "bob")):
        Chat(user_context, user=user).say(f"my name is {user}{context.memory}")
    assert Memory("ann", context).forget()["threads"] == 1 and Chat(shop, user="ann").threads()
    assert Memory("ann", context).forget(everywhere=True)["threads"] == 1
    stored = b"".join(path.read_bytes() for path in home.glob("threads.sqlite*"))
    assert [f"{user}{context.memory}".encode() in stored for user in ("ann", "bob")] == [False, True]


def test_250_turns_keep_prompts_and_stored_size_bounded(context):
    model, with_model = script_model(context)
    saver, sizes, prompts = Resources(context).checkpointer, [], []
    talks = [Chat(turn_context, thread="long", k=1) for turn_context in (context, with_model)]
    for turn in range(250):
        wish = ("more", f"after {1900 + turn // 10}", "I've seen that", "why?", f"thanks, friend {turn}")[turn % 5]
        is_probe = turn % 50 == 49
        reply = talks[is_probe].say(
            f"about {('cats', 'dogs', 'kings', 'spies', 'ships')[turn // 50]}" * is_probe or wish
        )
        if is_probe:
            kept = saver.list(None, filter={"name": "long"})
            sizes.append(sum(len(json.dumps(saved.checkpoint)) for saved in kept))
            prompts.append(max(map(len, model.prompts())))
    assert len(reply["messages"]) == MAX_MESSAGES and reply["conversation"]["turn"] == 250
    assert max(sizes) < 2 * sizes[0] < 40_000 and max(prompts) < 1.3 * prompts[0]


@pytest.mark.parametrize("given", [{"thread": ""}, {"thread": "a/b"}, {"k": 0}, {"method": "bm25"}])
def test_a_wrong_argument_is_refused_at_once(context, given):
    with pytest.raises(RecgraphError):
        Chat(context, **given)
