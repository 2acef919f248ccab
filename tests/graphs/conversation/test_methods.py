"""What every conversing method promises, and the mechanism that makes each of the published ones what it is."""

import asyncio
import json
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pytest

from recgraph import graphs
from recgraph.graphs import Memory, RecgraphError, register_method, registry
from recgraph.graphs.methods import core
from recgraph.graphs.registry import CHAT_METHODS, LISTED_METHODS, load_chat_graph
from tests.conftest import HEADPHONES
from tests.scripted import (
    KINDS,
    SENSIBLE,
    fill_schema,
    get_codes,
    get_ids,
    parse_options,
    script_model,
    use_small_model,
)

all_methods = pytest.mark.parametrize("name", CHAT_METHODS)
FIVE_TURNS = ["something with sharks and sailors, no horror", "from before 2000", "more", "more", "more"]


def talk(name, context, *messages, call=None, **inputs):
    """The reply to each message. `batch` allows a turn 25 steps."""
    graph, replies = load_chat_graph(name), []
    for message in messages:
        turn = {"messages": [("user", message)], "k": 3, **inputs}
        turn |= {"conversation": replies[-1]["conversation"]} if replies else {}
        replies.append(call(graph, turn) if call else graph.batch([turn], context=context)[0])
    return replies


def text(reply):
    return reply["messages"][-1].text


def test_names_of_all_kinds_are_listed_once_and_each_graph_is_exported():
    assert len({method.name for method in LISTED_METHODS}) == len(LISTED_METHODS)
    assert all(set(asdict(method)) == {"name", "kind", "paper", "differences"} for method in LISTED_METHODS)
    assert set(registry.GRAPHS) <= set(graphs.__all__)
    assert [getattr(graphs, method.name) for method in CHAT_METHODS.values()] == list(
        map(load_chat_graph, CHAT_METHODS)
    )


def test_a_programs_own_names_keep_their_meaning(monkeypatch):
    monkeypatch.setattr(registry, "_registered_methods", {})
    register_method("core", graphs.popular)
    register_method("mine", graphs.macrs)
    assert graphs.method("core") is registry.load_chat_or_ranking_graph("core") is graphs.popular
    assert load_chat_graph("mine") is load_chat_graph("recgraph.graphs.methods.macrs:graph") is graphs.macrs


@pytest.mark.parametrize(
    ("find", "name", "message"),
    [
        (load_chat_graph, "bm25", "does not converse"),
        (load_chat_graph, "cor", "core"),
        (graphs.method, "core", "only converses"),
    ],
)
def test_a_name_of_the_wrong_kind_gets_one_message(find, name, message):
    with pytest.raises(RecgraphError, match=message):
        find(name)


@all_methods
def test_items_are_the_catalogues_meet_every_requirement_and_never_repeat(name, context, demo):
    context = script_model(context)[1]
    Memory("ann", context).add("never show me drama")
    replies = talk(name, context, *FIVE_TURNS, user="ann")
    shown = [item for reply in replies for item in get_ids(reply)]
    assert len(get_ids(replies[-1])) == 3 and len(set(shown)) == len(shown)
    assert all({"Horror", "Drama"}.isdisjoint(demo.item(demo.catalog.rows[i]).attributes["genres"]) for i in shown)
    assert all(item["attributes"]["year"] < 2000 for reply in replies[1:] for item in reply["items"])
    assert json.loads(json.dumps(kept := replies[-1]["conversation"])) == kept


@all_methods
def test_a_title_that_the_model_invents_never_reaches_the_user(name, context):
    """The model slips it into its introduction, and into its reasons for an order. shield asks for no introduction."""
    invented = []

    def introduce(prompt):
        invented.append("introduction")
        return {"message": "Sharks it is. Try Zorblat Returns!"}

    def order(prompt):
        invented.append("reasons")
        reasons = [{"option": number, "reason": "It is like Zorblat Returns."} for number in parse_options(prompt)]
        return {"ranking": list(parse_options(prompt)), "reasons": reasons}

    replies = talk(name, script_model(context, introduce=introduce, order=order)[1], *FIVE_TURNS)
    assert invented
    assert "Zorblat" not in json.dumps([(text(reply), reply["items"]) for reply in replies])
    assert ("ungrounded_reply" in get_codes(replies[-1])) == (name != "shield")


@all_methods
def test_sync_and_async_agree(name, context):
    context = script_model(context)[1]
    sync = talk(name, context, *FIVE_TURNS[:3])
    other = talk(name, context, *FIVE_TURNS[:3], call=lambda g, turn: asyncio.run(g.ainvoke(turn, context=context)))
    assert [(text(reply), reply["conversation"]) for reply in sync] == [
        (text(reply), reply["conversation"]) for reply in other
    ]


