import json
from dataclasses import replace

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from benchmarks.redial_cases import make_case, make_title_key
from recgraph.cli import train_shield
from recgraph.eval.spec.cases import Case
from recgraph.eval.train_shield import likelihood
from recgraph.eval.train_shield.examples import TrainingExample, build_training_examples
from recgraph.eval.train_shield.train import train_shield_weights
from recgraph.eval.train_shield.validation import cross_validate
from recgraph.graphs import RecgraphError, shield
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.scoring import weights
from recgraph.recsys.scoring.fusion import CandidateFeatures
from recgraph.recsys.scoring.weights import DEFAULT_WEIGHTS, Fitted
from tests.evaluations import evaluate
from tests.scripted import get_ids


def pair(target, **signals):
    arrays = {name: np.array(values, dtype=float) for name, values in signals.items()}
    return TrainingExample(CandidateFeatures(np.arange(2), ["Red", "Blue"], arrays, "", False, np.zeros(2)), [target])


def test_the_fit_finds_the_ratio_that_the_choices_were_made_by(monkeypatch):
    """Odds of 3 to 1 for a step in meaning, and of 9 to 1 for one in popularity: log 9 is twice log 3."""
    monkeypatch.setattr(likelihood, "LABEL_NOISE_RATE", 0)
    by_meaning = [pair(target, meaning=[1, 0]) for target in (0, 0, 0, 1)]
    by_popularity = [pair(target, popularity=[1, 0]) for target in [0] * 9 + [1]]
    fitted = likelihood.fit_weights([by_meaning + by_popularity], spread=100)
    assert fitted == DEFAULT_WEIGHTS.model_copy(update={"popularity": 2.0})


def test_no_weight_changes_sign():
    assert 0 < likelihood.fit_weights([[pair(1, popularity=[1, 0])] * 50]).popularity < DEFAULT_WEIGHTS.popularity


def test_no_case_is_scored_by_weights_that_saw_it():
    def memorise(sets):
        seen = {int(example.evidence.signals["meaning"][0]) for example in sets[0]}
        (unseen,) = set(range(5)) - seen
        return DEFAULT_WEIGHTS.model_copy(update={"popularity": unseen + 0.5})

    # Case n is a hit only under a popularity above n.
    examples = [pair(1, meaning=[n, 0], popularity=[0, 1]) for n in range(5)]
    assert [scores["hr@1"] for scores in cross_validate([examples], memorise, seed=0)[0]] == [1] * 5


@pytest.mark.parametrize("ask", [{"request": "a heist like Heat", "liked": ["Up"]}, {"request": "zombies"}, {}])
def test_fitting_sees_the_very_list_that_shield_shows(context, demo, ask):
    (example,) = build_training_examples([Case("1", ask, ["up-2009"])], context)
    shown = [(item["id"], item["score"]) for item in shield.invoke(ask, context=context)["items"]]
    assert [(demo.ids([row])[0], score) for row, score in example.evidence.select_slate(DEFAULT_WEIGHTS, 10)] == shown


@pytest.fixture
def shop(tmp_path, context):
    """Everybody likes the Green Kettle."""
    titles = ["Plain Mug", "Blue Kettle", "Green Kettle", "Oak Table"]
    (tmp_path / "items.csv").write_text("item_id,title\n" + "".join(f"{n},{t}\n" for n, t in enumerate(titles)))
    (tmp_path / "interactions.csv").write_text("user_id,item_id\n" + "".join(f"u{n},2\n" for n in range(9)))
    return replace(context, data=str(tmp_path))


def write(path, *cases):
    path.write_text("".join(json.dumps(case) + "\n" for case in cases))
    return path


LIKED_ONE = {"request": "a blue or teal kettle", "target": "2"}


