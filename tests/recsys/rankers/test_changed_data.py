"""Trained rankers after the data has changed."""

import shutil
from dataclasses import replace
from uuid import uuid4

import numpy as np
import pytest
from typer.testing import CliRunner

from recgraph.cli.app import app
from recgraph.core.cache import LRUCache
from recgraph.extend import build_ranker_graph
from recgraph.graphs import (
    Context,
    RecgraphError,
    add_events,
    catalog_tools,
    fold_data,
    import_data,
    method,
    remove_items,
    upsert_items,
)
from recgraph.graphs.api.training_status import describe_trained_models
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.igd.settings import Tuning
from recgraph.recsys.narm.settings import NarmSettings
from recgraph.recsys.rankers import ease
from recgraph.recsys.sasrec.settings import SasRecSettings
from recgraph.recsys.sequential import checkpoints
from recgraph.recsys.sequential.train import train
from tests import tiny
from tests.scripted import get_codes, get_ids

GOODS = "kettle, tent, guitar, lipstick, bicycle, novel, sofa, drill, camera, umbrella, piano, candle, wallet, ladder"
ITEMS = {f"i{row}": title for row, title in enumerate(f"{GOODS}, pillow, shampoo, kayak, stapler".split(", "))}
EVENTS = [(f"u{user}", f"i{(user + step) % len(ITEMS)}") for user in range(54) for step in range(5)]
"""Everybody walks along the items in their order."""


def import_shop(context, items=ITEMS, events=EVENTS):
    interactions = {"user": [user for user, _ in events], "item": [item for _, item in events]}
    import_data(context.data, {"id": list(items), "title": list(items.values())}, interactions)
    return Resources(context).engine


@pytest.fixture(scope="module")
def models_dir():
    engine = import_shop(Context(data="walkers-shop"))
    train(engine.dataset, engine.rankers.model_path("sasrec"), SasRecSettings(width=16, blocks=1, epochs=20, length=8))
    train(engine.dataset, engine.rankers.model_path("narm"), NarmSettings(width=16, epochs=20))
    return engine.models_dir


@pytest.fixture
def shop(context, models_dir):
    context = replace(context, data=f"shop-{uuid4().hex}")
    shutil.copytree(models_dir, import_shop(context).models_dir, dirs_exist_ok=True)
    return context


def recommend(name, context, **inputs):
    return get_ids(method(name).invoke(inputs, context=context))


@pytest.mark.parametrize("name", ["sasrec", "narm", "shield"])
def test_an_import_that_reorders_and_removes_items_keeps_the_order_of_the_rest(shop, name):
    before = recommend(name, shop, liked=["i3", "i4"], k=4)
    assert before[0] == "i5"
    items = {item: title for item, title in reversed(ITEMS.items()) if item != before[1]}
    import_shop(shop, items, [event for event in EVENTS if event[1] in items])
    answer = method(name).invoke({"liked": ["i3", "i4"], "k": 3}, context=shop)
    assert get_ids(answer) == [before[0], *before[2:]]
    assert "stale_model" not in get_codes(answer)


@pytest.mark.parametrize("name", ["sasrec", "narm", "shield"])
def test_a_new_item_is_placed_by_its_text(shop, name):
    import_shop(shop, {"near": "electric guitar", "far": "tax software", **ITEMS})
    ids = recommend(name, shop, liked=["i1", "i2"], k=3)
    assert {"near", "i3"} <= set(ids)
    assert "far" not in ids


@pytest.mark.parametrize("name", ["sasrec", "shield"])
def test_a_history_of_new_items_alone_is_scored_by_text(shop, name):
    import_shop(shop, {**ITEMS, "new": "canoe"}, [*EVENTS, ("ann", "new")])
    assert recommend(name, shop, user="ann", k=1) == ["i16"]


@pytest.mark.parametrize(
    "items",
    [{f"x{item}": title for item, title in ITEMS.items()}, {item: f"Film {item}" for item in reversed(ITEMS)}],
    ids=["other ids", "the same ids for other things"],
)
def test_a_model_of_other_data_is_set_aside_and_that_is_said(shop, items):
    engine = import_shop(shop, items, [("ann", item) for item in items])
    assert "stale_model" in get_codes(method("shield").invoke({}, context=shop))
    with pytest.raises(RecgraphError, match=r"trained on other data.*train sasrec"):
        recommend("sasrec", shop)
    assert [(model["serves"], model["is_due"]) for model in describe_trained_models(engine)[0]] == [(False, True)] * 2


def test_new_titles_over_the_same_interactions_keep_the_model(shop):
    import_shop(shop, {item: f"Ding {item}" for item in ITEMS})
    assert recommend("sasrec", shop, liked=["i3", "i4"], k=1) == ["i5"]


def test_a_file_with_no_titles_hashes_serves(shop):
    path = Resources(shop).engine.rankers.sasrec_path
    record, parts = checkpoints.load_checkpoint(path, SasRecSettings)
    del parts["catalogue"]["title_hashes"]
    checkpoints.save_checkpoint(path, record, parts)
    import_shop(shop, dict(reversed(ITEMS.items())))
    assert recommend("sasrec", shop, liked=["i3", "i4"], k=1) == ["i5"]


