"""What a run writes to LangGraph's `custom` stream."""

import asyncio
import threading

import pytest

from recgraph.core.progress import track_progress
from recgraph.eval import audit, evaluation, simulate
from recgraph.graphs import Context, RecgraphError
from tests.evaluations import register_function, register_walkers


@pytest.fixture
def every_count(monkeypatch):
    monkeypatch.setattr("recgraph.core.progress._MIN_SECONDS_BETWEEN_EVENTS", 0)


def stream(methods, users=3, **config):
    inputs = {"benchmark": "next-item", "methods": methods, **config}
    return evaluation.stream(inputs, context=Context(data=register_walkers(users), model="none"), stream_mode="custom")


def counts(events, step="Answering"):
    return [event["done"] for event in events if event["step"] == step]


def test_an_evaluation_streams_its_steps_and_each_count_of_answers(every_count):
    events = list(stream(["popular", register_function(lambda ask: {"u0": [], "u1": []}[ask["user"]])]))
    steps = dict.fromkeys(event["step"] for event in events)
    assert [step for step in steps if not step.endswith(", once")] == [  # an index may be there already
        "Preparing the cases",
        "Loading and training the methods",
        "Answering",
        "Scoring",
        "Writing the reports",
    ]
    assert counts(events) == [0, 3, 4, 5, 6]  # popular's three come in one batch
    last = {"text": "Answering: 6 of 6", "step": "Answering", "done": 6, "total": 6, "failed": 1, "cost_usd": 0}
    assert events[-3] == last


def test_progress_arrives_while_the_run_is_under_way(every_count):
    seen = threading.Event()
    waits = []
    name = register_function(lambda ask: waits.append(ask["user"] == "u0" or seen.wait(30)) or [])
    for event in stream([name]):
        if event["done"] == 1:
            seen.set()
    assert waits == [True] * 3


def test_quick_answers_do_not_flood_the_stream(monkeypatch):
    monkeypatch.setattr("recgraph.core.progress._MIN_SECONDS_BETWEEN_EVENTS", 3600)
    assert counts(stream(["popular"], users=30)) == [0, 30]


def test_a_stopped_run_streams_its_last_count_and_goes_on_from_its_answers(tmp_path):
    answers = {"u0": []}
    inputs = {"benchmark": "next-item", "methods": ["popular", register_function(lambda ask: answers[ask["user"]])]}
    context = Context(data=register_walkers(60), model="none")
    events = []
    with pytest.raises(RecgraphError):
        for event in evaluation.stream(inputs, context=context, stream_mode="custom"):
            events.append(event)
    assert counts(events)[-1] == 60 + 1 + 50
    assert counts(evaluation.stream(inputs, context=context, stream_mode="custom"))[0] == 60 + 1


def test_the_bars_of_a_methods_own_work_reach_an_async_stream_from_its_thread(every_count):
    name = register_function(lambda ask: list(track_progress(["1", "2"], "Indexing")))
    inputs = {"benchmark": "next-item", "methods": [name]}
    context = Context(data=register_walkers(1), model="none")

    async def collect():
        return [event async for event in evaluation.astream(inputs, context=context, stream_mode="custom")]

    assert counts(asyncio.run(collect()), "Indexing") == [0, 1, 2]


def test_a_simulation_streams_its_episodes(every_count, context):
    inputs = {"simulator": "suber", "recommenders": ["popular"], "users": 2, "pages": 1}
    assert counts(simulate.stream(inputs, context=context, stream_mode="custom")) == [0, 1, 2]


def test_an_audit_streams_the_rounds_of_each_phase(context):
    inputs = {"recommender": "popular", "target": ["genres=Comedy"], "agents": 4, "generations": 1, "rounds": 3}
    events = list(audit.stream(inputs, context=context, stream_mode="custom"))
    assert counts(events, "Rounds of generation 1") == [0, 1, 2]
    assert counts(events, "Rounds of evaluation") == [0, 1, 2, 3]
