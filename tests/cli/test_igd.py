import json

import pytest

from tests.tiny import write_cycle_data


def test_train_recommend_and_evaluate(run, tiny_model, tmp_path):
    data = write_cycle_data(tmp_path / "data", users=40)
    status, out, err = run(
        f"train igd --data {data} --model local:{tiny_model} --steps 90 --learning-rate 0.01 --check-every 45"
    )
    assert status == 0
    assert "Kept step 90 of 90" in out and "Step 45/90: training" in err
    status, out, _ = run(
        f"recommend --data {data} --method igd --liked i5 -k 1 --igd decoder=beam --igd alpha=0 --json"
    )
    assert [item["id"] for item in json.loads(out)["items"]] == ["i6"]
    options = f"--igd model={tiny_model} --igd steps=1 --igd 'penalty=0, 1'"
    status, out, _ = run(f"eval d3 --data {data} --methods igd --validation {options} --json")
    assert list(json.loads(out)["results"]) == ["igd penalty=0", "igd penalty=1"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("recommend --method igd --liked Jaws", "Run `recgraph train igd`"),
        ("recommend --method igd --igd beam", "Write a key and its value"),
        ("recommend --method igd --igd decoder=greedy", "'best-first', 'beam' or 'exact'"),
        ("eval d3 --methods igd --igd alpha=0 --igd alpha=1", "takes a list, as in alpha=A,B"),
        ("train igd --loss dpo", "'plain', 'igd', 'pos' or 'cft'"),
        ("train igd --device tpu", "no device 'tpu'"),
    ],
)
def test_a_mistake_exits_with_one_message(run, command, message):
    status, out, err = run(command)
    assert (status, out) == (2, "")
    assert message in err
