import asyncio
import json
import re
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest
from langgraph.graph import START, StateGraph
from typing_extensions import TypedDict

from recgraph.eval import evaluation
from recgraph.eval.episodes.episode import RecommenderTurn, run_episode
from recgraph.eval.episodes.facts import FactExtractor, ItemFact
from recgraph.eval.metrics.episodes import episode_metrics
from recgraph.eval.reports.summary import summarize
from recgraph.eval.store.run_folder import RunFolder
from recgraph.graphs import Context, ModelError, RecgraphError, register_data, register_method
from recgraph.graphs.registry import CHAT_METHODS
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.text.tokens import extract_terms
from tests.evaluations import evaluate, get_mean, register_function, spell_id, write_cases
from tests.model_server import answer, failure
from tests.scripted import script_model

HOSTED = "deepseek:deepseek-flash"
SIZE = 60
NOUNS = "harbour violin desert robbery orchard glacier circus monastery submarine vineyard".split()
FIRST = {
    "item_id": "1",
    "title": "Winter War",
    "kinds": "War|Comedy|Western",
    "made": 1994,
    "director": "Eva Strand",
    "actors": "Ada Lund|Bo Berg",
    "description": "In winter, Olga hides a trumpet from the smugglers, with no money.",
}


def catalogue(events=None):
    """The first item, and others that share none of its people or words."""
    others = [
        {
            "item_id": str(n),
            "title": f"Thing {spell_id(str(n))}",
            "kinds": ("Drama|Horror", "Comedy|Drama", "Western")[n % 3],
            "made": 1950 + n,
            "director": "Flo Dahl",
            "actors": f"Cy {spell_id(str(n)).title()}|Di Holm",
            "description": f"A story of the {NOUNS[n % 10]} and the {NOUNS[n // 10]}, at some length and in words.",
        }
        for n in range(2, SIZE + 1)
    ]
    items = {name: [item[name] for item in (FIRST, *others)] for name in FIRST}
    columns = ("user_id", "item_id", "rating", "timestamp")
    register_data(
        name := f"data-{uuid4().hex}", items, events and dict(zip(columns, zip(*events, strict=True), strict=True))
    )
    return name


@pytest.fixture(scope="module")
def data():
    return catalogue()


@pytest.fixture
def first(tmp_path):
    """The plan of one episode, whose target is the first item."""
    return {"benchmark": "dialogue", "cases": write_cases(tmp_path / "first.jsonl", [{"target": 1}])}


class Talk(TypedDict, total=False):
    messages: list
    conversation: dict
    items: list
    question: dict | None


def asking(*questions):
    """A conversing method that puts these questions in turn, and shows nothing."""

    def turn(state):
        number = state.get("conversation", {"turn": 0})["turn"]
        field, *values = questions[number % len(questions)]
        reply = {"role": "assistant", "content": f"And the {field}?"}
        asked = {"field": field, "values": values}
        return {"messages": [reply], "items": [], "question": asked, "conversation": {"turn": number + 1}}

    register_method(
        name := f"asking-{uuid4().hex[:8]}", StateGraph(Talk).add_node(turn).add_edge(START, "turn").compile()
    )
    return name


def paging(ask):
    return [item for item in map(str, range(SIZE, 0, -1)) if item not in ask.get("exclude", ())][: ask["k"]]


def said(folder):
    return [turn["said"] for row in folder.rows() for turn in row["transcript"]]


def transcripts(folder):
    return {(row["method"], row["case"]): row["transcript"] for row in folder.rows()}


def test_paging_through_the_catalogue_finds_ten_more_items_each_turn(data):
    methods = [name := register_function(paging), nothing := register_function(lambda ask: [])]
    summary, folder = evaluate(data, methods, "dialogue", simulator="simple")
    assert get_mean(summary, name, "success") == pytest.approx(50 / 60) == summary["protocol"]["chance"]["success"]
    assert get_mean(summary, name, "turns") == 3.5 and get_mean(summary, nothing, "turns") == 6
    assert [get_mean(summary, name, f"recall@10/turn{n}") for n in range(1, 6)] == pytest.approx(np.arange(1, 6) / 6)
    assert summary["results"][nothing]["differences"]["turns"]["mean"] == 2.5
    assert get_mean(summary, name, "leaks") == 0
    text = (folder.path / "transcripts.txt").read_text()
    assert f"Case 45. Target: Thing gaha [45]\n\n--- {name}: found in 2 turns" in text
    assert "Thing gaha (the target)" in text and "Recall by turn" in (folder.path / "table.md").read_text()