@all_methods
@pytest.mark.parametrize("reply", ["I can't help with that.", '{"ranking": [1, 1, 99'])
def test_a_model_that_refuses_or_sends_nonsense_loses_no_turn_and_is_noted(name, context, reply):
    replies = talk(name, script_model(context, **dict.fromkeys(KINDS, reply))[1], *FIVE_TURNS)
    assert len(get_ids(replies[-1])) == 3 and {"unusable_reply", "repaired_list"} & set(get_codes(replies[-1]))


@pytest.mark.parametrize(
    ("name", "script", "calls", "first_list", "code"),
    [
        # The exam, then each turn a parse, a review that rejects all, two rounds of calls, and nothing new to review.
        (
            "shield",
            {"order": {"none_fits": True}, "plan": {"tool": "rank", "args": {"filters": ["year<0"]}}},
            [7, 4, 4, 4, 4],
            1,
            "no_match",
        ),
        # Four plans, each rejected by the critic, and an introduction.
        ("interecagent", {}, [4 * 2 + 1] * 5, 1, "attempt_limit"),
        # Notes, three drafts and the choice to chat. The fifth turn has notes, an order and an introduction.
        ("macrs", {}, [5, 5, 5, 5, 3], 5, "unusable_reply"),
        # A list adds an introduction, and from the second on, a reflection on the one that failed.
        ("macrs", {"act": {"reason": "so", "act": "recommend"}}, [6, 7, 7, 7, 4], 1, "unusable_reply"),
        # It asks until its limit of turns, and then has one try at an introduction.
        ("core", {}, [0, 0, 0, 0, 1], 5, "unusable_reply"),
        # One try at predicates each turn. Once both slots were asked for, an introduction too.
        ("autoconcierge", {}, [1, 1, 2, 2, 2], 3, "unsupported_constraint"),
    ],
    ids=["shield", "interecagent", "macrs-chats", "macrs-lists", "core", "autoconcierge"],
)
def test_a_model_that_never_settles_is_bounded_and_the_fifth_turn_has_a_list(
    name, script, calls, first_list, code, context
):
    """Each message adds a topic and answers no question, so only the method's own limits can bring a list."""
    stubborn = {kind: partial(fill_schema, stubborn=True) for kind, reply in SENSIBLE.items() if reply is fill_schema}
    stubborn["introduce"] = {"message": "and then, and then"}
    stubborn["predicates"] = {"predicates": [{"words": "songs", "category": "Musical"}]}
    context = replace(script_model(context, **stubborn | script)[1], options={"core.questions": "yes-no"})
    replies = talk(name, context, "about friends", "and a journey", "and a secret", "and a city", "and money")
    assert [reply["usage"]["calls"] for reply in replies] == calls
    assert [len(reply["items"]) for reply in replies] == [0] * (first_list - 1) + [3] * (6 - first_list)
    assert code in get_codes(replies[-1])


@all_methods
def test_where_nothing_fits_it_says_so(name, context):
    (reply,) = talk(name, replace(script_model(context)[1], data=HEADPHONES), "earbuds under 2")
    assert not reply["items"] and not reply["question"] and "Nothing fits" in text(reply)


@pytest.mark.parametrize("name", ["interecagent", "macrs"])
def test_those_that_plan_with_a_model_say_that_they_need_one(name, context):
    with pytest.raises(RecgraphError, match="needs a model"):
        talk(name, context, "a comedy")


@pytest.mark.parametrize("name", ["interecagent", "macrs", "autoconcierge"])
def test_it_answers_on_a_real_local_model(name, context):
    (reply,) = talk(name, replace(use_small_model(context), data=HEADPHONES), "for the gym")
    assert text(reply) and reply["usage"]["output_tokens"] > 0


@pytest.fixture
def scored(monkeypatch, context):
    """core on the headphones, with equal scores for the first so many of those still allowed."""

    def equal(count):
        def scores(state, run):
            first = run.allowed & (np.cumsum(run.allowed) <= count)
            return first / first.sum()

        monkeypatch.setattr(core, "score_without_llm", scores)
        return replace(context, data=HEADPHONES, options={"core.questions": "yes-no"})

    return equal


def test_core_asks_what_halves_the_score_unless_a_list_would_rule_out_more(scored):
    """Five of the ten are black, so to ask that removes 0.5. A list of two removes 0.36, and one of three 0.51."""
    (two,), (three,) = (talk("core", scored(10), "recommend something", k=k) for k in (2, 3))
    assert two["question"] == {"field": "colours", "values": ["Black"]} and not two["items"]
    assert len(get_ids(three)) == 3 and not three["question"]


def test_core_prunes_by_the_answer_and_lists_at_its_cap(scored):
    context = scored(10)
    capped = replace(context, options=context.options | {"core.turns": 2})
    assert not talk("core", context, "recommend something", "no", k=1)[-1]["items"]
    (item,) = talk("core", capped, "recommend something", "no", k=1)[-1]["items"]
    assert "Black" not in item["attributes"]["colours"]


