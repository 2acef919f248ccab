"""What sets apart the four methods that are built from the surveys' descriptions alone."""

from dataclasses import replace

import pytest

from recgraph.graphs import Chat, Memory, method
from recgraph.graphs.methods.recllm.facts import drop_contrasted_taste, find_stated_tastes
from recgraph.graphs.runtime.resources import Resources
from tests.scripted import get_codes, get_ids, parse_options, rank_by, script_model

FOUR = ["alien-1979", "casablanca-1942", "jaws-1975", "up-2009"]
SEASICK = {"new_facts": [{"quote": "I get seasick", "fact": "Gets seasick."}], "outdated": []}
TOLD = {"request": "I get seasick, so something on land", "user": "ann", "candidates": FOUR}


def run(name, ask, context, options=None, **replies):
    model, context = script_model(context, **replies)
    return method(name).invoke(ask, context=replace(context, options=options)), model


def list_facts(context):
    return [entry["text"] for entry in Memory("ann", context).entries() if entry["kind"] == "fact"]


def test_recllm_tells_of_a_new_fact_and_recalls_it_for_a_later_request(context):
    first, _ = run("recllm", TOLD, context, facts=SEASICK)
    _, model = run("recllm", TOLD | {"request": "an adventure"}, context)
    assert "remembered" in get_codes(first)
    assert all("Gets seasick." in model.prompts(kind)[0] for kind in ("manager", "order"))


@pytest.mark.parametrize("way", ["remove", "forget"])
def test_recllms_facts_are_exported_and_erased_with_the_rest_of_memory(context, way):
    run("recllm", TOLD, context, facts=SEASICK)
    memory = Memory("ann", context)
    (entry,) = memory.export()["entries"]
    assert (entry["kind"], entry["text"]) == ("fact", "Gets seasick.")
    if way == "remove":
        memory.remove(entry["id"])
    else:
        memory.forget()
    assert list_facts(context) == []


def test_recllm_stores_no_fact_of_a_user_who_is_forgotten_meanwhile(context):
    def forget_and_reply(prompt):
        Memory("ann", context).forget()
        return SEASICK

    answer, _ = run("recllm", TOLD, context, facts=forget_and_reply)
    assert list_facts(context) == []
    assert {"erased", "remembered"} & set(get_codes(answer)) == {"erased"}


def test_recllm_stores_no_fact_that_the_user_did_not_tell(context):
    answer, _ = run("recllm", TOLD | {"request": "an adventure"}, context, facts=SEASICK)
    assert list_facts(context) == []
    assert "dropped_claim" in get_codes(answer)


def test_recllm_replaces_a_fact_that_a_new_one_contradicts(context):
    run("recllm", TOLD, context, facts=SEASICK)
    cured = {"new_facts": [{"quote": "I sail now", "fact": "Sails."}], "outdated": [1]}
    run("recllm", TOLD | {"request": "I sail now"}, context, facts=cured)
    assert list_facts(context) == ["Sails."]


def test_recllm_recalls_the_nearest_facts_and_not_the_latest(context):
    memory = Resources(context).memory("ann")
    for fact in ("Is afraid of sharks.", *(f"Pays tax number {number}." for number in range(6))):
        memory.add_fact(fact)
    _, model = run("recllm", TOLD | {"request": "a film about the ocean"}, context)
    assert "afraid of sharks" in model.prompts("order")[0]
    assert model.prompts("order")[0].count("Pays tax") == 4


@pytest.mark.parametrize(
    ("message", "facts"),
    [
        ("I love westerns, but tonight a comedy", ["I love westerns"]),
        ("Something light. I can't stand gore, so go easy", ["I can't stand gore"]),
        ("I love the second one", []),
        ("I want a comedy", []),
    ],
)
def test_for_a_small_model_only_stated_tastes_are_facts(message, facts):
    assert find_stated_tastes(message) == facts


def test_for_a_small_model_a_taste_that_is_set_aside_is_no_part_of_the_request():
    assert drop_contrasted_taste("I love westerns, but tonight a comedy") == "tonight a comedy"
    assert drop_contrasted_taste("I love westerns, but not old ones") == "I love westerns, but not old ones"


def test_recllm_shows_the_models_reasons_unless_they_name_another_item(context):
    def explain(prompt):
        reasons = [
            {"option": number, "reason": "It is like Zorblat." if text.startswith("Jaws") else "It is gripping."}
            for number, text in parse_options(prompt).items()
        ]
        return rank_by(str)(prompt) | {"reasons": reasons}

    answer, _ = run("recllm", {"candidates": FOUR}, context, order=explain)
    assert [item["reason"] == "It is gripping." for item in answer["items"]] == [True, True, False, True]
    assert "Zorblat" not in str(answer["items"])