def test_better_weights_are_installed_used_and_removed(shop, tmp_path):
    cases = write(tmp_path / "cases.jsonl", *[LIKED_ONE] * 30, {"request": "a mug", "target": "nowhere"})
    engine, ask = Resources(shop).engine, {"request": "a blue or teal kettle", "k": 1}
    assert get_ids(shield.invoke(ask, context=shop)) == ["1"]
    report = train_shield_weights(cases, shop)
    assert report["installed"] and report["metrics"]["hr@1"]["difference"]["mean"] == pytest.approx(30 / 31)
    assert [note["code"] for note in report["notes"]] == ["unknown_target"]
    assert get_ids(shield.invoke(ask, context=shop)) == ["2"]
    protocol = evaluate(shop.data, ["shield"], "requests", cases=cases)[0]["protocol"]
    assert protocol["your_trained_models"] == ["shield.json"] and "these very cases" in protocol["caveats"][-1]
    others = write(tmp_path / "others.jsonl", LIKED_ONE)
    assert evaluate(shop.data, ["shield"], "requests", cases=others)[0]["protocol"]["caveats"] == []
    assert weights.remove_fitted_weights(engine) and not weights.remove_fitted_weights(engine)
    assert get_ids(shield.invoke(ask, context=shop)) == ["1"]


def command(*arguments):
    app = typer.Typer()
    app.command()(train_shield.shield)
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def test_weights_that_are_no_better_are_not_installed(shop, tmp_path):
    cases = write(tmp_path / "cases.jsonl", *[LIKED_ONE | {"target": "1"}] * 20)
    result = command("--cases", cases, "--data", shop.data, "--model", "none")
    assert "hr@1       1.000   1.000  +0.000" in result.stdout and "nothing was changed" in result.stdout
    assert json.loads(command("--reset", "--data", shop.data, "--json").stdout) == {"removed": False}


@pytest.mark.parametrize(("count", "target", "message"), [(19, "2", "has 19 cases"), (20, "x", "In only 0 of the 20")])
def test_too_few_cases_to_learn_from_are_refused(shop, tmp_path, count, target, message):
    with pytest.raises(RecgraphError, match=message):
        train_shield_weights(write(tmp_path / "cases.jsonl", *[LIKED_ONE | {"target": target}] * count), shop)


def test_the_command_refuses_cases_with_a_reset():
    assert "Give either --cases FILE" in str(command("--reset", "--cases", "x").exception)


def fitted_for(engine, **changes):
    changed = DEFAULT_WEIGHTS.model_copy(update={"vote": 9.0, "popularity": 7.0})
    return Fitted(weights=changed, encoder=engine.encoder.identity, model="a", cases="0", seed=0).model_copy(
        update=changes
    )


def test_a_vote_fitted_for_one_model_does_not_serve_another(shop):
    weights.save_fitted_weights(engine := Resources(shop).engine, fitted_for(engine))
    assert weights.resolve_weights(engine, "a").vote == 9
    assert weights.resolve_weights(engine, "b") == DEFAULT_WEIGHTS.model_copy(update={"popularity": 7.0})


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda text: text[:50], "shield.json is damaged: it is not JSON"),
        (lambda text: "[]", r"shield.json is damaged \(the whole"),
        (lambda text: text.replace("7.0", "NaN"), r"shield.json is damaged \(weights.popularity"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "shield.json has format 2"),
        (lambda text: text.replace("L6", "L12"), "shield.json was fitted with the encoder .*L12"),
    ],
)
def test_a_damaged_or_mismatched_file_is_refused_by_name(shop, harm, message):
    weights.save_fitted_weights(engine := Resources(shop).engine, fitted_for(engine))
    weights.fitted_weights_path(engine).write_text(harm(weights.fitted_weights_path(engine).read_text()))
    with pytest.raises(RecgraphError, match=message):
        shield.invoke({}, context=shop)


@pytest.mark.parametrize("liked", [1, 0])
def test_a_dialogue_gives_a_case_if_its_first_suggestion_was_liked(liked):
    turns = [(7, "Hello there"), (8, "Hi"), (7, "I loved @1"), (8, "Try @2 or @1"), (7, "Thanks")]
    dialogue = {
        "conversationId": "5",
        "initiatorWorkerId": 7,
        "movieMentions": {"1": "The Fly  (1986)", "2": "Up (2009)"},
        "initiatorQuestions": {"2": {"liked": liked}},
        "messages": [{"senderWorkerId": who, "text": text} for who, text in turns],
    }
    case = make_case(dialogue, {make_title_key("Fly, The (1986)"): "10", make_title_key("Up (2009)"): "20"})
    expected = {"id": "5", "request": "Hello there I loved The Fly  (1986)", "liked": ["10"], "target": "20"}
    assert case == (expected if liked else None)
