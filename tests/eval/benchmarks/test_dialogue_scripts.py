"""The vague, paraphrasing, fickle and impatient users of `dialogue`."""

import re
from itertools import product

import numpy as np
import pytest
from langgraph.graph import START, StateGraph
from typing_extensions import TypedDict

from recgraph.eval.episodes.scripts.oracle import attach_plans, iter_oracle_lists
from recgraph.eval.episodes.scripts.script import ScriptWriter
from recgraph.eval.episodes.scripts.topics import TopicFinder
from recgraph.eval.episodes.scripts.wishes import match_meaning
from recgraph.eval.metrics.leakage import TitleLeakDetector
from recgraph.eval.spec.cases import Case
from recgraph.eval.spec.episode import USER_KINDS
from recgraph.graphs import Context, register_data, register_method
from recgraph.graphs.runtime.resources import Resources
from tests.evaluations import evaluate, get_mean, register_function, spell_id, write_cases

GENRES = ("Comedy", "Horror", "Western")
DECADES = (1960, 1970, 1980, 1990)
TOPICS = ("doctor", "shark", "submarine", "wedding")
GRID = {str(number): cell for number, cell in enumerate(product(GENRES, DECADES, TOPICS), 1)}
"""One item for each genre, decade and topic, so that it takes all three to name one."""


@pytest.fixture(scope="module")
def grid():
    items = {
        "item_id": list(GRID),
        "title": [f"Thing {spell_id(item)}" for item in GRID],
        "genre": [genre for genre, _, _ in GRID.values()],
        "year": [decade + 4 for _, decade, _ in GRID.values()],
        "description": [f"It is all told at some length, and it is about a {topic}." for _, _, topic in GRID.values()],
    }
    register_data("dialogue-grid", items)
    return "dialogue-grid"


@pytest.fixture
def first(tmp_path):
    """The plan of one episode, whose target is a comedy of 1964 about a doctor."""
    return {"benchmark": "dialogue", "cases": write_cases(tmp_path / "first.jsonl", [{"target": 1}]), "k": [1]}


def configure(simulator, turns=5):
    return {"simulator": simulator, "turns": turns, "user_model": "none"}


def write_scripts(engine, simulator, k, count, turns=5):
    """Each of the first items' rows, with the script of a user who wants it."""
    writer = ScriptWriter(engine, configure(simulator, turns), k, TitleLeakDetector(engine.catalog.titles))
    return [
        (row, writer.write_script(Case(item, {}, [item]), 0)) for row, item in enumerate(engine.catalog.ids[:count])
    ]


def list_messages(folder):
    return [turn["said"] for row in folder.rows() for turn in row["transcript"]]


def page(ask):
    return [item for item in reversed(GRID) if item not in ask.get("exclude", ())][: ask["k"]]


class Talk(TypedDict, total=False):
    messages: list
    conversation: dict
    items: list
    question: dict | None


def register_asker(field, *values):
    """A conversing method that always puts one question, and shows nothing."""

    def turn(state):
        reply = {"role": "assistant", "content": "Well?"}
        return {"messages": [reply], "items": [], "question": {"field": field, "values": values}, "conversation": {}}

    name = "-".join(["asker", field, *values]).lower()
    register_method(name, StateGraph(Talk).add_node(turn).add_edge(START, "turn").compile())
    return name


@pytest.mark.parametrize("kind", USER_KINDS)
def test_what_a_user_ends_up_wanting_fits_the_target_and_one_list_and_gives_no_title_away(kind, demo, headphones):
    for engine, k in (demo, 10), (headphones, 2):
        catalog = engine.catalog
        detector = TitleLeakDetector(catalog.titles)
        for row, script in write_scripts(engine, kind, k, 12):
            lines = [line for turn in script.turns for line in turn]
            wishes = []
            for line in lines:
                wishes = [wish for wish in wishes if wish != line.retracts] + [line.wish]
            fitting = match_meaning(catalog, [constraint for wish in wishes for constraint in wish.meaning])
            assert fitting[row]
            assert fitting.sum() <= k
            assert not detector.has_leak(" ".join(line.text for line in (*lines, *script.spare_lines)), row)


@pytest.mark.parametrize("turns", [1, 2, 5])
def test_the_oracle_finds_every_target_however_few_the_turns(grid, turns):
    engine = Resources(Context(data=grid)).engine
    cases = [Case(item, {}, [item]) for item in list(GRID)[::2]]
    assert all(case.truth["oracle_turns"] for case in attach_plans(cases, engine, configure("mixed", turns), 1, 0))


def test_the_oracle_learns_of_the_target_only_from_what_has_been_said(grid):
    engine = Resources(Context(data=grid)).engine
    ((_, script),) = write_scripts(engine, "paraphrasing", 1, 1)
    everything = np.ones(len(GRID), dtype=bool)
    (after_genre,) = iter_oracle_lists(engine.catalog, script.turns[:1], everything, 48, np.random.default_rng(0))
    assert set(after_genre) == {item for item, cell in GRID.items() if cell[0] == "Comedy"}


def test_a_reader_of_the_words_alone_reaches_the_ceiling(grid):
    """Its knowledge of English is written out here, so that a sentence can't differ from its recorded meaning."""
    cues = {
        "Comedy": "laugh|jokes",
        "Horror": "nightmares|frighten",
        "Western": "cowboys|frontier",
        1960: "sixties",
        1970: "seventies",
        1980: "eighties",
        1990: "nineties",
        "doctor": "medic|the sick",
        "shark": "big fish",
        "submarine": "undersea",
        "wedding": "the knot",
    }

    def read(ask):
        wanted = {value for value, cue in cues.items() if re.search(cue, ask["request"])}
        return [item for item, cell in GRID.items() if wanted <= set(cell) and item not in ask["exclude"]]

    plan = {"simulator": "paraphrasing", "k": [1], "limit": 12}
    summary, folder = evaluate(grid, [reader := register_function(read)], "dialogue", **plan)
    assert get_mean(summary, reader, "success") == summary["protocol"]["oracle_success"] == 1
    assert not re.search(rf"(?i){'|'.join([*GENRES, *TOPICS])}|\d", " ".join(list_messages(folder)))


