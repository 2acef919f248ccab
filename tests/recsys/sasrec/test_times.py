"""SASRec reads the time between interactions, and until the request."""

import numpy as np
import pytest

from recgraph.graphs import Context, RecgraphError, method
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.catalog.timed_history import TimedHistory
from recgraph.recsys.sasrec.ranker import SasRec
from recgraph.recsys.sasrec.settings import SasRecSettings
from recgraph.recsys.sequential.time_gaps import compute_gaps
from recgraph.recsys.sequential.train import train
from tests.evaluations import evaluate, get_mean, register_events

START = 1_700_000_000
MINUTE = 60
WEEK = 7 * 24 * 3600
SETTINGS = {"width": 16, "blocks": 1, "epochs": 12, "batch_size": 64, "dropout": 0.0}


def register_visits(unit=1):
    """All take 1 and 2, and then 3 if they were quick, else 4. Then comes 5 after a minute, or 6 after a week."""
    events = []
    for user in range(240):
        first_gap, second_gap = (MINUTE, WEEK)[user % 2], (MINUTE, WEEK)[user // 2 % 2]
        times = np.cumsum([START, first_gap, MINUTE, second_gap]).tolist()
        items = [1, 2, 3 + user % 2, 5 + user // 2 % 2]
        events += [(f"u{user}", item, time * unit) for item, time in zip(items, times, strict=True)]
    for user, gap in (("quick", MINUTE), ("slow", WEEK)):
        events += [(user, 1, START * unit), (user, 2, (START + gap) * unit)]
    events += [("waiting", item, (START + item * MINUTE) * unit) for item in (1, 2, 3)]
    return register_events(events, items=6)


@pytest.fixture(scope="module", params=[1, 1000], ids=["seconds", "milliseconds"])
def context(request):
    context = Context(data=register_visits(request.param), model="none")
    engine = Resources(context).engine
    train(engine.dataset, engine.rankers.sasrec_path, SasRecSettings(**SETTINGS))
    return context


def recommend(name, context, **inputs):
    return method(name).invoke(inputs, context=context)["items"][0]["id"]


def test_gaps_are_rounded_to_powers_of_two_seconds():
    history = TimedHistory([7, 8, 9, 10], [100, 100, 107, np.nan])
    assert compute_gaps(history).tolist() == [[1, 0], [2, 0], [5, 0], [0, 0]]
    assert compute_gaps(TimedHistory([7, 8], [100, 101], request_time=1e12)).tolist() == [[1, 3], [3, 27]]


@pytest.mark.parametrize("name", ["sasrec", "shield"])
def test_users_with_the_same_items_are_told_apart_by_their_pace(context, name):
    assert [recommend(name, context, user=user) for user in ("quick", "slow")] == ["3", "4"]


@pytest.mark.parametrize(("time", "item"), [(START + 4 * MINUTE, "5"), ("2023-11-21T22:00:00Z", "6")])
def test_the_time_of_the_request_counts(context, time, item):
    assert recommend("sasrec", context, user="waiting", request_time=time) == item


def test_the_models_file_alone_reads_times_or_does_without(context):
    model = SasRec.load(Resources(context).engine.rankers.sasrec_path)
    assert model.recommend(["1", "2"], 1, times=[START, START + WEEK])[0] == ["4"]
    assert set(model.recommend(["1", "2"], 2)[0]) == {"3", "4"}
    with pytest.raises(RecgraphError, match="2 ids and 1 times"):
        model.recommend(["1", "2"], times=[START])


def test_a_malformed_time_is_refused():
    with pytest.raises(RecgraphError, match=r"request_time is malformed.*2024-04-03"):
        recommend("popular", Context(data="demo", model="none"), request_time="teatime")


def test_next_item_tells_the_targets_time_only_if_asked():
    # Even users go on after their target's kind of item, so that the training rows show what follows each gap.
    events = []
    for user in range(240):
        gap = (MINUTE, WEEK)[user // 2 % 2]
        events += [(f"u{user}", 1, START), (f"u{user}", 2 + user // 2 % 2, START + gap)]
        if user % 2 == 0:
            events.append((f"u{user}", 4, START + 2 * WEEK))
    data = register_events(events, items=4)
    options = {f"sasrec.{name}": value for name, value in SETTINGS.items()}
    told, _ = evaluate(data, ["sasrec"], options=options, request_time=True)
    blind, _ = evaluate(data, ["sasrec"], options=options)
    # Item 4 is never a training target, so only the odd users can be hits.
    assert get_mean(told, "sasrec", "hr@1") == 0.5
    assert get_mean(blind, "sasrec", "hr@1") == 0.25
    assert any("--request-time" in caveat for caveat in told["protocol"]["caveats"])
