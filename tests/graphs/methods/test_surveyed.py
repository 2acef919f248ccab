"""What makes each of the surveyed methods that method. Those that learn are in test_learners.py."""

from dataclasses import replace
from uuid import uuid4

import pytest

from recgraph.graphs import RecgraphError, method, register_data
from tests.scripted import get_codes, get_ids, parse_options, rank_by, script_model

FOUR = ["alien-1979", "casablanca-1942", "jaws-1975", "up-2009"]
ACCEPT = {"reason": "Fine.", "verdict": "accept"}
FINISH = {"thought": "Enough.", "action": {"tool": "finish"}}


def in_turn(*replies):
    """The last one repeats."""
    left = list(replies)
    return lambda prompt: left.pop(0) if len(left) > 1 else left[0]


def call(tool, given=None):
    return {"tool": tool} | ({"input": given} if given else {})


def act(tool, given=None):
    return {"thought": f"Try {tool}.", "action": call(tool, given)}


def run(name, ask, context, chosen=None, **replies):
    model, context = script_model(context, **replies)
    return method(name).invoke(ask, context=replace(context, options=chosen)), model


@pytest.fixture
def teas(context):
    """No films. Every green tea is less liked than every black one."""
    titles = [f"{kind} {letter * 3}" for kind in ("Black", "Green") for letter in "bcdfghjklmnp"]
    items = {"item_id": titles, "title": titles, "kind": [title.split()[0] for title in titles]}
    events = [(f"u{user}", title) for user in range(3) for title in titles[:12]]
    events += [("guide", "Green bbb"), ("guide", "Green ccc"), ("guide", "Green ddd")]
    register_data(name := uuid4().hex, items, {"user_id": [u for u, _ in events], "item_id": [i for _, i in events]})
    return replace(context, data=name)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("sequential", "in this order: Heat; Rocky\n\nOptions"),
        ("recency", "in this order: Heat; Rocky\nTheir most recent item: Rocky"),
        ("in-context", "liked Heat, the right first item was Rocky"),
    ],
)
def test_llmrank_has_three_prompts(context, kind, text):
    _, model = run("llmrank", {"liked": ["Heat", "Rocky"], "candidates": FOUR}, context, {"llmrank.prompt": kind})
    assert [text in prompt for prompt in model.prompts()] == [True]


def test_llmrank_merges_the_lists_of_several_shuffles(context):
    lists = iter(["ACJU", "CAJU", "CJAU"])  # C gets 3 + 4 + 4 points, A 4 + 3 + 2 and J 2 + 2 + 3

    def reply(prompt):
        order = next(lists)
        return rank_by(lambda text: order.index(text[0]))(prompt)

    answer, model = run("llmrank", {"candidates": FOUR}, context, {"llmrank.bootstrap": 3}, order=reply)
    assert get_ids(answer) == [FOUR[1], FOUR[0], FOUR[2], FOUR[3]]
    assert len({tuple(parse_options(prompt).values()) for prompt in model.prompts()}) > 1


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"prompt": "recency"}, "names no method. Write METHOD.KEY"),
        ({"llmrnk.prompt": "recency"}, "is for no method. Did you mean 'llmrank'"),
        ({"llmrank.promt": "recency"}, "llmrank can't take promt.*Did you mean 'prompt'"),
        ({"llmrank.bootstrap": 0}, "llmrank can't take bootstrap=0"),
        ({"afl.rounds": 2}, "afl takes no options"),
        ({"limits.steps": "many"}, "limits can't take steps='many'"),
    ],
)
def test_an_option_that_nothing_would_read_is_refused(context, chosen, message):
    with pytest.raises(RecgraphError, match=message):
        run("llmrank", {}, context, chosen)


def test_interecagent_passes_the_bus_along_a_plan_that_uses_a_tool_twice(context):
    plan = {"plan": [call("filter", "comedy"), call("filter", "before 1980"), call("rank")]}
    answer, model = run("interecagent", {"request": "A comedy, and no romance", "k": 3}, context, tool_plan=plan)
    found = [item["attributes"] for item in answer["items"]]
    assert [("Comedy" in attributes["genres"], attributes["year"] < 1980) for attributes in found] == [(True, True)] * 3
    assert [kind for kind, _ in model.asked] == ["tool_plan", "critic"]
    assert "Example plans:\n- “A comedy, and no romance”" in model.prompts("tool_plan")[0]


def test_interecagents_critic_gets_a_new_plan_on_a_fresh_bus(teas):
    plans = in_turn({"plan": [call("filter", "black")]}, {"plan": [call("filter", "green")]})
    critic = in_turn({"reason": "Too strong.", "verdict": "reject"}, ACCEPT)
    answer, model = run("interecagent", {"request": "mild tea"}, teas, tool_plan=plans, critic=critic)
    assert {item["attributes"]["kind"] for item in answer["items"]} == {"Green"}
    assert "Too strong." in model.prompts("tool_plan")[1]


def test_a_failed_call_is_noted_and_a_short_list_is_topped_up(context):
    plan = {"plan": [call("similar", "Zorblat"), call("filter", "before 1950")]}
    answer, _ = run("interecagent", {"request": "old", "candidates": FOUR}, context, tool_plan=plan)
    assert get_ids(answer)[0] == "casablanca-1942" and sorted(get_ids(answer)) == FOUR
    assert {"failed_tool_call", "topped_up"} <= set(get_codes(answer))


