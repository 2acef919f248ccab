"""From lists of values to labelled variants."""

import pytest

from recgraph.eval.spec.igd_variants import build_igd_ablations, expand_igd_settings
from recgraph.eval.spec.variants import Variant, expand_grid, expand_options
from recgraph.extend import ModelSettings
from recgraph.graphs import RecgraphError
from recgraph.graphs.runtime.options import resolve_options


class CriticOptions(ModelSettings):
    title = "critic"

    tries: int = 2


def critic(inputs, context):
    """An agent of one's own, which is not registered."""


def plain(inputs, context):
    """One that has no options."""


class Ranker:
    def __init__(self, factors=8):
        pass

    fit = score = None


CRITIC, PLAIN, RANKER = (f"{__name__}:{name}" for name in ("critic", "plain", "Ranker"))


def labels(variants):
    return [variant.label for variant in variants]


def test_a_grid_has_every_combination_and_a_single_value_needs_no_list():
    assert expand_grid({"a": [1, 2], "b": "xy", "c": (3, 4)}) == [
        {"a": 1, "b": "xy", "c": 3},
        {"a": 1, "b": "xy", "c": 4},
        {"a": 2, "b": "xy", "c": 3},
        {"a": 2, "b": "xy", "c": 4},
    ]
    assert expand_grid({}) == [{}]


def test_an_empty_list_is_refused():
    with pytest.raises(RecgraphError, match="The option a has no value"):
        expand_grid({"a": []})


def test_a_method_gets_only_the_options_that_it_reads_and_is_labelled_by_those_that_vary():
    options = {"llmrank.prompt": ["recency", "sequential"], "limits.history": 3}
    assert expand_options(["popular", "llmrank"], options) == [
        Variant("popular", "popular"),
        Variant("llmrank prompt=recency", "llmrank", {"llmrank.prompt": "recency", "limits.history": 3}),
        Variant("llmrank prompt=sequential", "llmrank", {"llmrank.prompt": "sequential", "limits.history": 3}),
    ]


@pytest.mark.parametrize("owner", [CRITIC, "critic"])
def test_an_unregistered_agent_takes_options_by_its_address_or_its_title(owner):
    first, second, other = expand_options([CRITIC, PLAIN], {f"{owner}.tries": ["1", "3"]})
    assert [resolve_options(variant.options, CriticOptions()).tries for variant in (first, second)] == [1, 3]
    assert other == Variant(PLAIN, PLAIN)


def test_an_agent_has_a_variant_for_each_ranker_behind_it_and_for_that_rankers_options():
    options = {"rank.ranker": ["ease", RANKER], "Ranker.factors": [1, 2], "ease.penalty": 5}
    variants = expand_options(["shield", "popular"], options)
    assert labels(variants) == [
        "shield rank.ranker=ease",
        f"shield rank.ranker={RANKER} Ranker.factors=1",
        f"shield rank.ranker={RANKER} Ranker.factors=2",
        "popular",
    ]
    assert variants[0].options == {"rank.ranker": "ease", "ease.penalty": 5}


def test_settings_are_checked_together():
    assert len(expand_options(["sasrec"], {"sasrec.width": 33, "sasrec.heads": [1, 3]})) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"crtic.tries": 1}, "is for no method.*write it as you name the method: module:object.tries"),
        ({f"{PLAIN}.tries": 1}, 'declares no options.*ModelSettings with title = "plain"'),
        ({f"{CRITIC}.triez": 1}, "Did you mean 'tries'"),
        ({f"{CRITIC}.tries": 1, "critic.tries": 2}, "given twice"),
        ({f"{RANKER}.factor": 1}, "Did you mean 'factors'"),
        ({"Ranker.factors": "many"}, "Ranker can't take factors='many'"),
        ({"ease.penalty": [5, -1]}, "ease can't take penalty=-1"),
        ({"itemknn.neighbors": 5}, "None of the methods reads"),
        ({"popular.power": 1}, "popular takes no options"),
        ({"rank.ranker": "bm25"}, "which is no ranker"),
        ({"rank.ranker": CRITIC}, "which is no ranker"),
        ({"rank.rnker": "ease"}, "Did you mean 'ranker'"),
    ],
)
def test_a_wrong_option_is_refused_with_its_remedy(options, message):
    with pytest.raises(RecgraphError, match=message):
        expand_options([CRITIC, PLAIN, RANKER, "ease", "popular"], options)


def test_igd_values_are_parsed_so_that_two_spellings_are_one_variant():
    variants = expand_igd_settings({"alpha": ["0.10", 0.1, "0"], "steps": "2"})
    assert labels(variants) == ["igd alpha=0.1", "igd alpha=0"]
    assert (variants[0].method, variants[0].igd) == ("igd", {"alpha": 0.1, "steps": 2})


def test_a_tuned_model_is_ablated_only_in_its_decoding():
    assert labels(build_igd_ablations({"tuned": "somewhere"})) == ["igd alpha=0.2", "igd alpha=0"]