def test_a_ranking_method_gets_all_the_words_so_far_and_nothing_of_the_target(data, first):
    asks = []
    _, folder = evaluate(
        data, [register_function(lambda ask: asks.append(ask) or [2 + len(asks)])], **first, simulator="vague", turns=3
    )
    words = said(folder)
    assert asks == [
        {"k": 10, "request": " ".join(words[:turn]), "exclude": ["3", "4"][: turn - 1]} for turn in (1, 2, 3)
    ]


def test_a_list_that_is_too_long_is_cut_and_a_namesake_is_no_hit(tmp_path):
    items = {"item_id": ["1", "2", "3"], "title": ["Hamlet", "Hamlet", "Other"], "year": [1948, 1996, 2000]}
    register_data("namesakes", items)
    cases = write_cases(tmp_path / "cases.jsonl", [{"target": 2}])
    summary, _ = evaluate("namesakes", [name := register_function(lambda ask: [1, 2])], "dialogue", cases=cases, k=[1])
    assert get_mean(summary, name, "success") == 0


def test_the_simple_user_tells_one_vague_fact_a_turn_and_no_word_of_the_title(data, first):
    words = said(evaluate(data, [register_function(lambda ask: [])], **first, simulator="simple", turns=6)[1])
    facts = [re.findall("comedy|western|1990s|hides|trumpet|smugglers", text) for text in words]
    assert facts[0] in (["comedy"], ["western"]) and sorted(map(len, facts)) == [0, 0, 1, 1, 1, 2]
    assert not re.search("(?i)winter|war|olga|money|1994|ada", " ".join(words))


def test_the_simple_user_answers_questions_truthfully(data, first):
    questions = [("kinds", "War"), ("kinds", "Drama"), ("made", "1990s"), ("made", "1980s"), ("actors", "Bo Berg")]
    questions += [("actors",), ("made",), ("title",), ("actors",), ("director",)]
    _, *answers = said(evaluate(data, [asking(*questions)], **first, simulator="simple", turns=11)[1])
    assert [text[:2] for text in answers[:5]] == ["Ye", "No", "Ye", "No", "Ye"] and "Ada Lund" in answers[5]
    assert all(re.match("I don't know|I'm not sure|I can't say", text) for text in answers[6:])


def test_facts_go_by_the_kinds_of_columns_and_are_true(headphones, demo):
    for catalog in headphones.catalog, demo.catalog:
        describer = FactExtractor(catalog)
        for row in range(min(len(catalog), 40)):
            facts = describer.sample_facts(row, np.random.default_rng(row))
            assert facts and all(describer.is_true_of(fact, row) for fact in facts)
            assert not set(extract_terms(catalog.titles[row])) & {
                term for fact in facts for term in extract_terms(fact.keywords)
            }
    facts = FactExtractor(headphones.catalog).sample_facts(1, np.random.default_rng(0))
    assert {ItemFact("wireless", "flag", ()), ItemFact("price", "range", (9.99, 25.0))} <= set(facts)


def test_the_target_is_the_latest_like_and_is_held_out():
    data = catalogue([("ann", "5", 5, 1), ("ann", "7", 5, 2), ("ann", "9", 1, 3), ("bo", "7", 1, 1)])
    _, folder = evaluate(data, [register_function(paging)], "dialogue")
    (case,) = folder.cases()
    assert (case.ask, case.targets, case.history) == ({"user": "ann"}, ["7"], ["5", "9"])
    assert Resources(Context(data=folder.manifest.data)).engine.dataset.interactions.like_counts[6] == 0