@pytest.mark.parametrize(("attribute", "greens"), [("no attribute", 0), ("kind", 10)])
def test_toolrec_retrieves_by_the_attribute_that_the_model_names(context, attribute, greens):
    """Four fans of the user's green tea like each black one, and three each other green one. So the ranker prefers
    black teas, by less than the attribute is worth."""
    titles = [f"{kind} {letter * 3}" for kind in ("Black", "Green") for letter in "bcdfghjklmnp"]
    items = {"item_id": titles, "title": titles, "kind": [title.split()[0] for title in titles]}
    events = [(f"u{user}", title) for user in range(3) for title in titles]
    events += [("u3", title) for title in [*titles[:12], "Green ppp"]]
    users, liked = zip(*events, strict=True)
    register_data(name := uuid4().hex, items, {"user_id": list(users), "item_id": list(liked)})
    teas = replace(context, data=name)
    steps = in_turn(act("retrieve", attribute), FINISH)
    answer, _ = run("toolrec", {"liked": ["Green ppp"]}, teas, surrogate=steps)
    assert sum(item.startswith("Green") for item in get_ids(answer)) == greens


def test_toolrec_reranks_all_that_it_gathered_with_each_list_under_its_source(context):
    steps = in_turn(act("retrieve", "genres"), act("retrieve", "year"), act("rerank", "year"), FINISH)
    _, model = run("toolrec", {"liked": ["Casablanca", "Up"]}, context, surrogate=steps)
    by_year, last = model.prompts("order")
    assert "Go above all by: year" in by_year and len(parse_options(by_year)) > 10
    assert all(f"{source}: " in last for source in ("retrieve(genres)", "retrieve(year)", "rerank(year)"))


def test_recmind_opens_another_path_and_reads_them_all(context):
    replies = {"step": in_turn(act("history"), FINISH), "inspire": {"action": call("tastes", "genres")}}
    _, model = run("recmind", {"liked": ["Unforgiven"], "candidates": FOUR}, context, **replies)
    assert [kind for kind, _ in model.asked] == ["step", "inspire", "step", "order"]
    assert "liked Unforgiven" not in model.prompts("step")[0]
    for prompt in model.prompts()[2:]:
        assert "Path 1. Try history. → history(): liked Unforgiven" in prompt
        assert "Path 2. tastes(genres): " in prompt and "Western (1)" in prompt


def test_recmind_without_branches_is_a_single_chain(context):
    _, model = run("recmind", {"user": "7"}, context, {"recmind.branches": 0})
    assert [kind for kind, _ in model.asked] == ["step", "step", "order"]


def test_a_call_that_was_made_before_ends_the_loop(context):
    answer, model = run("recmind", {}, context, {"recmind.branches": 0}, step=act("search", "sharks"))
    assert len(model.prompts("step")) == 2 and "repeated_call" in get_codes(answer)


def test_macrecs_manager_delegates_and_reads_only_the_report(context):
    replies = {
        "interpret": {"task": "Find a duel."},
        "delegate": in_turn({"action": call("item_analyst", "Jaws")}, FINISH),
        "gather": in_turn({"action": call("fans", "Jaws")}, FINISH),
        "report": {"finding": "A crowd pleaser."},
    }
    _, model = run("macrec", {"request": "a duel", "candidates": FOUR}, context, **replies)
    steps = "interpret thought delegate gather gather report thought delegate order reflector"
    assert [kind for kind, _ in model.asked] == steps.split()
    assert "Find a duel." in model.prompts("gather")[0] and "users liked it" in model.prompts("report")[0]
    (last,) = model.prompts("order")
    assert "item_analyst(Jaws): A crowd pleaser." in last and "users liked it" not in last


def test_macrecs_reflector_restarts_the_manager_with_its_critique(context):
    _, model = run(
        "macrec", {"user": "7"}, context, reflector=in_turn({"reason": "Hasty.", "verdict": "reject"}, ACCEPT)
    )
    again = [prompt for prompt in model.prompts("thought") if "Hasty." in prompt]
    assert "Steps so far" not in again[0] and len(model.prompts("order")) == 2


def test_drdt_tests_its_analysis_on_later_items_in_order_of_time(context):
    revisions = iter(range(1, 9))
    replies = {
        "diverge": {"aspects": ["analysis 0"]},
        "reflect": lambda prompt: {"critique": "Narrow.", "aspects": [f"analysis {next(revisions)}"]},
    }
    _, model = run("drdt", {"liked": ["Heat", "Rocky", "Fargo", "Vertigo"], "candidates": FOUR}, context, **replies)
    assert "Heat" in model.prompts("diverge")[0] and "Rocky" not in model.prompts("diverge")[0]
    *predictions, last = model.prompts("order")
    for step, title in enumerate(["Rocky", "Fargo", "Vertigo"]):
        before, offered = predictions[step].split("Options:")
        assert f"analysis {step}" in before and title not in before and title in offered
        assert f"What came: {title}" in model.prompts("reflect")[step]
    assert "analysis 3" in last


def test_drdt_shows_what_another_user_chose_after_the_same_item(teas):
    _, model = run("drdt", {"liked": ["Green ccc"]}, teas)
    assert "Another user had Green bbb; Green ccc, and next chose Green ddd." in model.prompts("order")[-1]


def test_afls_user_agent_turns_a_pick_down_and_the_recommender_hears_why(context):
    verdicts = in_turn({"reason": "Too scary.", "verdict": "reject"}, ACCEPT)
    ask = {"liked": ["Toy Story"], "candidates": FOUR}
    answer, model = run("afl", ask, context, user_agent=verdicts, pitch={"reason": "A classic."})
    assert get_ids(answer) == [*FOUR[1:], FOUR[0]]
    first, second = model.prompts("order")
    assert f"suggests: {method('itemknn').invoke(ask, context=context)['items'][0]['title']}" in first
    assert "Alien. Recommender: A classic. User: Too scary." in second
    assert "Offer: Casablanca" in model.prompts("user_agent")[1]
