"""Each step of `search`, on ten headphones whose cells are in tests/samples/headphones."""

from dataclasses import replace
from functools import partial

import pytest

from recgraph.cli.output import print_answer
from recgraph.graphs import RecgraphError
from recgraph.graphs.methods.search import graph
from tests.conftest import HEADPHONES
from tests.scripted import fill_schema, get_codes, get_ids, rank_by, script_model

STEPS = ("rewrite", "decompose", "execute", "select", "synthesise")
TWO = {"request": "earbuds under 20 and over-ear headphones under 200, not red", "k": 4}
TWO_PARTS = {"things": ["earbuds under 20", "over-ear headphones under 200"]}
QUENBY = {"request": "by Quenby", "k": 3}


@pytest.fixture
def context(context):
    return replace(context, data=HEADPHONES)


def search(given, context, *steps, **replies):
    """With only those steps on."""
    model, context = script_model(context, **replies)
    options = {f"search.{step}": step in steps for step in STEPS}
    return graph.invoke(given, context=replace(context, options=options)), model


def claim(item="Quenby Basic", field="price", value="9.99", text="It costs 9.99."):
    return {"item": item, "field": field, "value": value, "text": text}


def test_with_no_model_or_with_every_step_off_it_is_one_search(context):
    given = {"request": "for long flights", "k": 5}
    off, model = search(given, context)
    assert get_ids(graph.invoke(given, context=context)) == get_ids(off) and get_ids(off)[0] == "h3"
    assert [(part["queries"], part["steps"]) for part in off["parts"]] == [(["for long flights"], [])]
    assert off["answer"] is None and not model.prompts()


def test_code_writes_a_comparison_that_is_true(context):
    comparison = graph.invoke(QUENBY, context=context)["answer"]
    said = {claim["text"]: (claim["item"], claim["field"], claim["value"]) for claim in comparison["claims"]}
    assert said["Quenby Basic has the lowest price, 9.99."] == ("h6", "price", "9.99")
    assert said["Quenby Studio has the highest price, 89.5."] == ("h4", "price", "89.5")
    assert said["Quenby Commuter alone has style: On-Ear."] == ("h5", "style", "On-Ear")
    assert not {"brand", "battery_hours"} & {field for _, field, _ in said.values()}
    assert comparison["writer"] == "code"


def test_parts_keep_their_own_requirements_share_the_rest_and_take_turns(context):
    answer, _ = search(TWO, context, "decompose", decompose=TWO_PARTS)
    cheap, large = answer["parts"]
    assert (cheap["items"], sorted(large["items"])) == (["h6"], ["h3", "h4"])
    assert get_ids(answer) == ["h6", *large["items"]]
    assert [(constraint["op"], constraint["value"]) for constraint in answer["constraints"]] == [("none", ["Red"])]
    assert len(search(TWO, context, decompose=TWO_PARTS)[0]["parts"]) == 1


def test_a_part_that_nothing_meets_is_reported_and_not_relaxed(context):
    things = ["earbuds under 5", "on-ear headphones"]
    answer, _ = search({"request": " and ".join(things)}, context, "decompose", decompose={"things": things})
    assert sorted(get_ids(answer)) == ["h5", "h8"] and "empty_part" in get_codes(answer)


@pytest.mark.parametrize("things", [["earbuds", "a pony"], ["black", "earbuds"], ["under 30", "black"]])
def test_a_split_that_is_not_at_the_requests_own_joints_is_refused(context, things):
    answer, _ = search({"request": "black earbuds and under 30"}, context, "decompose", decompose={"things": things})
    assert sorted(get_ids(answer)) == ["007", "7"] and "refused_split" in get_codes(answer)


def test_a_model_that_misquotes_several_things_gets_the_cut_before_each_article(context):
    given = {"request": "a pair of earbuds under 10 and some on-ear headphones over 50"}
    answer, _ = search(given, context, "decompose", decompose={"things": ["pair", "a"]})
    assert [part["items"] for part in answer["parts"]] == [["h6"], ["h5"]] and "refused_split" in get_codes(answer)
    assert not search(given, context, "decompose", decompose={"things": ["a pair"]})[0]["items"]


