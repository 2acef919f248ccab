"""`train shield` on a made-up log, whose choices nothing in the catalogue could explain."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from recgraph.eval.spec.cases import Case, read_cases
from recgraph.eval.store.run_folder import serialize_case
from recgraph.eval.train_shield import logged_cases, train
from recgraph.eval.train_shield.examples import build_training_examples
from recgraph.eval.train_shield.train import reset_shield, train_shield_weights
from recgraph.eval.train_shield.validation import assign_folds, bootstrap_by_conversation
from recgraph.graphs import Chat, Context, Memory, RecgraphError, shield
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.scoring.request_log.index import LogIndex
from recgraph.recsys.scoring.request_log.store import LogStore
from tests.evaluations import evaluate, write_cases
from tests.scripted import get_ids, script_model

TITLES = """Oak Table, Wool Blanket, Green Kettle, Desk Lamp, Garden Hose, Chess Set, Bread Knife, Wall Clock,
Camping Tent, Brass Telescope, Yoga Mat, Fountain Pen, Door Mat, Bird Feeder, Picnic Basket, Steam Iron"""
ITEMS = {title.split()[-1].lower(): title.strip() for title in TITLES.split(",")}
UNCLE = "a present for my uncle"
RAINY = "something for a rainy sunday"
SECRET = "my zanzibar divorce"
LOG = [
    *[{"request": UNCLE, "target": "hose"}] * 15,
    *[{"request": RAINY, "target": "clock"}] * 15,
    *[{"liked": ["Desk Lamp"], "target": "feeder"}] * 8,
    *[{"request": "something like the Camping Tent", "target": "pen"}] * 8,
    {"request": SECRET, "target": "iron", "user": "ann", "conversation": 7},
    {"request": f"{SECRET}, as I said", "target": "knife", "conversation": 7},
    {"request": UNCLE, "target": "hose", "user": "bob", "conversation": 7},
]


def write_items(folder, items):
    prices = {item: 10 * number for number, item in enumerate(ITEMS, 1)}
    lines = [f"{item},{ITEMS[item]},{prices[item]}\n" for item in items]
    (folder / "items.csv").write_text("item_id,title,price\n" + "".join(lines))
    return Context(data=str(folder), model="none")


def train_on(cases, context):
    return train_shield_weights(Path(write_cases(Path(context.data, "log.jsonl"), cases)), context)


def get_store(context):
    return LogStore(Resources(context).engine.models_dir)


def ask(context, request="", **inputs):
    return shield.invoke({"request": request, "k": 3, **inputs}, context=context)


@pytest.fixture(scope="module")
def trained(home, tmp_path_factory):
    """The context, the report, and a copy of the files that training wrote."""
    context = write_items(tmp_path_factory.mktemp("shop"), ITEMS)
    report = train_on(LOG, context)
    saved = shutil.copytree(get_store(context).path.parent, tmp_path_factory.mktemp("saved"), dirs_exist_ok=True)
    yield context, report, saved
    reset_shield(context)


@pytest.fixture
def shop(trained):
    """The shop as training left it."""
    context, _, saved = trained
    write_items(Path(context.data), ITEMS)
    get_store(context).remove()
    shutil.copytree(saved, get_store(context).path.parent, dirs_exist_ok=True)
    yield context
    get_store(context).remove()


def test_the_report_shows_what_the_log_adds_to_fitted_weights(trained):
    hits = trained[1]["metrics"]["hr@1"]
    assert hits["weights_alone"]["mean"] < 0.5 < 0.9 < hits["with_log"]["mean"] == hits["fitted"]["mean"]
    assert trained[1]["log"]["cases"] == len(LOG)


@pytest.mark.parametrize(
    ("inputs", "item", "reason"),
    [
        ({"request": UNCLE}, "hose", "Chosen 16 times for similar requests."),
        ({"request": "a gift for an uncle"}, "hose", "Chosen 16 times for similar requests."),
        ({"request": RAINY}, "clock", "Chosen 15 times for similar requests."),
        ({"liked": ["lamp"]}, "feeder", "Chosen 8 times after Desk Lamp was named."),
        ({"liked": ["tent"]}, "pen", "Chosen 8 times after Camping Tent was named."),
        ({}, "hose", "Chosen 16 times for earlier requests."),
    ],
)
def test_what_was_chosen_for_such_a_request_comes_first_and_says_so(shop, inputs, item, reason):
    first = ask(shop, **inputs)["items"][0]
    assert first["id"] == item
    assert first["reason"].endswith(reason)


def test_a_chat_uses_the_log(shop):
    assert get_ids(Chat(shop, k=1).say("something like the Camping Tent")) == ["pen"]


@pytest.mark.parametrize(
    ("request_text", "item"),
    [("a kettle", "kettle"), ("something for astronomy", "telescope"), ("the cheapest", "table")],
)
def test_an_item_that_the_log_lacks_still_comes_first_when_it_is_asked_for(shop, request_text, item):
    first = ask(shop, request_text)["items"][0]
    assert first["id"] == item
    assert "Chosen" not in first["reason"]


def test_a_clear_match_keeps_a_place_in_a_request_that_the_log_knows_well(shop):
    assert "telescope" in get_ids(ask(shop, "a telescope as a present for my uncle"))


@pytest.mark.parametrize(
    "inputs",
    [
        {"request": f"{UNCLE} under $45"},
        {"request": UNCLE, "exclude": ["hose"]},
        {"request": UNCLE, "candidates": ["mat", {"id": "new", "title": "Rocking Chair"}]},
    ],
)
def test_the_log_never_lifts_an_item_that_is_ruled_out(shop, inputs):
    found = get_ids(ask(shop, **inputs))
    assert found
    assert "hose" not in found


def test_the_log_retrieves_an_item_that_no_search_would(shop, monkeypatch):
    monkeypatch.setattr("recgraph.graphs.nodes.retrieve.RETRIEVAL_DEPTH", 1)
    (example,) = build_training_examples([Case("1", {"liked": ["tent"], "k": 1}, ["pen"])], shop)
    assert not example.target_mask.any()
    assert get_ids(ask(shop, liked=["tent"], k=1)) == ["pen"]


def test_a_conversation_is_never_scored_by_its_own_choices(tmp_path):
    """Each conversation repeats a choice that no other makes, so only a leak could teach it."""
    context = write_items(tmp_path, ITEMS)
    cases = [{"request": f"order {n}", "target": item} for n, item in enumerate(ITEMS) for _ in range(4)]
    assert train_on(cases, context)["metrics"]["hr@1"]["with_log"]["mean"] > 0.8
    grouped = [case | {"conversation": case["target"]} for case in cases]
    assert train_on(grouped, context)["metrics"]["hr@1"]["with_log"]["mean"] < 0.2  # and the stored log is not read
    reset_shield(context)


def test_a_conversation_has_one_fold_and_a_lone_case_its_own():
    folds = assign_folds(["a", None, "b", "a", None, "c", "b"], seed=0)
    assert (folds[0], folds[2]) == (folds[3], folds[6])
    assert len(set(folds)) == 5


def test_an_interval_is_wider_where_a_conversations_cases_agree():
    hits = [0] * 100 + [1] * 100
    alone = bootstrap_by_conversation(hits, [None] * 200, seed=0)
    together = bootstrap_by_conversation(hits, [str(number // 20) for number in range(200)], seed=0)
    assert together["low"] < 0.3 < 0.4 < alone["low"]


def test_a_long_log_is_fitted_on_a_sample_and_stored_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(train, "MAX_FITTED_CASES", 25)
    monkeypatch.setattr(logged_cases, "MAX_EMBEDDED_CASES", 10)
    context = write_items(tmp_path, ITEMS)
    report = train_on(LOG[:30], context)
    assert (report["fitted_cases"], report["log"]["cases"]) == (25, 30)
    assert sum(case.vector is not None for case in get_store(context).read()[1]) == 10
    assert get_ids(ask(context, UNCLE))[0] == "hose"
    reset_shield(context)


def test_a_year_that_is_often_chosen_lifts_its_other_items(demo):
    rows = np.flatnonzero(demo.catalog.number_columns["year"] == 1999)
    cases = [Case("1", {}, demo.ids(rows[:1]))] * 20
    lift = LogIndex(logged_cases.build_logged_cases(cases, demo), demo.catalog).year_lift
    expected_choices = 20 * len(rows) / len(demo)
    assert lift[rows[1]] == lift.max() == pytest.approx(np.log((20 + 5) / (expected_choices + 5)))


def test_export_has_the_users_requests_and_their_conversations_unsigned_turns(shop):
    assert Memory("ann", shop).export()["logged_requests"] == [
        {"conversation": "7", "request": SECRET, "named": [], "chosen": ["iron"]},
        {"conversation": "7", "request": f"{SECRET}, as I said", "named": [], "chosen": ["knife"]},
    ]
    assert shop.data in Memory("ann").data_sets()


@pytest.mark.parametrize("everywhere", [False, True])
def test_forgetting_reaches_the_log_in_memory_on_disk_and_in_a_benchmarks_copy(shop, home, everywhere):
    store = get_store(shop)
    copy = shutil.copytree(store.path.parent, home / "models" / "copy") / store.path.name
    assert "Chosen once for similar" in json.dumps(ask(shop, SECRET, k=16))
    erased = Memory("ann", Context(data="demo", memory="other") if everywhere else shop).forget(everywhere)
    assert erased["entries"] == 2
    assert "Chosen once" not in json.dumps(ask(shop, SECRET, k=16))
    assert b"zanzibar" not in store.path.read_bytes() + copy.read_bytes()
    assert len(store.read_cases_of("bob")) == 1
    shutil.rmtree(copy.parent)


def test_a_log_that_has_lost_every_case_still_serves(shop):
    store = get_store(shop)
    settings, cases = store.read()
    store.save(settings, [case._replace(user="ann") for case in cases])
    Memory("ann", shop).forget()
    assert get_ids(ask(shop, "a kettle", liked=["lamp"]))[0] == "kettle"


def test_the_log_follows_ids_when_the_catalogue_changes(shop):
    write_items(Path(shop.data), [item for item in reversed(ITEMS) if item not in ("hose", "lamp")])
    assert get_ids(ask(shop, RAINY))[0] == "clock"
    assert len(get_ids(ask(shop, UNCLE))) == 3


def test_a_reset_removes_the_weights_the_log_and_its_copies(shop, home):
    folder = get_store(shop).path.parent
    copy = shutil.copytree(folder, home / "models" / "copy")
    assert reset_shield(shop)
    assert all(path.suffix == ".lock" for path in folder.iterdir())
    assert not LogStore(copy).path.exists()
    assert "Chosen" not in json.dumps(ask(shop, UNCLE))
    shutil.rmtree(copy)


def run_sql(statement):
    def harm(path):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(statement)

    return harm


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "is damaged"),
        (lambda path: path.write_bytes(b""), "is damaged"),
        (run_sql("DELETE FROM settings"), "is damaged"),
        (run_sql("UPDATE cases SET named = '['"), "is damaged"),
        (run_sql("UPDATE cases SET vector = x'00' WHERE rowid = 1"), "is damaged"),
        (run_sql("PRAGMA user_version = 2"), "has format 2"),
    ],
)
def test_a_damaged_or_newer_log_is_refused_by_name_and_can_be_reset(shop, harm, message):
    harm(get_store(shop).path)
    with pytest.raises(RecgraphError, match=f"shield-log.db {message}"):
        ask(shop, UNCLE)
    assert reset_shield(shop)


def test_forgetting_says_so_if_a_damaged_log_may_keep_the_user(shop):
    get_store(shop).path.write_text("no database")
    with pytest.raises(RecgraphError, match="may still hold"):
        Memory("ann", shop).forget()
    assert Memory("ann", replace(shop, data="demo", memory="other")).forget()["entries"] == 0


def test_an_evaluation_counts_the_cases_that_the_log_gives_away(shop, tmp_path):
    cases = [
        {"request": UNCLE.upper(), "target": "hose"},
        {"request": "a mat", "target": "mat", "conversation": "7"},
        {"liked": ["lamp"], "target": "feeder"},
        {"request": UNCLE, "target": "mat"},
    ]
    protocol = evaluate(shop.data, ["shield"], "requests", cases=write_cases(tmp_path / "a", cases))[0]["protocol"]
    assert protocol["your_trained_models"] == ["shield.json", "shield-log.db"]
    assert "log holds 3 of the benchmark's 4 cases" in protocol["caveats"][-1]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"conversation": "one"}, r"too few conversations \(1\)"),
        ({"conversation": ["hi"]}, "line 1: The conversation is"),
        ({"conversation_id": "1"}, "Did you mean 'conversation'"),
    ],
)
def test_training_refuses_conversations_that_it_cannot_keep_apart(shop, extra, message):
    with pytest.raises(RecgraphError, match=message):
        train_on([LOG[0] | extra] * 20, shop)


@pytest.mark.parametrize("extra", [{"conversation": "1"}, {"conversation": ["hi"]}, {"conversion": 1}])
def test_a_runs_cases_are_the_same_with_a_conversation_as_without(tmp_path, extra):
    (case,) = read_cases(Path(write_cases(tmp_path / "cases.jsonl", [LOG[0] | extra])))
    assert serialize_case(case) == serialize_case(Case("1", {"request": UNCLE}, ["hose"]))


def test_a_judge_is_shown_what_the_log_chose_and_no_logged_request(shop):
    model, context = script_model(shop)
    ask(context, UNCLE)
    (prompt,) = model.prompts("order")
    assert "Garden Hose | price: 50 {Chosen 16 times for similar requests. Forecast: place 1.}" in prompt
    assert "zanzibar" not in prompt