def test_an_opening_that_names_the_target_is_a_leak_and_is_not_delivered(data, tmp_path):
    openings = ["Hello. I loved Winter War. Any comedy?", "winter war", "A Winter comedy"]
    cases = write_cases(tmp_path / "cases.jsonl", [{"request": text, "liked": [3], "target": 1} for text in openings])
    summary, folder = evaluate(
        data, [name := register_function(lambda ask: [])], "dialogue", cases=cases, simulator="simple", turns=1
    )
    assert [row["metrics"]["leaks"] for row in folder.rows()] == [1, 1, 0]
    kept, replaced, whole = said(folder)
    assert (kept, whole) == ("Hello. Any comedy?", openings[2]) and re.search("comedy|western", replaced)
    assert get_mean(summary, name, "leaks") == pytest.approx(2 / 3) and "liked" in summary["protocol"]["caveats"][0]


def message(text):
    return answer(json.dumps({"message": text}))


def test_ievalm_knows_the_title_and_the_recommender_never_gets_it(data, first, model_server):
    model_server.play(message("It has a trumpet. I mean Winter War!"))
    asks = []
    method = register_function(lambda ask: asks.append(ask["request"]) or [])
    summary, _ = evaluate(data, [method], **first, simulator="ievalm", user_model=HOSTED, turns=1)
    assert asks == ["It has a trumpet."] and get_mean(summary, method, "leaks") == 1
    assert "Winter War" in str(model_server.requests) and summary["results"][method]["usage"]["calls"] == 1


def test_cshi_never_sees_the_title_and_cites_its_likes(model_server):
    model_server.play(answer("no JSON"))
    data = catalogue([("ann", "42", 5, 1), ("ann", "3", 5, 2), ("ann", "1", 5, 3)])
    plan = {"simulator": "cshi", "user_model": HOSTED, "turns": 2}
    summary, folder = evaluate(data, [name := asking(("made",))], "dialogue", **plan)
    assert said(folder)[1].endswith("1990s. I liked Thing gada.")
    assert len(model_server.requests) == 2 and not re.search("Winter|1994", str(model_server.requests))
    assert summary["results"][name]["notes"] == {"unusable_user_reply": 1}


def test_cshis_model_may_reword_a_fact_but_not_lose_it(data, first, model_server):
    model_server.play(message(worded := "A comedy or a western would be lovely."), message("Anything, really."))
    plan = {"simulator": "cshi", "user_model": HOSTED, "turns": 2}
    summary, folder = evaluate(data, [name := asking(("made",))], **first, **plan)
    assert said(folder)[0] == worded and "1990s" in said(folder)[1]
    assert summary["results"][name]["notes"] == {"unusable_user_reply": 1}


def test_the_search_user_clicks_what_fits_and_gives_up_in_the_end(data, first):
    asks = []
    late = register_function(lambda ask: asks.append(ask) or [3, 6, 9, 1][: len(asks) + 2])
    summary, _ = evaluate(
        data, [late, never := register_function(lambda ask: [3])], **first, simulator="search", turns=9
    )
    scores = {name: found["mean"] for name, found in summary["results"][late]["metrics"].items()}
    assert [scores[name] for name in ("success", "queries", "clicks", "mrr", "give_ups")] == [1, 2, 1, 0.25, 0]
    assert asks[1]["request"].startswith(asks[0]["request"] + ", ") and "exclude" not in asks[1]
    assert get_mean(summary, never, "give_ups") == 1 and 3 <= get_mean(summary, never, "queries") <= 5


def test_a_search_user_that_settles_for_another_item_has_not_succeeded(data, first, model_server):
    model_server.play(
        *(answer(json.dumps(reply)) for reply in ({"query": "brass"}, {"numbers": [1, 7]}, {"stop": True}))
    )
    plan = {"simulator": "search", "user_model": HOSTED}
    summary, folder = evaluate(data, [name := register_function(lambda ask: [3, 1])], **first, **plan)
    assert next(folder.rows())["transcript"] == [{"said": "brass", "reply": "", "items": ["3", "1"], "clicks": ["3"]}]
    assert [get_mean(summary, name, metric) for metric in ("success", "give_ups", "recall@10/turn1")] == [0, 1, 1]


