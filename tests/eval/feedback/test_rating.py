import math
from statistics import fmean, pstdev

import numpy as np
import polars as pl
import pytest

from recgraph.core.errors import RecgraphError
from recgraph.eval import evaluation
from recgraph.eval.benchmarks import registry
from recgraph.eval.feedback.metrics import compute_concordance
from recgraph.eval.feedback.rating.baselines import BiasModel
from recgraph.eval.reports.summary import summarize
from recgraph.graphs import Context
from recgraph.graphs.runtime.resources import Resources
from tests.eval.feedback.reviews import (
    SECRET,
    get_shop,
    make_events,
    register_answerer,
    register_chat_model,
    register_shop,
)
from tests.evaluations import evaluate, get_mean

REAL = [event[2] for event in make_events()[4::5]]
TRAINING_MEAN = fmean(event[2] for index, event in enumerate(make_events()) if index % 5 < 4)


def rate_by_genre(inputs):
    """The user's mean rating of the item's genre, or else the lowest."""
    ratings = [past["rating"] for past in inputs["history"] if int(past["item"]) % 3 == int(inputs["item"]) % 3]
    return fmean(ratings or inputs["scale"][:1])


@pytest.fixture(scope="module")
def run():
    replies = iter([None, "four", math.nan, "4", 9, {"rating": 2, "usage": {"calls": 1}}, *[3] * 5])
    methods = {
        "constant": register_answerer(lambda inputs: fmean(REAL)),
        "genre": register_answerer(rate_by_genre),
        "odd": register_answerer(lambda inputs: 1 / 0 if inputs["user"] == "u0" else next(replies)),
    }
    return *evaluate(get_shop(), list(methods.values()), "rating"), methods


def test_a_constant_gets_chance_which_the_reports_show(run):
    summary, folder, methods = run
    least_mae = min(fmean(abs(real - constant) for real in REAL) for constant in range(1, 6))
    assert summary["protocol"]["chance"] == pytest.approx({"rmse": pstdev(REAL), "mae": least_mae, "concordance": 0.5})
    assert get_mean(summary, methods["constant"], "rmse") == pytest.approx(pstdev(REAL))
    assert get_mean(summary, methods["constant"], "concordance") == 0.5
    assert f"(chance) | {pstdev(REAL):.3f} | {least_mae:.3f} | 0.500" in (folder.path / "table.md").read_text()


def test_the_global_mean_is_that_of_the_training_ratings(run):
    summary, _, _ = run
    assert get_mean(summary, "mean", "mae") == pytest.approx(fmean(abs(real - TRAINING_MEAN) for real in REAL))


def test_the_least_error_wins(run):
    summary, _, methods = run
    assert summary["comparisons"]["rmse"]["leader"] == methods["genre"]


def test_what_is_no_rating_is_counted_and_scored_as_the_global_mean(run):
    summary, folder, methods = run
    result = summary["results"][methods["odd"]]
    assert (result["failures"], result["notes"]["no_answer"], result["notes"]["off_scale"]) == (1, 3, 1)
    predictions = [row["metrics"]["prediction"] for row in folder.rows() if row["method"] == methods["odd"]]
    assert sorted(predictions) == pytest.approx(sorted([*[TRAINING_MEAN] * 4, 4, 5, 2, *[3] * 5]))
    assert "in 3 there was no answer" in (folder.path / "table.md").read_text()


def test_runs_resume_and_merge(run, tmp_path):
    _, first, _ = run
    _, second = evaluate(get_shop(), ["user-mean"], "rating", out=tmp_path)
    inputs = {"benchmark": "rating", "methods": ["user-mean"], "out": tmp_path}
    again = evaluation.invoke(inputs, context=Context(data=get_shop(), model="none"))
    assert again["notes"][0]["code"] == "resumed"
    assert "rmse" in summarize([first, second])["results"]["user-mean"]["differences"]


