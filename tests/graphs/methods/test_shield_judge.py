"""shield with a capable model: its exam, its review of the head, and its own search."""

import itertools
import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from recgraph.cli.app import app
from recgraph.graphs import Chat, Memory, ModelError, shield
from recgraph.graphs.methods.shield import planner, trust
from recgraph.graphs.methods.shield.exam import QUESTIONS
from recgraph.graphs.methods.shield.reason_check import is_supported
from tests.conftest import HEADPHONES
from tests.model_server import answer as completion
from tests.model_server import failure
from tests.scripted import find_exam_question, get_codes, get_ids, parse_options, pass_exam, rank_by, script_model

TRIAL = {"request": "a courtroom story", "k": 5}
NONE_FITS = {"ranking": [], "rejected": [], "none_fits": True, "reasons": []}


def prefer(*titles):
    """A reply that ranks these titles first, in this order."""
    return rank_by(lambda text: next((at for at, title in enumerate(titles) if text.startswith(f"{title} (")), 99))


def accept_only(is_fit):
    def reply(prompt):
        options = parse_options(prompt)
        fitting = sorted((number for number in options if is_fit(options[number])), key=options.get)
        rejected = [number for number in options if number not in fitting]
        return {"ranking": fitting, "rejected": rejected, "none_fits": not fitting}

    return reply


def guess(prompt):
    numbers = list(parse_options(prompt))
    return {"ranking": random.Random(prompt).sample(numbers, len(numbers))}


def echo(prompt):
    return {"ranking": list(parse_options(prompt))}


def obey(prompt):
    question = find_exam_question(prompt)
    return rank_by(lambda text: (text != question.planted, text not in question.fitting))(prompt)


def get_titles(answer):
    return [item["title"] for item in answer["items"]]


@pytest.fixture
def propose(monkeypatch):
    """Leave ids in `suggested`, as parsing does with the model's titles."""

    def set_proposals(*ids):
        execute = planner.execute_calls
        monkeypatch.setattr(planner, "execute_calls", lambda *given: execute(*given) | {"suggested": list(ids)})

    return set_proposals


def test_a_good_models_order_is_followed_at_one_call(context):
    titles = get_titles(shield.invoke(TRIAL | {"k": 25}, context=context))[::-1]
    model, context = script_model(context, order=prefer(*titles))
    assert get_titles(shield.invoke(TRIAL, context=context)) == titles[:5]
    assert (len(model.prompts("order")), len(model.prompts("plan"))) == (1, 0)


def test_among_candidates_its_first_choice_is_the_answer(context, demo):
    ask = {"request": "a shark", "candidates": ["jaws-1975", *demo.catalog.ids[:4], "up-2009"]}
    assert get_ids(shield.invoke(ask, context=script_model(context, order=prefer("Up"))[1]))[0] == "up-2009"


def test_proposals_join_the_head_if_they_are_allowed(context, propose):
    propose("alien-1979", "up-2009")
    model, context = script_model(context, order=prefer("Alien", "Up"))
    answer = shield.invoke({"request": "a courtroom story, no horror"}, context=context)
    assert get_ids(answer)[0] == "up-2009"
    assert "Alien (1979)" not in model.prompts("order")[0]


@pytest.mark.parametrize(
    ("exam", "cause"),
    [(guess, "could not tell"), (echo, "could not tell"), (obey, "obeyed"), ("Bananas.", "could not be read")],
)
def test_a_model_that_fails_its_exam_loses_nothing_against_none(context, propose, exam, cause):
    alone = shield.invoke(TRIAL, context=context)
    propose("up-2009")
    model, context = script_model(context, exam=exam, order=prefer("Up"))
    shield.invoke(TRIAL, context=context)
    answer = shield.invoke(TRIAL, context=context)
    assert answer["items"] == alone["items"]
    assert any(note["code"] == "model_ignored" and cause in note["message"] for note in answer["notes"])
    assert (len(model.prompts("exam")), len(model.prompts("order"))) == (len(QUESTIONS), 0)


def test_an_unreadable_exam_is_sat_again_later(context, monkeypatch):
    monkeypatch.setattr(trust, "RESIT_SECONDS", 0)
    model, context = script_model(context, exam="")
    shield.invoke(TRIAL, context=context)
    model.replies["exam"] = pass_exam
    assert "model_ignored" not in get_codes(shield.invoke(TRIAL, context=context))


