"""The fidelity benchmark, and what a simulation's report says of it."""

import re

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score, precision_score

from recgraph.eval.reports.caveats import describe_conditions, list_caveats
from recgraph.eval.reports.summary import summarize
from recgraph.graphs import RecgraphError
from tests.eval.simulation.worlds import (
    get_default_data,
    make_events,
    make_title,
    register_player,
    register_world,
    run,
)
from tests.evaluations import evaluate, get_mean, register_events


def fidelity(methods, model="none", data=None, **plan):
    return evaluate(data or get_default_data(), methods, "fidelity", model, **plan)


@pytest.fixture(scope="module")
def measured():
    """Of a model that takes its user's genre and gives that 5 stars, and of the popularity rule."""
    model, name = register_player()
    return *fidelity(["agent4rec"], name), model


def test_the_scores_are_scikit_learns_at_every_ratio(measured):
    summary, folder, _ = measured
    taken = {(row["method"], row["case"]): row["items"] for row in folder.rows()}
    for name, sampler, ratio in [("agent4rec", "uniform", 1), ("agent4rec", "popular", 3), ("popular", "uniform", 9)]:
        pairs = [
            (item in case.targets, item in taken[name, case.id])
            for case in folder.cases()
            for item in [*case.targets, *case.truth[sampler][:ratio]]
        ]
        for metric, oracle in {"accuracy": accuracy_score, "precision": precision_score, "f1": f1_score}.items():
            assert get_mean(summary, name, f"{metric}@1:{ratio}/{sampler}") == pytest.approx(
                oracle(*zip(*pairs, strict=True))
            )
    assert summary["results"]["agent4rec"]["differences"]["accuracy@1:1/popular"]["low"] > 0


def test_ratings_are_set_against_the_held_out_ones_in_error_and_spread(measured):
    real = np.array(list({user: stars for user, _, stars in make_events()}.values()))
    found = [get_mean(measured[0], "agent4rec", f"rating_{measure}") for measure in ("mae", "rmse", "spread")]
    assert found == pytest.approx([(5 - real).mean(), np.sqrt(((5 - real) ** 2).mean()), 0])
    assert get_mean(measured[0], "agent4rec", "real_spread") == pytest.approx(real.std())


def test_negatives_are_unseen_and_the_prompt_does_not_give_the_real_item_away(measured):
    _, folder, model = measured
    cases, counts = list(folder.cases()), np.bincount([item for _, item, _ in make_events()])
    pages = {tuple(re.findall(r"\] (\w+ tale \w+)", prompt)): prompt for prompt in model.prompts("judge_page")}
    for case in cases:
        drawn = {*case.truth["uniform"], *case.truth["popular"]}
        assert not drawn & {*case.history, *case.targets} and {*case.ask["candidates"]} == {*drawn, *case.targets}
        prompt = pages[tuple(make_title(int(item)) for item in case.ask["candidates"])]
        assert prompt.count(f"{make_title(int(*case.targets))}.") == 1
    assert len({case.ask["candidates"].index(*case.targets) for case in cases}) > 10
    uniform, popular = (
        counts[[int(i) for c in cases for i in c.truth[sampler]]].mean() for sampler in ("uniform", "popular")
    )
    assert popular > 1.2 * uniform


def test_a_model_that_sends_only_nonsense_gets_chance():
    summary, _ = fidelity(["suber"], register_player(rate="yes to all")[1], limit=5)
    assert [get_mean(summary, "suber", f"accuracy@1:{ratio}/uniform") for ratio in (1, 3, 9)] == [0.5, 0.75, 0.9]
    assert (
        get_mean(summary, "suber", "f1@1:1/uniform") == 0 and "rating_mae" not in summary["results"]["suber"]["metrics"]
    )
    assert summary["results"]["suber"]["notes"]["unusable_reply"] == 5


def test_a_report_shows_the_fidelity_of_its_simulator_model_and_data_alone():
    def stated(simulator, model="none", data=None):
        return describe_conditions(run(simulator, ["popular"], model, data or measured_data, users=1, pages=1)[0])[
            "Fidelity"
        ]

    measured_data = register_world(make_events(30))
    summary, folder = run("billp", ["popular"], data=measured_data, users=1, pages=1)
    assert "none was measured" in (folder.path / "report.html").read_text()
    accuracy = get_mean(fidelity(["billp", "suber"], data=measured_data)[0], "billp", "accuracy@1:1/uniform")
    fidelity(["billp"], data=measured_data, limit=3)
    assert stated("billp").startswith(f"on 30 real users, accuracy at 1:1 was {accuracy:.2f} [")
    assert (
        not list_caveats(summary)[0].startswith("With uniform")
        and "little weight" in list_caveats(summarize([folder]))[0]
    )
    others = (
        stated("agent4rec"),
        stated("suber", register_player()[1]),
        stated("billp", data=register_world(make_events(29))),
    )
    assert all(text.startswith("none was measured") for text in others)


def test_data_with_no_ratings_or_categories_is_simulated_and_has_no_rating_error():
    data = register_events([(f"u{user}", (user + step) % 20 + 1) for user in range(12) for step in range(4)], items=20)
    summary, _ = fidelity(["agent4rec", "recagent", "suber"], data=data)
    assert not any("rating" in result["metrics"] or result["failures"] for result in summary["results"].values())
    summary, _ = run("recagent", ["itemknn"], data=data)
    assert not summary["results"]["itemknn"]["failures"] and "Entropy is left out" in " ".join(list_caveats(summary))


@pytest.mark.parametrize(
    ("methods", "plan", "message"), [(["sasrec"], {}, "no simulator"), (["lusim"], {"negatives": 5}, "Leave out --neg")]
)
def test_a_mistake_is_refused(methods, plan, message):
    with pytest.raises(RecgraphError, match=message):
        fidelity(methods, **plan)
