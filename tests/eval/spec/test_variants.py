"""From lists of values to labelled variants."""

import pytest

from recgraph.eval.spec.igd_variants import build_igd_ablations, expand_igd_settings
from recgraph.eval.spec.variants import Variant, expand_grid, expand_options
from recgraph.graphs import RecgraphError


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


def test_igd_values_are_parsed_so_that_two_spellings_are_one_variant():
    variants = expand_igd_settings({"alpha": ["0.10", 0.1, "0"], "steps": "2"})
    assert labels(variants) == ["igd alpha=0.1", "igd alpha=0"]
    assert (variants[0].method, variants[0].igd) == ("igd", {"alpha": 0.1, "steps": 2})


def test_a_tuned_model_is_ablated_only_in_its_decoding():
    assert labels(build_igd_ablations({"tuned": "somewhere"})) == ["igd alpha=0.2", "igd alpha=0"]