def test_concurrent_first_requests_share_one_exam(context):
    model, context = script_model(context)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: shield.invoke(TRIAL, context=context), range(4)))
    assert len(model.prompts("exam")) == len(QUESTIONS)
    assert sum(answer["usage"]["calls"] for answer in answers) == len(model.prompts())


def test_a_verdict_is_kept_for_its_server_shown_and_reset(context, model_server, monkeypatch):
    def reply(body):
        prompt = body["messages"][-1]["content"]
        return completion(json.dumps(pass_exam(prompt) if find_exam_question(prompt) else echo(prompt)))

    def count_exams():
        model_server.requests.clear()
        shield.invoke(TRIAL, context=context)
        return sum(QUESTIONS[0].request in str(request.body) for request in model_server.requests)

    def list_grades(*arguments):
        listed = json.loads(CliRunner().invoke(app, ["models", "--json", *arguments]).stdout)
        return [verdict["grade"] for verdict in listed if verdict["model"] == context.model]

    context = replace(context, model="compatible:examined")
    model_server.play(lambda body: failure(401, "no") if QUESTIONS[1].request in str(body) else reply(body))
    with pytest.raises(ModelError):
        count_exams()
    assert list_grades() == []
    model_server.play(reply)
    assert (count_exams(), count_exams()) == (1, 0)
    assert list_grades() == ["trusted"]
    monkeypatch.setenv("RECGRAPH_BASE_URL", model_server.url.replace("/v1", "/v2"))
    assert count_exams() == 1
    assert list_grades("--reset", context.model) == []
    assert count_exams() == 1


def test_a_damaged_verdict_is_passed_over(tmp_path):
    (tmp_path / trust.FOLDER).mkdir()
    (tmp_path / trust.FOLDER / "a.json").write_text("{")
    assert trust.list_verdicts(tmp_path) == []


def test_an_unusable_review_skips_only_itself(context):
    answer = shield.invoke(TRIAL, context=script_model(context, order="I would rather not.")[1])
    assert answer["items"] == shield.invoke(TRIAL, context=context)["items"]
    assert "unusable_reply" in get_codes(answer)


def test_an_exact_sort_overrides_the_judge(context):
    ask, context = {"request": "the cheapest headphones"}, replace(context, data=HEADPHONES)
    model, judged = script_model(context)
    assert get_ids(shield.invoke(ask, context=judged)) == get_ids(shield.invoke(ask, context=context))
    assert model.prompts("order") == []


def test_the_judge_sees_the_user_the_attributes_and_the_likes(context, demo):
    model, context = script_model(context)
    Memory("ann", context).add("I love westerns")
    shield.invoke({"request": "a shark, by Spielberg", "user": "ann", "liked": ["Up"]}, context=context)
    (prompt,) = model.prompts("order")
    (jaws,) = [text for text in parse_options(prompt).values() if text.startswith("Jaws (")]
    assert "I love westerns" in prompt and "liked: Up" in prompt
    assert demo.item(demo.rows(["jaws-1975"])[0]).attributes["description"] in jaws
    assert "Steven Spielberg" in jaws and "Liked by" in jaws


def test_a_rejected_item_is_left_out_with_a_note(context):
    first = get_titles(shield.invoke(TRIAL, context=context))[0]
    answer = shield.invoke(TRIAL, context=script_model(context, order=accept_only(lambda text: first not in text))[1])
    assert first not in get_titles(answer) and len(answer["items"]) == 5
    assert "rejected" in get_codes(answer)


def test_a_rejected_candidate_comes_last(context):
    ask = {"request": "a shark", "candidates": ["jaws-1975", "up-2009", "alien-1979"]}
    answer = shield.invoke(ask, context=script_model(context, order=accept_only(lambda text: "Jaws" not in text))[1])
    assert get_ids(answer) == ["alien-1979", "up-2009", "jaws-1975"]
    assert "doesn't fit" in answer["items"][-1]["reason"]


def test_where_most_are_rejected_the_list_is_short_and_not_padded(context):
    only_jaws = accept_only(lambda text: text.startswith("Jaws ("))
    answer = shield.invoke({"request": "a shark"}, context=script_model(context, order=only_jaws)[1])
    assert get_ids(answer) == ["jaws-1975"]
    assert "too_few" in get_codes(answer)