def test_a_slip_is_mended_before_the_search(context):
    answer = graph.invoke({"request": "for the pooll", "k": 1}, context=context)
    assert answer["parts"][0]["queries"] == ["for the pool"] and get_ids(answer) == ["h10"]


@pytest.mark.parametrize(
    ("restated", "used"),
    [("earbuds under 20", True), ("earbuds", False), ("white earbuds under 20", False)],
)
def test_a_rewrite_carries_requirements_over_and_neither_adds_nor_drops_one(context, restated, used):
    messages = [("user", "earbuds"), ("assistant", "How about white ones?"), {"role": "user", "content": "under 20"}]
    reply = {"request": restated, "ideal_item": "small buds"}
    answer, _ = search({"messages": messages}, context, "rewrite", rewrite=reply)
    assert {constraint["field"] for constraint in answer["constraints"]} == ({"style", "price"} if used else {"price"})
    assert ("refused_rewrite" in get_codes(answer)) != used
    assert answer["parts"][0]["queries"][0] == "earbuds under 20"


def test_the_ideal_item_is_searched_beside_the_users_words(context):
    given = {"request": "a present for my niece"}
    places = [
        get_ids(search(given, context, "rewrite", rewrite={"ideal_item": ideal})[0]).index("h10")
        for ideal in ("waterproof, for the pool", "a coiled cable for mixing")
    ]
    assert places[0] < places[1]


def test_only_legal_actions_are_offered_and_six_steps_end_a_part(context):
    answer, model = search({"request": "for travel"}, context, "execute", execute=partial(fill_schema, stubborn=True))
    assert [step.split("(")[0] for step in answer["parts"][0]["steps"]] == ["open", "similar"] * 3
    assert "step_limit" in get_codes(answer)
    on_results, on_item = model.prompts("execute")[:2]
    assert "\nopen:" in on_results and "\nsimilar:" not in on_results
    assert "\nback:" in on_item and "\nsearch:" not in on_item


def test_the_selector_has_a_vote(context):
    given = {"request": "for long flights"}
    last = search(given, context)[0]["items"][-1]
    chosen, _ = search(given, context, "select", order=rank_by(lambda text: not text.startswith(last["title"])))
    assert get_ids(chosen).index(last["id"]) < 9


@pytest.mark.parametrize(
    "false",
    [
        claim(item="Zorblat Max"),
        claim(field="battery_hours"),
        claim(value="9", text="It costs 9."),
        claim(value="59", text="It costs 59."),
        claim(text="It is cheap."),
        claim(text="It costs 9.99 and lasts 30 hours."),
        claim(text="Quenby Studio costs 9.99."),
        claim(field="colours", value="White, Blue", text="It comes in white, blue."),
        claim(field="colours", value="White", text="It comes in white or blue."),
    ],
)
def test_a_claim_that_the_table_does_not_bear_out_is_dropped_counted_and_asked_again_once(context, false):
    answer, model = search(QUENBY, context, "synthesise", synthesise={"claims": [claim(), false]})
    comparison = answer["answer"]
    assert comparison["claims"] == [claim(item="h6")]
    assert comparison["text"].splitlines()[1:] == [f"It costs 9.99. [{get_ids(answer).index('h6') + 1}: price]"]
    assert (comparison["writer"], comparison["proposed"], comparison["dropped"]) == ("model", 4, 2)
    assert ["You got wrong" in prompt for prompt in model.prompts()] == [False, True] and "dropped_claim" in get_codes(
        answer
    )


def test_code_writes_the_comparison_where_no_claim_holds(context):
    answer, _ = search(QUENBY, context, "synthesise", synthesise={"claims": [claim(value="1")]})
    assert answer["answer"]["text"] == graph.invoke(QUENBY, context=context)["answer"]["text"]


@pytest.mark.parametrize("messages", [[{"content": "no role"}], [("assistant", "Hello")], 7])
def test_bad_messages_get_one_message(context, messages):
    with pytest.raises(RecgraphError, match="messages"):
        graph.invoke({"messages": messages}, context=context)


def test_the_command_prints_the_comparison_under_the_list(context, capsys):
    print_answer(answer := graph.invoke(QUENBY, context=context))
    cited = f"    Quenby Basic has the lowest price, 9.99. [{get_ids(answer).index('h6') + 1}: price]\n"
    assert cited in capsys.readouterr().out.partition("Comparison\n")[2]
