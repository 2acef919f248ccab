"""rah, agentcf and kgla: their lessons, what is stored, and how an evaluation trains them."""

import re
import sqlite3
from dataclasses import replace
from uuid import uuid4

import pytest

from recgraph.eval.reports.tables import render_markdown
from recgraph.graphs import Memory, ModelError, RecgraphError, method, register_data
from recgraph.graphs.api.train import LESSON_BATCH_SIZE, AgentTrainer
from recgraph.graphs.api.training_status import describe_trained_models
from recgraph.graphs.registry import TRAINABLE_AGENTS
from recgraph.graphs.runtime.resources import Resources
from tests.evaluations import evaluate, register_events, register_walkers, spell_id
from tests.model_server import answer
from tests.scripted import KINDS, get_codes, rank_by, script_model, use_small_model

TITLES = ["Assam", "Bancha", "Ceylon", "Darjeeling", "Earl", "Fukamushi"]
EVENTS = [("ann", "Bancha", 5, None), ("ann", "Fukamushi", 5, "grassy"), ("ann", "Earl", 1, None)]
EVENTS += [("bob", "Assam", 5, None), ("bob", "Fukamushi", 5, None), ("cy", "Ceylon", 5, None)]


def register(name, events=EVENTS):
    items = {"item_id": TITLES, "title": TITLES, "kind": ["black", "green", "black", "black", "black", "green"]}
    columns = zip(("user_id", "item_id", "rating", "review"), map(list, zip(*events, strict=True)), strict=True)
    register_data(name, items, dict(columns))


@pytest.fixture
def teas(context):
    register(name := uuid4().hex)
    return replace(context, data=name)


def numbered(field, word):
    """Each reply has a number of its own."""
    count = iter(range(1, 99))
    return lambda prompt: {field: [f"{word} {next(count)}"]}


def texts():
    return {"user_text": numbered("liked_kinds", "taste"), "item_text": numbered("features", "feature")}


def train(name, context, *users, **chosen):
    context = replace(context, options={f"limits.{key}": value for key, value in chosen.items()} or context.options)
    teacher = AgentTrainer(name, context)
    list(teacher.train(users))
    return teacher


def test_rah_revises_traits_until_they_predict_the_real_reaction(teas):
    reactions = iter(["like", "dislike"])
    replies = {"react": lambda _: {"reaction": next(reactions)}, "advise": {"suggestion": "Blame the scent."}}
    model, context = script_model(teas, learn=numbered("dislikes", "trait"), **replies)
    train("rah", context, "ann", lessons=1)
    assert [kind for kind, _ in model.asked] == "perceive learn react advise learn react".split()
    assert "Blame the scent." in model.prompts("learn")[1]
    method("rah").invoke({"user": "ann"}, context=context)
    assert "Dislikes: trait 2" in model.prompts("order")[0] and "Bancha" not in model.prompts("order")[0]


@pytest.mark.parametrize(("merged", "kept"), [(["a", "new"], ["a", "new"]), (["new"], list("abcdef"))])
def test_rah_merges_traits_unless_most_would_be_lost(teas, merged, kept):
    _, context = script_model(teas, learn={"likes": list("abcdef")}, merge={"likes": merged})
    teacher = train("rah", context, "bob")
    assert teacher.store.user_versions("bob")[-1]["likes"] == kept
    assert teacher.report()["repaired"] == (merged != kept)


def test_rah_perceives_an_item_once_for_all_users(teas):
    model, context = script_model(teas)
    train("rah", context, "ann", "bob")
    assert sum("Fukamushi" in prompt for prompt in model.prompts("perceive")) == 1


def test_agentcf_rewrites_both_agents_after_a_wrong_choice_and_tries_again(teas):
    def pick(prompt):
        return rank_by(lambda text: text.startswith("Ceylon") != ("taste 1" in prompt))(prompt)

    model, context = script_model(teas, pick=pick, explain={"reason": "It looked mild."}, **texts())
    train("agentcf", context, "cy")
    assert [kind for kind, _ in model.asked] == "pick explain user_text item_text pick explain item_text".split()
    assert "It looked mild." in model.prompts("user_text")[0] and "taste 1" in model.prompts("item_text")[0]
    assert "Ceylon. feature 1" in model.prompts("pick")[1]


def test_agentcf_carries_one_users_taste_to_another_through_an_item(teas):
    model, context = script_model(teas, **texts())
    teacher = train("agentcf", context, "cy")
    learned = teacher.store.item_descriptions(["Ceylon"])["Ceylon"]
    result = method("agentcf").invoke({"user": "ann"}, context=context)
    assert f"Ceylon. {learned}" in model.prompts("order")[0] and "taste" not in model.prompts("order")[0]
    assert "not_trained" in get_codes(result)


@pytest.mark.parametrize(("recall", "shown"), [("none", []), ("retrieval", ["once said"]), ("history", ["Assam"])])
def test_agentcf_ranks_by_the_users_text_and_what_it_recalls(teas, recall, shown):
    model, context = script_model(teas, **texts())
    latest = train("agentcf", context, "bob").store.user_versions("bob")[-1]
    method("agentcf").invoke({"user": "bob"}, context=replace(context, options={"agentcf.recall": recall}))
    (prompt,) = model.prompts("order")
    assert latest in prompt and [text for text in ("once said", "Assam") if text in prompt] == shown


def test_kgla_gives_paths_as_evidence_in_choosing_rewriting_and_ranking(teas):
    model, context = script_model(teas)
    train("kgla", context, "ann", lessons=1)
    evidence = "Fukamushi shares green with 1 of their likes and is liked by fans of Bancha."
    assert all(evidence in model.prompts(kind)[0] for kind in ("pick", "user_text", "item_text"))
    method("kgla").invoke({"liked": ["Assam", "Earl"]}, context=context)
    assert "Ceylon shares black with 2 of their likes." in model.prompts("order")[0]