def test_recllm_may_reply_instead_of_searching_until_a_list_is_due(context):
    manager = {"action": "reply", "message": "What do you enjoy?", "queries": ["a film"]}
    chat = Chat(script_model(context, manager=manager)[1], method="recllm")
    replies = [
        chat.say(words) for words in ("about friends", "and a journey", "and a secret", "and a city", "and money")
    ]
    assert "What do you enjoy?" in replies[0]["messages"][-1].text
    assert [bool(reply["items"]) for reply in replies] == [False] * 4 + [True]


def test_hybrid_macrs_searches_by_the_models_query_and_its_conditions(context):
    ask = {"request": "what grandpa watched", "k": 3}
    answer, model = run("hybrid_macrs", ask, context, queries={"queries": ["a western before 1970"]})
    assert all("Western" in item["attributes"]["genres"] for item in answer["items"])
    assert all(item["attributes"]["year"] < 1970 for item in answer["items"])
    assert [kind for kind, _ in model.asked] == ["queries", "reasons"]


@pytest.mark.parametrize(("depth", "first"), [(1, "jaws-1975"), (4, "up-2009")])
def test_hybrid_macrs_sorts_the_first_results_by_the_history(context, depth, first):
    ask = {"liked": ["Toy Story", "Finding Nemo"], "candidates": FOUR}
    queries = {"queries": ["a great white shark"]}
    answer, _ = run("hybrid_macrs", ask, context, {"hybrid_macrs.depth": depth}, queries=queries)
    assert get_ids(answer)[0] == first


def test_hybrid_macrs_may_ask_in_a_conversation(context):
    queries = {"ask_about": "year", "queries": ["a comedy"]}
    reply = Chat(script_model(context, queries=queries)[1], method="hybrid_macrs").say("a comedy")
    assert (reply["question"], reply["items"]) == ({"field": "year", "values": []}, [])


def test_rec4agentverse_hears_the_shortlisted_agents_in_turn_and_selects_among_them(context):
    def make_case(prompt):
        return {"case": "It is in space." if "Your item: Alien" in prompt else "It is a romance.", "decision": "stand"}

    def order(prompt):
        is_selecting = "The agents said" in prompt
        return rank_by(lambda text: -ord(text[0]) if is_selecting else ord(text[0]))(prompt)

    options = {"rec4agentverse.agents": 2}
    answer, model = run("rec4agentverse", {"candidates": FOUR}, context, options, item_agent=make_case, order=order)
    assert ["Alien (stands): It is in space." in prompt for prompt in model.prompts("item_agent")] == [False, True]
    assert get_ids(answer) == [FOUR[1], FOUR[0], FOUR[2], FOUR[3]]
    assert answer["items"][0]["reason"] == "It is a romance."


def test_pms_ranks_what_its_search_agent_finds_and_asks_a_follow_up(context):
    replies = {
        "search_agent": {"action": {"tool": "search", "input": "a great white shark"}},
        "order": rank_by(lambda text: not text.startswith("Jaws")),
        "follow_up": {"attribute": "year"},
    }
    answer, _ = run("pms", {"request": "a romantic wedding comedy"}, context, **replies)
    assert get_ids(answer)[0] == "jaws-1975"
    assert {"code": "follow_up", "message": "Any decade in mind?"} in answer["notes"]


def test_pms_asks_its_follow_up_below_the_list_in_a_conversation(context):
    reply = Chat(script_model(context, follow_up={"attribute": "year"})[1], method="pms").say("a comedy")
    assert (reply["question"]["field"], len(reply["items"])) == ("year", 5)


@pytest.mark.parametrize("system", ["pms", "mas"])
def test_only_mas_gives_its_agents_a_profile_and_tasks(context, system):
    replies = {"shopper": {"profile": "Timid."}, "tasks": {"search_task": "Seek calm.", "product_task": "Weigh calm."}}
    _, model = run("pms", {"candidates": FOUR}, context, {"pms.system": system}, **replies)
    assert ("Profile: Timid.\nYour task: Seek calm." in model.prompts("search_agent")[0]) == (system == "mas")
    assert ("Profile: Timid.\nYour task: Weigh calm." in model.prompts("order")[0]) == (system == "mas")
