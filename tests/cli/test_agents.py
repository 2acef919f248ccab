"""Methods' options and training from the command line, and the guide to adding a method."""

import json
import re

import pytest

from tests.evaluations import register_walkers
from tests.scripted import rank_by, script_model


def test_set_reaches_the_method(run, context):
    model, context = script_model(context)
    run(f"recommend --liked Heat --method llmrank --set llmrank.prompt=recency --model {context.model} --no-cache")
    assert "Their most recent item: Heat" in model.prompts()[0]


def test_an_evaluation_compares_each_value_of_an_option_and_counts_repairs(run, context, tmp_path):
    model, context = script_model(context, order=lambda prompt: "" if "most recent" in prompt else rank_by(str)(prompt))
    command = (
        f"eval next-item --methods llmrank,popular --data {register_walkers(12)} --model {context.model} --limit 2"
    )
    command += f" --negatives 3 --out {tmp_path} --json --set llmrank.prompt=sequential,recency"
    results = json.loads(run(f"{command} --set llmrank.bootstrap=2")[1])["results"]
    assert {name: (result["repaired"], result["usage"]["calls"]) for name, result in results.items()} == {
        "llmrank prompt=sequential": (0, len(model.prompts()) - 4),
        "llmrank prompt=recency": (2, 4),
        "popular": (0, 0),
    }
    assert "| llmrank prompt=recency | 0 | 100% | 2 |" in next(tmp_path.glob("*.md")).read_text("utf-8")
    assert "other settings: --set was" in run(command)[2]


def test_train_resumes_and_reset_starts_anew(run, context):
    command = f"train agentcf --data {register_walkers(3)} --model {script_model(context)[1].model} --interactions 2"
    reports = [json.loads(run(f"{command} --json {more}")[1]) for more in ("--limit 1", "", "--user u2 --reset")]
    assert [(report["users"], report["lessons"], report["new_lessons"]) for report in reports] == [
        (1, 2, 2),
        (3, 6, 4),
        (1, 2, 2),
    ]
    assert re.match(r"Lessons: 2, of which 0 new.*\nModel calls: [1-9]", run(f"{command} --user u2")[1])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train rah --model none", "rah learns with a model"),
        ("train kgla --user nobody", "no user 'nobody'"),
        ("train kgla --interactions 0", "can't take lessons=0"),
        ("recommend --set recency", "--set is 'recency'. Write a key and its value"),
        ("eval next-item --methods popular --set llmrank.prompt=recency", "None of the methods reads"),
    ],
)
def test_a_mistake_exits_2_with_one_line(run, command, message):
    status, out, err = run(command)
    assert (status, out) == (2, "")
    assert re.fullmatch(f"Error: .*{message}.*\n", err)