def test_the_ceiling_falls_where_the_catalogue_cant_tell_items_apart():
    items = {"item_id": list("123456"), "title": [f"Thing {spell_id(item)}" for item in "123456"], "year": [1990] * 6}
    register_data("dialogue-twins", items)
    summary, _ = evaluate("dialogue-twins", ["random"], "dialogue", simulator="vague", k=[1], turns=1)
    ceiling = summary["protocol"]["oracle_success"]
    assert ceiling < 1
    assert f"The ceiling of success is {ceiling:.3f}" in " ".join(summary["protocol"]["caveats"])


def test_a_method_that_ignores_its_input_gets_chance_with_each_kind_of_user(grid):
    summary, folder = evaluate(grid, [name := register_function(page)], "dialogue", k=[4])
    cases = list(folder.cases())
    shown_counts = [4 * len(case.truth["says"]) for case in cases]
    is_reached = [int(case.id) > 48 - count for case, count in zip(cases, shown_counts, strict=True)]
    assert set(shown_counts) == {8, 12, 20}
    assert summary["protocol"]["chance"]["success"] == pytest.approx(np.mean(shown_counts) / 48)
    assert get_mean(summary, name, "success") == pytest.approx(np.mean(is_reached))
    assert get_mean(summary, name, "success") == pytest.approx(summary["protocol"]["chance"]["success"], abs=0.07)
    assert set(summary["results"][name]["groups"]) >= set(USER_KINDS)


def test_a_vague_user_first_offers_a_choice_and_a_long_period(grid):
    for row, script in write_scripts(Resources(Context(data=grid)).engine, "vague", 1, 4):
        genre, period, *_ = (line for turn in script.turns for line in turn)
        assert len(re.findall("comedy|horror|western", genre.text)) == 2 and GRID[str(row + 1)][0].lower() in genre.text
        low, high = (constraint["value"] for constraint in period.wish.meaning)
        assert high - low >= 19


def test_a_fickle_user_asks_for_what_the_target_is_not_and_later_takes_it_back(demo):
    change_counts = set()
    for row, script in write_scripts(demo, "fickle", 10, 12):
        changes = [line for turn in script.turns[1:3] for line in turn if line.retracts]
        change_counts.add(len(changes))
        assert changes[0].retracts in [line.wish for line in script.turns[0]]
        assert changes[-1].retracts.field == changes[-1].wish.field
        assert not match_meaning(demo.catalog, changes[-1].retracts.meaning)[row]
    assert change_counts == {1, 2}


def test_an_impatient_user_leaves_early_and_at_once_if_a_list_is_repeated(grid, tmp_path):
    cases = write_cases(tmp_path / "cases.jsonl", [{"target": 1}] * 6)
    methods = [pager := register_function(page), parrot := register_function(lambda ask: [48])]
    summary, folder = evaluate(grid, methods, "dialogue", cases=cases, simulator="impatient")
    assert {(row["method"], len(row["transcript"])) for row in folder.rows()} == {(pager, 2), (pager, 3), (parrot, 2)}
    assert get_mean(summary, pager, "give_ups") == 1
    assert "not found; the user left after 3 turns" in (folder.path / "transcripts.txt").read_text()


def test_a_question_is_answered_in_the_users_manner_and_costs_no_wish(grid, first):
    askers = [register_asker("description"), register_asker("year", "1970s"), register_asker("title")]
    _, folder = evaluate(grid, askers, **first, simulator="paraphrasing", turns=3)
    messages = {row["method"]: [turn["said"] for turn in row["transcript"]] for row in folder.rows()}
    topic, decade, unknown = (messages[asker] for asker in askers)
    assert re.search("(medic|the sick).*sixties", topic[1])
    assert re.match("As I said|Still", topic[2])
    assert re.match("No.*sixties", decade[1])
    assert re.match("(I don't know|No idea|I'm not sure).*sixties", unknown[1])


def test_a_real_opening_comes_first_and_the_rest_is_still_enough(grid, tmp_path):
    cases = write_cases(tmp_path / "cases.jsonl", [{"request": "Hello there", "target": 1}])
    summary, folder = evaluate(grid, [register_function(page)], "dialogue", cases=cases, k=[1], turns=2)
    assert list_messages(folder)[0] == "Hello there"
    assert summary["protocol"]["oracle_success"] == 1


def test_a_run_with_the_simple_user_resumes_though_its_command_names_no_simulator(grid, first, tmp_path):
    method = register_function(page)
    evaluate(grid, [method], **first, simulator="simple", out=tmp_path / "run")
    assert evaluate(grid, [method], **first, out=tmp_path / "run")[0]["protocol"]["simulator"] == "simple"
    assert evaluate(grid, [method], **first)[0]["protocol"]["simulator"] == "mixed"


def test_topics_are_the_nouns_of_a_description_with_their_articles():
    text = "A retired sailor hides an orphan from the smugglers, and flees with a crate of honey to Lisbon."
    assert list(TopicFinder([text]).find_topics(text).values()) == ["a sailor", "an orphan", "smugglers", "honey"]
