import math

import pytest

from recgraph.core.errors import RecgraphError
from recgraph.eval.feedback.metrics import compute_diversity, compute_entropy, count_terms
from recgraph.graphs import register_data
from tests.eval.feedback.reviews import (
    GENRES,
    SECRET,
    TOPICS,
    get_shop,
    make_events,
    register_answerer,
    register_chat_model,
    register_shop,
    write_requests,
)
from tests.evaluations import evaluate, get_mean, write_cases

HEADLINE = ["item_match", "like_accuracy", "review_match", "request_match", "accept_accuracy", "choice_accuracy"]


def answer_alike(inputs):
    answers = {"name": "0", "like": True, "review": "So many ghosts", "request": "Any ghosts?", "accept": "Yes."}
    return answers.get(inputs["task"], "neither")


def answer_by_genre(inputs):
    """Knows that a user likes one genre, and that a request is for the genre of the item that it names."""
    genre = int(inputs["liked"][0] if "liked" in inputs else inputs["user"][1:]) % 3
    match inputs["task"]:
        case "like" | "accept":
            return int(inputs["item"]) % 3 == genre
        case "review":
            return TOPICS[int(inputs["item"]) % 3]
        case "request":
            return GENRES[genre]
        case "compare":
            return max(inputs["candidates"], key=lambda item: int(item) % 3 == genre)
    return NotImplemented


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    methods = {"alike": register_answerer(answer_alike), "genre": register_answerer(answer_by_genre)}
    cases = write_requests(tmp_path_factory.mktemp("requests"))
    return *evaluate(get_shop(), [*methods.values(), "suber"], "user-tasks", cases=cases), methods


def test_the_same_answer_to_all_gets_chance_in_every_task(run):
    summary, folder, methods = run
    assert summary["protocol"]["chance"] == dict.fromkeys(HEADLINE, 0.5)
    assert [get_mean(summary, methods["alike"], metric) for metric in HEADLINE] == pytest.approx([0.5] * 6)
    assert "(chance)" + " | 0.500" * 6 in (folder.path / "table.md").read_text()


def test_a_user_who_knows_the_person_beats_chance(run):
    summary, _, methods = run
    assert get_mean(summary, methods["genre"], "like_accuracy") == 1
    assert min(get_mean(summary, methods["genre"], metric) for metric in HEADLINE[1:]) > 0.7


def test_variety_stands_beside_that_of_the_real_people(run):
    summary, _, methods = run
    assert get_mean(summary, methods["alike"], "item_entropy") == 0
    assert get_mean(summary, methods["alike"], "real_item_entropy") > 2
    assert get_mean(summary, methods["alike"], "real_like_rate") == 0.5


def test_an_unusable_answer_is_counted(run):
    summary, _, methods = run
    assert summary["results"][methods["alike"]]["notes"]["no_answer"] == 6


def test_a_simulator_without_a_model_writes_nothing_and_says_so(run):
    summary, _, _ = run
    assert summary["results"]["suber"]["metrics"].keys() & set(HEADLINE) == {*HEADLINE[:2], *HEADLINE[4:]}
    assert any("left out for suber" in caveat for caveat in summary["protocol"]["caveats"])


def test_a_task_that_lacks_its_data_is_left_out_with_a_note():
    summary, _ = evaluate(register_shop(make_events(), ("user_id", "item_id")), ["rules"], "user-tasks", limit=2)
    assert summary["protocol"]["headline"] == ["item_match"]
    left_out = [caveat.split()[0] for caveat in summary["protocol"]["caveats"] if "is left out" in caveat]
    assert left_out == ["BinPref", "OpenPref", "RecRequest", "Feedback"]


def test_no_held_out_answer_reaches_a_prompt(tmp_path):
    def collect_prompts(events):
        model, name = register_chat_model()
        config = {"cases": write_requests(tmp_path), "limit": 1, "concurrency": 1}
        summary, _ = evaluate(register_shop(events), ["agent4rec", "suber", "recagent"], "user-tasks", name, **config)
        assert not any(result["failures"] or "no_answer" in result["notes"] for result in summary["results"].values())
        return model.prompts

    events = make_events()
    prompts = collect_prompts(events)
    assert all("They made the request" in prompt for prompt in prompts if SECRET in prompt)
    changed = [(*event[:2], 6 - event[2], "other words " * 9) if SECRET in event[3] else event for event in events]
    assert collect_prompts(changed) == prompts


def test_requests_need_no_interactions(tmp_path):
    register_data("no-users", {"item_id": list(map(str, range(9))), "title": [f"{name} tale" for name in GENRES * 3]})
    _, name = register_chat_model()
    summary, _ = evaluate("no-users", ["agent4rec"], "user-tasks", name, cases=write_requests(tmp_path), limit=2)
    assert summary["results"]["agent4rec"]["metrics"].keys() >= set(HEADLINE[3:])
    assert not summary["results"]["agent4rec"]["failures"]


def test_a_file_without_requests_is_refused(tmp_path):
    cases = write_cases(tmp_path / "cases.jsonl", [{"user": "u1", "target": "3"}])
    with pytest.raises(RecgraphError, match="both a request and a target"):
        evaluate(get_shop(), ["rules"], "user-tasks", cases=cases)


def test_entropy_and_diversity_are_of_all_texts_together():
    counts = count_terms([["a", "b"], ["a", "c"], []])
    assert compute_entropy(counts) == pytest.approx(1.5)
    assert compute_diversity(counts) == pytest.approx(0.5)
    assert math.isnan(compute_entropy(count_terms([[]])))
