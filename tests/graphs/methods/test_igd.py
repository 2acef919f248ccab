import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from langchain_core.tools import ToolException

from recgraph.graphs import Context, RecgraphError, catalog_tools, igd, method, register_method, registry, shield
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.igd.settings import Tuning
from tests.scripted import get_codes, get_ids, parse_options, script_model
from tests.tiny import make_title, write_cycle_data

LARGE = [{"field": "size", "op": "min", "value": 8}]


@pytest.fixture(scope="module")
def tuned(tmp_path_factory, tiny_model):
    """A data set with its model installed."""
    context = Context(data=write_cycle_data(tmp_path_factory.mktemp("cycle")), model="none")
    generators = Resources(context).engine.igd_models
    generators.tune(
        Tuning(model=tiny_model, steps=120, check_every=120, learning_rate=0.01), generators.default_folder.path
    )
    return context


@pytest.mark.parametrize("decoder", ["best-first", "beam", "exact"])
def test_filters_and_seen_items_prune_the_trie(tuned, decoder):
    context = replace(tuned, igd={"decoder": decoder})
    answer = igd.invoke({"liked": ["i8", "i9"], "filters": LARGE, "k": 6}, context=context)
    assert (get_ids(answer), get_codes(answer)) == (["i10", "i11"], ["too_few"])
    nothing = igd.invoke({"liked": ["i8", "i9"], "filters": LARGE, "exclude": ["i10", "i11"]}, context=context)
    assert (get_ids(nothing), get_codes(nothing)) == ([], ["too_few"])


def test_a_candidate_from_outside_is_scored_by_its_title(tuned):
    twin = {"id": "twin", "title": make_title(4)}
    answer = igd.invoke({"liked": ["i3"], "candidates": ["i7", twin, "i0"]}, context=tuned)
    assert (get_ids(answer)[0], len(get_ids(answer))) == ("twin", 3)


def test_with_no_history_it_says_that_popularity_ranks(tuned):
    assert get_codes(igd.invoke({}, context=tuned)) == ["no_history"]


def test_a_new_item_is_reachable_without_tuning_again(tuned, tmp_path):
    folder = Path(shutil.copytree(tuned.data, tmp_path / "grown"))
    with (folder / "items.csv").open("a") as items:
        items.write("new,z y x,99\n")
    path = Resources(tuned).engine.igd_models.default_folder.path
    answer = igd.invoke({"liked": ["i3"], "k": 12}, context=Context(data=str(folder), igd={"tuned": path}))
    assert (get_ids(answer)[0], get_ids(answer)[-1], get_codes(answer)) == ("i4", "new", ["tuned_on_other_data"])


def test_without_smoothing_the_answer_says_what_the_trie_lacks(tiny_model, tmp_path):
    context = Context(data=write_cycle_data(tmp_path, users=4))
    generators = Resources(context).engine.igd_models
    generators.tune(Tuning(model=tiny_model, steps=1, smoothing=0), generators.default_folder.path)
    answer = igd.invoke({"liked": ["i0"], "k": 11}, context=context)
    assert sorted(get_ids(answer)) == [f"i{n}" for n in range(1, 8)]
    assert "never a target: 4" in answer["notes"][0]["message"]


def test_generate_is_a_tool_where_a_model_is_tuned(tuned, cycle_data):
    assert "generate" not in [tool.name for tool in catalog_tools(Context(data=cycle_data))]
    generate = {tool.name: tool for tool in catalog_tools(tuned)}["generate"]
    assert [item["id"] for item in generate.invoke({"history": [make_title(3)], "k": 1})] == ["i4"]
    assert {item["id"] for item in generate.invoke({"history": ["i8"], "filters": LARGE})} == {"i9", "i10", "i11"}
    with pytest.raises(ToolException, match="needs a history"):
        generate.invoke({})


@pytest.mark.parametrize("given", [{}, {"candidates": ["i2", "i4"]}])
def test_shield_leans_to_what_the_tuned_model_expects(tuned, cycle_data, given):
    """Item 3 is as often before item 4 as after item 2, and item-kNN can't tell which."""

    def lead(context):
        scores = {
            item["id"]: item["score"] for item in shield.invoke({"liked": ["i3"], **given}, context=context)["items"]
        }
        return scores["i4"] - scores["i2"]

    assert lead(tuned) > lead(replace(tuned, data=cycle_data))


def test_a_mistyped_setting_gets_a_message(tuned):
    with pytest.raises(RecgraphError, match="Did you mean 'alpha'"):
        igd.invoke({}, context=replace(tuned, igd={"alpa": 0}))


def test_a_program_keeps_its_own_method_of_that_name_and_can_hash_a_context(monkeypatch):
    monkeypatch.setattr(registry, "_registered_methods", {})
    register_method("igd", print)
    assert method("igd") is print
    assert len({Context(igd={"alpha": 0}), Context(igd={"alpha": 0}), Context()}) == 2


def test_a_capable_model_may_call_generate_with_filters(tuned):
    replies = iter([{"tool": "generate", "args": {"history": ["i3"], "filters": ["size>=10"]}}, "done"])
    model, context = script_model(tuned, order={"none_fits": True}, plan=lambda _: next(replies))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("recgraph.graphs.methods.shield.judge.HEAD_SIZE", 2)
        shield.invoke({"request": "something", "liked": ["i1"], "k": 2}, context=context)
    assert len(parse_options(model.prompts("order")[1])) == 2