def test_a_failure_mid_episode_is_a_miss_that_keeps_its_transcript(data, first):
    summary, folder = evaluate(data, [name := register_function(lambda ask: [2 // (not ask["exclude"])])], **first)
    assert (
        summary["results"][name]["failures"] == 1 and get_mean(summary, name, "turns") == 6 and len(said(folder)) == 1
    )


def test_the_runner_serves_a_user_with_no_target_until_it_leaves():
    class Browser:
        def say(self, offer):
            return None if offer and "b" in offer.items else ""

        def click(self, offer):
            return offer.items[:1]

    pages = iter([RecommenderTurn(["a"]), RecommenderTurn(["c", "b"]), RecommenderTurn(["d"])])
    transcript = list(run_episode(lambda said: next(pages), Browser(), (), 5, str))
    assert [turn["clicks"] for turn in transcript] == [["a"], ["c"]]
    assert episode_metrics(transcript, ["b"], 2, 5, failed=False)["success"] == 0


def test_sync_async_and_eight_workers_give_the_same_transcripts_and_another_seed_others(data):
    plan = {"benchmark": "dialogue", "methods": ["bm25", *CHAT_METHODS], "limit": 2, "turns": 2, "k": [3]}
    model = script_model(Context())[1].model

    def run(seed=0, is_async=False, **more):
        given, context = plan | more, Context(data=data, model=model, seed=seed)
        result = (
            asyncio.run(evaluation.ainvoke(given, context=context))
            if is_async
            else evaluation.invoke(given, context=context)
        )
        assert not any(scores["failures"] for scores in result["summary"]["results"].values())
        return (Path(result["folder"]) / "transcripts.txt").read_text()

    assert run() == run(is_async=True) == run(concurrency=8) != run(seed=1)


def test_a_run_that_loses_its_credit_resumes_and_pays_for_nothing_twice(data, model_server, tmp_path):
    plan = {"simulator": "cshi", "user_model": HOSTED, "limit": 4, "turns": 2, "concurrency": 1}
    methods, fine = [register_function(lambda ask: [])], message("Something else.")
    model_server.play(*[fine] * 5, failure(402, "no balance"), fine)
    with pytest.raises(ModelError, match="no balance"):
        evaluate(data, methods, "dialogue", out=tmp_path, **plan)
    assert len(list(RunFolder(tmp_path).rows())) == 2
    summary, resumed = evaluate(data, methods, "dialogue", out=tmp_path, **plan)
    assert len(model_server.requests) == 9 and summary["results"][methods[0]]["usage"]["calls"] == 8
    assert transcripts(resumed) == transcripts(evaluate(data, methods, "dialogue", **plan)[1])


def test_the_users_model_counts_towards_the_cost_limit(data, model_server):
    model_server.play(message("Something else."))
    plan = {"simulator": "ievalm", "user_model": HOSTED, "turns": 1}
    cost = evaluate(data, ["random"], "dialogue", limit=1, **plan)[0]["results"]["random"]["usage"]["cost_usd"]
    summary, _ = evaluate(data, ["random"], "dialogue", max_cost=3.5 * cost, **plan)
    assert summary["results"]["random"]["cases"] == 3 and len(model_server.requests) == 1 + 3


def test_runs_with_other_users_are_not_compared(data, first):
    folders = [evaluate(data, ["random"], **first, simulator=name)[1] for name in ("simple", "search")]
    with pytest.raises(RecgraphError, match="differ in simulator"):
        summarize(folders)


@pytest.mark.parametrize(
    ("plan", "named"),
    [
        ({"simulator": "ievalm"}, "needs a model.*--user-model"),
        ({"simulator": "nobody"}, "--simulator is 'nobody'"),
        ({"user_model": HOSTED}, "mixed user has no model"),
        ({"simulator": "simple", "user_model": HOSTED}, "simple user has no model"),
        ({"k": [1, 10]}, "items a turn"),
        ({"negatives": 5}, "--negatives is not for dialogue"),
        ({"benchmark": "next-item", "turns": 2}, "--turns is only for dialogue"),
    ],
)
def test_a_mistaken_plan_is_refused(data, plan, named):
    with pytest.raises(RecgraphError, match=named):
        evaluate(data, ["random"], **{"benchmark": "dialogue"} | plan)


def test_a_catalogue_of_bare_titles_is_refused():
    register_data("bare", {"item_id": ["1", "2"], "title": ["One", "Two"]})
    with pytest.raises(RecgraphError, match="nothing to say"):
        evaluate("bare", ["random"], "dialogue")
