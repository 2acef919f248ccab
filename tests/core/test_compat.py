"""Programs written against the first release still work.

release_1/ holds that release's public names with their parameters, the examples of its guides as they were printed,
and an agent made of the tool blocks that they listed. None of it is ever changed.
"""

import inspect
import json
import pkgutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from recgraph.core.compat import MOVED_MODULES
from recgraph.graphs import Chat, method, registry
from tests.scripted import get_codes, get_ids, parse_options, script_model

RELEASE = Path(__file__).with_name("release_1")
PARAMETERS = json.loads((RELEASE / "names.json").read_text())


@pytest.fixture(autouse=True)
def no_registered_methods(monkeypatch):
    monkeypatch.setattr(registry, "_registered_methods", {})


def run_example(name):
    exec((RELEASE / f"{name}.txt").read_text(), names := {"__name__": name})
    return names


@pytest.mark.parametrize("address", PARAMETERS)
def test_a_public_name_is_there_and_takes_the_same_parameters(address):
    found = pkgutil.resolve_name(address)
    assert not inspect.ismodule(found)
    if (released := PARAMETERS[address]) is not None:
        variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
        current = [p for p in inspect.signature(found).parameters.values() if p.kind not in variadic]
        assert [parameter.name for parameter in current[: len(released)]] == released
        assert all(parameter.default is not parameter.empty for parameter in current[len(released) :])


def test_an_old_module_may_be_a_programs_first_import():
    program = "from recgraph.recsys.model_settings import ModelSettings"
    subprocess.run([sys.executable, "-P", "-c", program], check=True)


@pytest.mark.parametrize("old_module", MOVED_MODULES)
def test_no_file_hides_an_alias(old_module):
    assert not hasattr(pkgutil.resolve_name(f"{old_module}:"), "__file__")


def test_the_method_without_a_model_runs():
    assert len(run_example("plain_method")["result"]["items"]) == 5


def test_the_agent_runs_with_its_options(context):
    run_example("agent")
    model, context = script_model(context, critic={"reason": "Too dark.", "verdict": "reject"})
    context = replace(context, options={"second_opinion.tries": 3})
    answer = method("second_opinion").invoke({"user": "7"}, context=context)
    assert ["Too dark." in prompt for prompt in model.prompts("order")] == [False, True, True]
    assert answer["items"][0]["title"] in min(parse_options(model.prompts("order")[-1]).values())
    assert "attempt_limit" in get_codes(answer)


def test_the_chat_examples_run(context, capsys):
    run_example("chat")
    assert "1960" in capsys.readouterr().out
    run_example("chat_method")
    reply = Chat(context, method="plain_talk", k=3).say("a comedy")
    assert ["Comedy" in item["attributes"]["genres"] for item in reply["items"]] == [True] * 3


def test_an_agent_with_a_dictionary_of_the_old_tools_runs(context):
    actions = iter([("halve", "neither"), ("halve", "last"), ("count",), ("past",), ("finish",)])

    def next_action(prompt):
        return {"thought": "Next.", "action": dict(zip(("tool", "input"), next(actions), strict=False))}

    model, context = script_model(context, step=next_action)
    request = {"candidates": ["alien-1979", "casablanca-1942", "jaws-1975", "up-2009"], "liked": ["Heat"]}
    answer = run_example("tool_agent")["graph"].invoke(request, context=context)
    assert get_ids(answer) == ["jaws-1975", "up-2009"]
    assert "failed_tool_call" in get_codes(answer)
    assert "never" not in model.prompts("step")[0]
    assert [line.partition("→ ")[2] for line in model.prompts("order")[0].splitlines() if "→" in line] == [
        "halve(neither): Keep one of them.",
        "halve(last): Kept 2 of 345.",
        "count(): 2 left.",
        "past(): liked Heat",
    ]