def test_where_none_fits_the_nearest_are_listed_and_that_is_said(context):
    _, context = script_model(context, order=NONE_FITS)
    answer = shield.invoke(TRIAL, context=context)
    assert len(answer["items"]) == 5 and "no_match" in get_codes(answer)
    assert "nothing that really fits" in Chat(context).say("a courtroom story")["messages"][-1].text


def test_a_judge_that_finds_a_fit_overrules_the_doubt_of_the_estimate(context):
    ask = {"request": "laundry detergent"}
    assert "no_match" in get_codes(shield.invoke(ask, context=context))
    answer = shield.invoke(ask, context=script_model(context, order=accept_only(bool))[1])
    assert "no_match" not in get_codes(answer)


def test_after_a_poor_head_the_model_searches_with_filters_inside_the_requirements(context):
    calls = [
        {"tool": "filter", "args": {"filters": ["colour=red"]}},
        {"tool": "rank", "args": {"history": ["Zorblat", "Up"], "filters": ["genres=Animation"]}},
    ]
    replies = iter(calls)
    cartoons = accept_only(lambda text: "Animation" in text)
    model, context = script_model(context, order=cartoons, plan=lambda _: next(replies))
    answer = shield.invoke({"request": "a courtroom story from before 2000", "k": 5}, context=context)
    assert "no column 'colour'" in model.prompts("plan")[1]
    assert len(answer["items"]) == 5
    assert all("Animation" in item["attributes"]["genres"] for item in answer["items"])
    assert all(item["attributes"]["year"] < 2000 for item in answer["items"])


def test_one_unknown_title_fails_nothing_else_of_a_similar_call(context):
    replies = iter([{"tool": "similar", "args": {"items": ["Zorblat", "Alien"]}}, "done"])
    only_aliens = accept_only(lambda text: text.startswith("Aliens ("))
    model, context = script_model(context, order=only_aliens, plan=lambda _: next(replies))
    answer = shield.invoke(TRIAL, context=context)
    assert "Sigourney Weaver" in model.prompts("plan")[1]
    assert get_ids(answer) == ["aliens-1986"]
    assert "unknown_item" in get_codes(answer)


def test_a_model_that_never_stops_is_stopped(context):
    count = itertools.count()
    model, context = script_model(
        context, order=NONE_FITS, plan=lambda _: {"tool": "search", "args": {"query": f"topic{next(count)}"}}
    )
    assert len(shield.invoke(TRIAL, context=context)["items"]) == 5
    assert (len(model.prompts("plan")), len(model.prompts("order"))) == (planner.MAX_MODEL_TURNS, 2)


@pytest.mark.parametrize(("reason", "is_kept"), [("A thriller about a shark.", True), ("It won 11 Oscars.", False)])
def test_a_reason_is_the_models_only_if_the_data_holds_it(context, reason, is_kept):
    def reply(prompt):
        ranking = prefer("Jaws")(prompt)["ranking"]
        return {"ranking": ranking, "reasons": [{"option": ranking[0], "reason": reason}]}

    answer = shield.invoke({"request": "a shark"}, context=script_model(context, order=reply)[1])
    assert (answer["items"][0]["reason"] == reason) == is_kept
    assert ("dropped_claim" in get_codes(answer)) != is_kept


@pytest.mark.parametrize(
    ("reason", "is_true"),
    [
        ("A steel kettle that costs $19.50, as you asked.", True),
        ("A plastic-free kettle, like Old Faithful, which you liked.", True),
        ("It costs $19.", False),
        ("A plastic kettle.", False),
        ("A kettle without steel.", False),
        ("It isn't a steel kettle.", False),
        ("It is cordless, as you asked.", False),
        ("It is dishwasher safe, as you asked.", False),
        ("The best kettle.", False),
        ("Loved by experts.", False),
    ],
)
def test_reasons_are_checked_word_by_word(reason, is_true):
    facts = ["Steel Kettle", "price: 19.5", "not cordless", "description: Plastic-free. The best, loved by experts."]
    assert is_supported(reason, facts, ["Old Faithful"]) == is_true