def test_on_unchanged_data_the_scores_are_the_models_own(shop):
    engine = Resources(shop).engine
    assert np.array_equal(engine.load_or_train_ranker().scores([3]), engine.rankers.load("sasrec").model.scores([3]))


def test_training_is_due_once_a_tenth_is_new(shop):
    def describe(items, new_count):
        events = [*EVENTS, *((f"new{user}", "i0") for user in range(new_count))]
        (model, _), notes = describe_trained_models(import_shop(shop, items, events))
        return model["new_items"], model["new_interactions"], model["is_due"], len(notes)

    assert describe(ITEMS, 0) == (0, 0, False, 0)
    assert describe({**ITEMS, "a": "oar"}, 29) == (1, 29, False, 0)
    assert describe(ITEMS, 30) == (0, 30, True, 2)
    assert describe({**ITEMS, "a": "oar", "b": "sail"}, 0) == (2, 0, True, 2)


def buy(context, user, *items):
    events = [{"user": user, "item": item, "event": "purchase", "time": 1e9 + at} for at, item in enumerate(items)]
    add_events(context.data, events)


@pytest.mark.parametrize("name", ["sasrec", "narm", "shield"])
def test_live_events_and_items_count_at_once_and_after_a_fold(shop, name, monkeypatch):
    buy(shop, "ann", "i1", "i2")
    assert recommend(name, shop, user="ann", k=1) == ["i3"]
    upsert_items(shop.data, [{"id": "near", "title": "electric guitar"}, {"id": "far", "title": "tax software"}])
    remove_items(shop.data, ["i0"])
    live = recommend(name, shop, user="ann", k=2)
    assert set(live) == {"near", "i3"}
    fold_data(shop.data)
    monkeypatch.setattr(
        "recgraph.graphs.runtime.resources._engines", LRUCache(4)
    )  # as a new process, which loads the folded version
    assert len(Resources(shop).engine.dataset.base.catalog) == len(ITEMS) + 1
    assert recommend(name, shop, user="ann", k=2) == live


def test_training_again_learns_the_live_writes(shop):
    upsert_items(shop.data, [{"id": f"new{row}", "title": f"oar {row}"} for row in range(3)])
    buy(shop, "ann", "i1", "new0")
    assert describe_trained_models(Resources(shop).engine)[0][0] == {
        "name": "sasrec",
        "serves": True,
        "new_items": 3,
        "new_interactions": 2,
        "is_due": True,
    }
    arguments = ["train", "sasrec", "--data", shop.data, "--epochs", "1", "--width", "4"]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    model = describe_trained_models(Resources(shop).engine)[0][0]
    assert (model["new_items"], model["new_interactions"], model["is_due"]) == (0, 0, False)


def test_ease_is_not_fitted_again_for_live_writes(shop, monkeypatch):
    before = recommend("ease", shop, liked=["i3"], k=2)
    monkeypatch.setattr(ease, "fit", None)
    upsert_items(shop.data, [{"id": "new", "title": "oar"}])
    buy(shop, "ann", "new", "i3")
    assert set(recommend("ease", shop, user="ann", k=2)) == set(before)
    assert "no_history" in get_codes(method("ease").invoke({"liked": ["new"]}, context=shop))


def test_a_ranker_of_ones_own_is_fitted_once_and_sees_only_its_items(shop):
    fits, histories = [], []

    class InOrder:
        def fit(self, interactions, items):
            fits.append(len(items))

        def score(self, history):
            histories.append(history)
            return -np.arange(fits[-1])

    graph = build_ranker_graph("in order", InOrder)
    graph.invoke({}, context=shop)
    upsert_items(shop.data, [{"id": "new", "title": "oar"}, {"id": "newer", "title": "sail"}])
    buy(shop, "ann", "new", "i0")
    ids = get_ids(graph.invoke({"user": "ann", "k": 99}, context=shop))
    assert (fits, histories[-1], ids[0], ids[-1]) == ([len(ITEMS)], ["i0"], "i1", "newer")


def test_igd_keeps_its_trie_and_scores_new_titles_apart(shop, tmp_path):
    models = Resources(shop).engine.igd_models
    models.tune(Tuning(model=tiny.save_model(tmp_path, ITEMS.values()), steps=1), models.default_folder.path)
    generate = catalog_tools(shop)[-1]
    upsert_items(shop.data, [{"id": "new", "title": "guitar tent"}, {"id": "newer", "title": "sofa drill"}])
    remove_items(shop.data, ["i5"])
    buy(shop, "ann", "i1", "new")
    answer = method("igd").invoke({"user": "ann", "k": 99}, context=shop)
    assert set(get_ids(answer)) == {*ITEMS, "newer"} - {"i1", "i5"}
    assert "tuned_on_other_data" not in get_codes(answer)
    assert len(generate.invoke({"history": ["new", "i1"]})) == 10
    assert recommend("shield", shop, liked=["new"])
    assert describe_trained_models(Resources(shop).engine)[0][-1]["new_interactions"] == 2
