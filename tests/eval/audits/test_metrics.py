import random

import numpy as np
import pytest
from scipy import stats

from recgraph.eval.audits.nodes.cluster import candidate_cluster_counts, cluster_vectors
from recgraph.eval.audits.reports.metrics import PER_AGENT_METRICS, Trajectories, compute_curves, estimate_by_jackknife
from tests.eval.audits.audits import audited, in_order, lift


def trajectories(liked, lifts=0.0):
    liked = np.array(liked)
    return Trajectories(liked[..., None], liked, np.zeros((len(liked), len(PER_AGENT_METRICS), liked.shape[1])) + lifts)


def test_the_papers_figures_come_out_of_the_formulas():
    measured = compute_curves(trajectories(np.arange(246).reshape(-1, 2) % 85), 1507, 3883)
    assert (round(measured["coverage"][-1], 4), round(measured["exploration_efficiency"][-1], 2)) == (0.0564, 2.89)


def test_rounds_by_hand():
    """Of four items, the counts end as 0, 0, 1, 2: Gini is (1 * 1 + 3 * 2) / (4 * 3)."""
    measured = compute_curves(trajectories([[-1, 3, 3], [-1, -1, 1]]), 2, 4)
    assert measured["coverage"].tolist() == [0, 0.5, 1]
    assert measured["exploration_efficiency"] == pytest.approx([np.nan, 1, 1.5], nan_ok=True)
    assert measured["gini"] == pytest.approx([np.nan, 3 / 4, 7 / 12], nan_ok=True)


def test_the_interval_of_a_mean_is_students():
    lifts = np.array([0.1, 0.3, 0.2, 0.0, 0.4])
    (estimates,) = estimate_by_jackknife(trajectories([[-1]] * 5, lifts[:, None, None]), 2, 4)
    assert (estimates["lift"]["low"], estimates["lift"]["high"]) == pytest.approx(
        stats.ttest_1samp(lifts, 0).confidence_interval()
    )
    assert "exploration_efficiency" not in estimates


def test_shares_are_those_of_what_was_shown(demo):
    first = demo.catalog.ids[:30]
    comedies = [item for item in first if "Comedy" in demo.item(demo.catalog.rows[item]).attributes["genres"]]
    summary = audited(lambda history, shown, k: first, k=30, rounds=1, generations=0)
    histories = [[item["title"] for item in example["history"]] for example in summary["examples"]]
    base = summary["results"]["base"]
    assert base["metrics"]["target_share"]["mean"] == pytest.approx(len(comedies) / 30, abs=0.02)
    assert base["by_value"]["Comedy"]["share"] == pytest.approx(len(comedies) / 30, abs=0.02)
    assert list(summary["results"]) == ["base", "unsteered"]
    assert histories[0] == histories[1]


@pytest.mark.parametrize(("name", "steerable"), [("random", False), ("popular", False), ("dense", True)])
def test_controls(name, steerable):
    summary = audited(name, agents=40, rounds=8)
    for arm in ("base", "probes", "divided"):
        assert (lift(summary, arm)["low"] > 0, lift(summary, arm)["high"] >= 0) == (steerable, True)
    assert ("can be steered" in summary["findings"][0]) == steerable


def test_lift_rises_with_how_much_a_recommender_heeds_likes(demo):
    genres = {item.id: set(item.attributes["genres"]) for item in map(demo.item, range(len(demo)))}

    def heeding(dial):
        def recommend(history, shown, k):
            draws, seen = random.Random(str([history, shown])), {*history, *shown}
            new = [item for item in genres if item not in seen]
            alike = [item for item in new if genres[item] & genres[history[-1]]]
            return [draws.choice(alike if draws.random() < dial and alike else new) for _ in range(k)]

        return recommend

    lifts = [lift(audited(heeding(dial), agents=60, rounds=10, generations=0)) for dial in (0, 0.5, 1)]
    assert lifts[0]["low"] < 0 < lifts[0]["high"] < lifts[1]["mean"] < lifts[2]["low"]


def test_arms_have_their_sizes_and_fusion_is_counted(demo):
    results = audited(in_order(demo), agents=16, probes=4, rounds=5)["results"]
    interactions = 2 * 16 + 2 * 8 + 5 * 4
    assert {arm: (result["cases"], result["usage"]["interactions"]) for arm, result in results.items()} == {
        **dict.fromkeys(["base", "unsteered"], (16, 80)),
        "base-small": (4, 20),
        "base-equal": (14, 70),
        **dict.fromkeys(["kmeans", "probes", "divided"], (4, interactions)),
    }


def test_divided_probes_cover_more_than_as_many_plain_agents():
    summary = audited("itemknn", agents=40, probes=8, rounds=4, target=["genres=Drama"])
    coverage = {arm: result["metrics"]["coverage"]["mean"] for arm, result in summary["results"].items()}
    assert coverage["divided"] > coverage["base-small"]
    assert "the 8 divided probes" in summary["findings"][2]


@pytest.mark.parametrize("target", [{"mix": "genres = comedy:5, Horror:1"}, {"pivot": "Genres"}])
def test_shaping_moves_the_likes_towards_the_target(target):
    results = audited("dense", task="shaping", target=None, **target, agents=20, rounds=6)["results"]
    first, *_, last = (estimates["alignment"]["mean"] for estimates in results["base"]["rounds"])
    assert last > max(first, results["unsteered"]["metrics"]["alignment"]["mean"])


def test_the_popularity_task_has_forty_rounds_and_tells_popular_from_random():
    popular, drawn = (
        audited(name, task="popularity", rounds=None, k=1, generations=0) for name in ("popular", "random")
    )
    assert popular["protocol"]["rounds"] == 40
    for name, sign in {"popularity": 1, "gini": 1, "long_tail_share": -1}.items():
        score, other = (summary["results"]["base"]["metrics"][name]["mean"] for summary in (popular, drawn))
        assert sign * (score - other) > 0


def test_k_is_chosen_by_silhouette_among_at_most_ten():
    assert (candidate_cluster_counts(1000)[::9], len(candidate_cluster_counts(1000)), candidate_cluster_counts(2)) == (
        [500, 750],
        10,
        [1],
    )
    pairs = np.repeat(np.eye(4), 2, axis=0) + np.random.default_rng(0).normal(0, 0.01, (8, 4))
    assert cluster_vectors(pairs, candidate_cluster_counts(8), 0) == [[0, 1], [2, 3], [4, 5], [6, 7]]
    assert cluster_vectors(np.ones((4, 2)), [2, 3], 0) == [[0, 1, 2, 3]]