def test_another_scale_scales_every_error():
    stars, _ = evaluate(get_shop(), ["suber"], "rating")
    signed, _ = evaluate(register_shop(make_events(lambda stars: 5 * stars - 15)), ["suber"], "rating")
    for method in ("biases", "suber"):
        assert get_mean(signed, method, "rmse") == pytest.approx(5 * get_mean(stars, method, "rmse"))


def test_no_held_out_rating_or_review_reaches_a_prompt():
    def collect_prompts(events):
        model, name = register_chat_model()
        methods = ["recmind", "macrec", "agent4rec", "suber", "recagent"]
        summary, _ = evaluate(register_shop(events), methods, "rating", name, limit=1, concurrency=1)
        assert [get_mean(summary, method, "prediction") for method in methods] == [4, 4, 4, 2, 4]
        assert sum(result["usage"]["calls"] for result in summary["results"].values()) == len(model.prompts)
        return "\n".join(model.prompts)

    events = make_events()
    prompts = collect_prompts(events)
    assert all(text in prompts for text in ("user_ratings()", "item_ratings()", "related_ratings()", "So many"))
    assert SECRET not in prompts
    assert collect_prompts([(*event[:2], 3.0, "Other") if SECRET in event[3] else event for event in events]) == prompts


def test_an_unreadable_reply_of_a_model_is_counted():
    _, name = register_chat_model(lambda prompt: "Four stars!")
    summary, _ = evaluate(get_shop(), ["recmind", "macrec", "suber"], "rating", name, limit=2)
    for method in ("recmind", "macrec", "suber"):
        assert summary["results"][method]["notes"]["no_answer"] == 2
        assert get_mean(summary, method, "mae") == get_mean(summary, "mean", "mae")


def test_a_copy_of_the_held_out_review_is_held_out_with_its_rating():
    events = [
        ("a", "1", 1.0, "Dull", 1),
        ("a", "2", 4.0, SECRET, 2),
        ("a", "4", 2.0, "At first", 3),
        ("a", "3", 5.0, SECRET, 4),
        ("a", "4", 5.0, SECRET, 4),
    ]
    _, folder = evaluate(register_shop(events), ["mean"], "rating")
    training = Resources(Context(data=folder.manifest.data)).engine.dataset.interactions.frame
    assert training.select("rating", "text").rows() == [(1.0, "Dull"), (4.0, None)]


def test_biases_recover_ratings_that_are_a_sum_of_biases():
    rows = [(user, row, 3.0 + bias + row) for user, bias in (("a", -1), ("b", 1)) for row in range(3)]
    model = BiasModel(pl.DataFrame(rows[:-1], ["user", "row", "rating"], orient="row"), 0, 0)
    assert model.predict("b", 2) == pytest.approx(6, abs=0.01)


def test_concordance_counts_a_tie_as_half_and_skips_equal_real_ratings():
    # Of the five pairs with unequal real ratings, three are in order, one is tied and one is reversed.
    assert compute_concordance(np.array([1, 2, 2, 1.5]), np.array([1, 2, 3, 3])) == pytest.approx(3.5 / 5)


@pytest.mark.parametrize(
    ("methods", "config", "message"),
    [
        (["recmid"], {}, "recmind"),
        (["lusim"], {}, "gives no rating"),
        (["macrec"], {}, "needs a model"),
        (["mean"], {"negatives": 3}, "no use for --negatives"),
        (["mean"], {"baseline": "suber"}, "not among the methods"),
    ],
)
def test_a_mistake_is_refused(methods, config, message):
    with pytest.raises(RecgraphError, match=message):
        evaluate(get_shop(), methods, "rating", **config)


def test_data_without_ratings_is_refused():
    with pytest.raises(RecgraphError, match="too few ratings"):
        evaluate(register_shop(make_events(), ("user_id", "item_id")), ["mean"], "rating")


def test_a_registered_benchmark_may_have_the_same_name(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    registry.register_benchmark("rating", registry.load_benchmark("next-item").prepare)
    summary, _ = evaluate(get_shop(), ["popular"], "rating")
    assert "hr@1" in summary["results"]["popular"]["metrics"]