@pytest.mark.parametrize("name", TRAINABLE_AGENTS)
def test_training_ends_against_nonsense_and_counts_the_repairs(teas, name):
    _, context = script_model(teas, **dict.fromkeys(KINDS, "I can't help with that."))
    teacher = train(name, context, "bob")
    assert (teacher.report()["lessons"], teacher.report()["repaired"]) == (2, 2)
    assert "not_trained" in get_codes(method(name).invoke({"user": "bob"}, context=context))


@pytest.mark.parametrize("name", TRAINABLE_AGENTS)
def test_a_lesson_is_learned_by_the_real_local_model(teas, name):
    teacher = train(name, use_small_model(teas), "cy")
    assert teacher.store.user_versions("cy")[0] and not teacher.report()["repaired"]


def test_training_resumes_and_gives_the_same_texts_at_any_concurrency(teas):
    def breaking(prompt):
        if "Fukamushi" in prompt.split("You really chose")[1] and not mended:
            raise ModelError("No credit.")
        return {"liked_kinds": [f"taste {len(prompt)}"]}

    (_, context), mended, users = script_model(teas, user_text=breaking), False, ["ann", "bob", "cy"]
    with pytest.raises(ModelError):
        train("agentcf", context, *users)
    teacher, mended = AgentTrainer("agentcf", context), True
    assert teacher.store.trained_pairs() == {("ann", "Bancha"), ("bob", "Assam")}
    assert sum(map(len, teacher.train(users))) == 3
    whole = AgentTrainer("agentcf", replace(context, options={"agentcf.store": "whole"}))
    list(whole.train(users, concurrency=4))
    assert [whole.store.user_versions(user) for user in users] == [teacher.store.user_versions(user) for user in users]


def test_forgetting_a_user_leaves_none_of_their_text_in_the_file(teas):
    def echo(field):
        return lambda prompt: {field: ["xylophone" if "Bancha" in prompt[-20:] or "xylophone" in prompt else "plain"]}

    _, context = script_model(teas, user_text=echo("liked_kinds"), item_text=echo("features"))
    store = train("agentcf", context, "ann").store
    assert store.item_descriptions(["Fukamushi"]) == {"Fukamushi": "xylophone"}
    store.add(
        [{"user": "bob", "item": "Fukamushi", "of_user": "x", "of_item": "xylophone too", "usage": {}, "notes": []}]
    )
    assert Memory("ann", context).forget()["entries"] == 2
    assert b"xylophone" not in store.path.read_bytes() and store.user_versions("bob") == ["x"]


def test_lessons_outlast_new_interactions_and_training_goes_on_from_them(teas):
    _, context = script_model(teas)
    train("rah", context, "cy")
    register(teas.data, [*EVENTS[1:], ("cy", "Assam", 5, None)])
    assert "not_trained" not in get_codes(method("rah").invoke({"user": "cy"}, context=context))
    (model,), (due,) = describe_trained_models(Resources(context).engine)
    assert (model["new_interactions"], due["code"]) == (1, "training_due")
    assert train("rah", context, "cy").store.trained_pairs() == {("cy", "Ceylon"), ("cy", "Assam")}


def test_what_was_learned_otherwise_is_refused_by_name(teas):
    _, context = script_model(teas)
    path = train("rah", context, "cy").store.path
    with pytest.raises(RecgraphError, match=r"trained with the seed 0.*--reset"):
        train("rah", replace(context, seed=1), "bob")
    register(teas.data, EVENTS[:-1])
    with pytest.raises(RecgraphError, match=r"trained on other data.*recgraph train rah --reset"):
        method("rah").invoke({}, context=context)
    sqlite3.connect(path, isolation_level=None).execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(RecgraphError, match="has format 2"):
        method("rah").invoke({}, context=context)
    path.unlink()  # or no later test could erase a user from all of home


def test_an_evaluation_trains_on_its_split_and_its_users_and_reports_the_cost(context):
    data = register_events([(f"u{user}", 10 * user + step) for user in range(9) for step in (1, 2, 3)])
    model, context = script_model(replace(context, data=data))
    summary, folder = evaluate(data, ["rah", "llmrank"], model=context.model, limit=2, negatives=3)
    result, cases = summary["results"]["rah"], list(folder.cases())
    taught = [prompt for kind, prompt in model.asked if kind != "order"]
    seen = {spell_id(item) for case in cases for item in case.history}
    assert set(re.findall(r"Thing (\w+)", " ".join(taught))) == seen
    assert (result["training"]["users"], result["training"]["lessons"]) == (2, 4)
    assert "not_trained" not in result["notes"] and "training" not in summary["results"]["llmrank"]
    assert f"| rah | 0 | 0% | 1 | 11 | {len(taught)} | {11 * len(taught)} |" in render_markdown(summary)
    assert AgentTrainer("rah", context).store.trained_pairs() == set()
    assert Memory(cases[0].id, context).forget()["entries"] >= 2


def test_training_counts_towards_the_cost_limit(model_server):
    model_server.play(answer("nonsense"))
    summary, folder = evaluate(
        register_walkers(30), ["rah"], model="deepseek:deepseek-flash", negatives=3, max_cost=1e-6
    )
    training = summary["results"]["rah"]["training"]
    assert (training["lessons"], training["usage"]["calls"]) == (LESSON_BATCH_SIZE, len(model_server.requests))
    assert training["usage"]["cost_usd"] > 1e-6 and list(folder.rows()) == []