def test_core_shows_its_best_to_one_who_will_not_answer(context):
    asked, listed = talk("core", context, "a comedy", "just show me")
    assert asked["question"] and get_ids(listed) == get_ids(talk("shield", context, "a comedy")[0])


def test_autoconcierge_asks_for_each_missing_slot_and_queries_again_on_a_change_of_mind(context):
    replies = talk("autoconcierge", context, "recommend something", "a western", "the 60s", "a comedy instead")
    assert [reply["question"] and reply["question"]["field"] for reply in replies] == ["genres", "year", None, None]
    for reply, genre in zip(replies[2:], ("Western", "Comedy"), strict=True):
        assert reply["items"] and all(genre in item["attributes"]["genres"] for item in reply["items"])
    assert talk("autoconcierge", context, "a western from the 60s")[0]["items"]
    slots = replace(context, options={"autoconcierge.slots": "director+year"})
    assert talk("autoconcierge", slots, "a comedy from the 90s")[0]["question"]["field"] == "director"
    with pytest.raises(RecgraphError, match="'colour'"):
        talk("autoconcierge", replace(context, options={"autoconcierge.slots": "colour"}), "a comedy")


def test_autoconcierge_names_just_the_requirements_that_conflict(context):
    (reply,) = talk("autoconcierge", context, "a comedy with Bill Murray, before 1960")
    assert text(reply).startswith("“with Bill Murray” and “before 1960” don't go together")


@pytest.mark.parametrize(
    ("words", "category", "taken"),
    [("detectives", "Crime", True), ("detectives", "Musical", False), ("a", "Crime", False)],
)
def test_autoconcierge_takes_a_models_predicate_only_if_the_message_bears_it_out(context, words, category, taken):
    context = script_model(context, predicates={"predicates": [{"words": words, "category": category}]})[1]
    (reply,) = talk("autoconcierge", context, "a story of detectives")
    assert [constraint["value"] for constraint in reply["constraints"]] == [["Crime"]] * taken
    assert reply["question"]["field"] == ("year" if taken else "genres")
    assert ("unsupported_constraint" in get_codes(reply)) != taken


@pytest.mark.parametrize("act", ["recommend", "ask", "chat"])
def test_macrs_replies_with_the_draft_that_its_planner_chooses(context, act):
    model, context = script_model(context, act={"reason": "so", "act": act}, asker={"attribute": "year"})
    (reply,) = talk("macrs", context, "a comedy")
    (drafts,) = model.prompts("act")
    assert "- recommend: " in drafts and "- ask: Any decade" in drafts and "- chat: What did you last" in drafts
    done = {"recommend": reply["items"], "ask": reply["question"], "chat": text(reply) == "What did you last enjoy?"}
    assert [name for name in done if done[name]] == [act]


def test_macrs_reflects_on_each_message_and_on_its_strategy_only_after_a_failed_list(context):
    lessons = {"diagnosis": "too safe", "advice": "be bolder", "lesson": "ask sooner"}
    model, context = script_model(context, wants={"wants": ["giggles"]}, strategy=lessons)
    talk("macrs", context, "a comedy", "more like the first one")
    assert not model.prompts("strategy") and "Your notes: giggles" in model.prompts("wants")[1]
    model.asked.clear()
    talk("macrs", context, "a comedy", "none of those")
    for kind, heeded in {"asker": "bolder", "order": "bolder", "chatter": "bolder", "act": "ask sooner"}.items():
        assert [("giggles" in prompt, heeded in prompt) for prompt in model.prompts(kind)] == [
            (True, False),
            (True, True),
        ]


def plan(*calls):
    return {"plan": [{"tool": tool, "input": words} for tool, words in calls]}


def test_interecagent_plans_from_the_dialogue_and_a_second_call_words_what_was_found(context):
    model, context = script_model(context, tool_plan=plan(("filter", "western"), ("look_up", "Unforgiven")))
    replies = talk("interecagent", context, "something dusty", "none of those, pardner")
    assert all("Western" in item["attributes"]["genres"] for reply in replies for item in reply["items"])
    assert all("User: something dusty" in model.prompts(kind)[1] for kind in ("tool_plan", "critic"))
    assert "look_up(Unforgiven): Unforgiven" in model.prompts("introduce")[0] and text(replies[0]).startswith("Try ")


def test_interecagent_may_answer_with_no_tools_but_not_in_the_fifth_turn(context):
    model, context = script_model(context, tool_plan=plan(("reply", "What mood are you in?")))
    *direct, last = talk("interecagent", context, *FIVE_TURNS)
    assert (
        all(not reply["items"] and text(reply).endswith("What mood are you in?") for reply in direct) and last["items"]
    )
    assert ["\nreply:" in prompt for prompt in model.prompts("tool_plan")] == [True] * 4 + [False]
