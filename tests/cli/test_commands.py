import json
import re
import subprocess
import sys
from uuid import uuid4

import pytest

from tests.conftest import SMALL_MODEL
from tests.model_server import failure


def test_results_go_to_standard_output_and_notes_to_standard_error(run):
    status, out, err = run("recommend 'a comedy under two hours' --model none -k 2 --user stranger")
    assert (status, len(out.splitlines())) == (0, 4)
    assert "Required: genres: Comedy" in err and "“under two hours” was not checked" in err


def test_flags_reach_the_graph(run):
    flags = "--liked 'the matrix' --exclude alien-1979 --filter genres=sci-fi --filter 'year<1980' -k 50"
    items = json.loads(run(f"recommend --model none --json {flags}")[1])["items"]
    assert items and "alien-1979" not in [item["id"] for item in items]
    assert all("Sci-Fi" in item["attributes"]["genres"] and item["attributes"]["year"] < 1980 for item in items)


def test_a_titles_control_characters_do_not_reach_the_terminal(run, tmp_path):
    (tmp_path / "items.csv").write_text("item_id,title\n\x1b[2J1,[red]Tea\x1b[2J[/red]\n")
    out = run(f"recommend --model none --data {tmp_path}")[1]
    assert "[red]Tea" in out and "\x1b" not in out


def test_memory_can_be_added_to_seen_corrected_exported_and_erased(run):
    user = f"--user {uuid4().hex}@example.org"
    assert "Always required: genres: not Horror" in run(f"memory add 'never show me horror' {user}")[1]
    assert "disliked Jaws [jaws-1975]: too wet" in run(f"feedback jaws --dislike --note 'too wet' {user}")[1]
    rule, _ = json.loads(run(f"memory show --json {user}")[1])
    assert json.loads(run(f"recommend horror --model none --json {user}")[1])["items"] == []
    run(f"memory remove {rule['id']} {user}")
    run(f"memory add --profile 'Likes ghosts.' {user}")
    assert [entry["text"] for entry in json.loads(run(f"memory export {user}")[1])["entries"]] == [
        "too wet",
        "Likes ghosts.",
    ]
    assert json.loads(run(f"memory forget --json {user}")[1])["entries"] == 2
    assert run(f"memory show {user}")[:2] == (0, "")


def test_methods_are_listed_with_their_papers(run):
    listed = json.loads(run("methods --json")[1])
    assert [method["name"] for method in listed][:5] == ["shield", "iagent", "i2agent", "random", "popular"]
    assert all(set(method) == {"name", "kind", "paper", "differences"} for method in listed)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("recommend x --data ml-1n", "no data set or folder 'ml-1n'. Did you mean 'ml-1m'"),
        ("recommend x --data .", "has no items.csv.*Name its files"),
        ("recommend x --method sheild", "no method 'sheild'. Did you mean 'shield'"),
        ("recommend x --model gpt", "Unknown model 'gpt'.*openai:NAME"),
        ("recommend x --model openai:gpt-6-luna", "Set OPENAI_API_KEY"),
        ("recommend x --model local:./no/such/folder", "no model folder"),
        ("recommend x -k 0", "k is 0"),
        ("recommend x --filter year", "not FIELD, operator, VALUE"),
        ("feedback jaws --user u", "one of --like and --dislike"),
        ("feedback Zorblat --user u --like", "'Zorblat' is not in the catalogue"),
        ("memory add ' ' --user u", "rule is empty"),
        ("memory remove r-0 --user u", "no entry 'r-0'"),
    ],
)
def test_a_mistake_exits_2_with_one_line(run, command, message):
    status, out, err = run(command)
    assert (status, out) == (2, "")
    assert re.fullmatch(f"Error: .*{message}.*\n", err)


def test_a_servers_refusal_shows_its_status_and_reason(run, model_server):
    model_server.play(failure(400, "context is too long"))
    status, _, err = run("recommend 'a comedy' --model compatible:any")
    assert status == 2 and re.search("400.*context is too long", err)


def test_help_loads_nothing_heavy():
    script = "import sys, recgraph.cli.app; print({'torch', 'numpy', 'polars', 'langgraph'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_the_readmes_python_example_runs_with_no_key(pytestconfig, monkeypatch, capsys):
    monkeypatch.setenv("RECGRAPH_MODEL", SMALL_MODEL)
    (example,) = re.findall(r"```python\n(.*?)```", (pytestconfig.rootpath / "README.md").read_text("utf-8"), re.DOTALL)
    exec(example, names := {})
    assert len(names["result"]["items"]) == 5
    assert names["result"]["items"][0]["title"] in capsys.readouterr().out


def test_the_python_example_of_memory_runs(pytestconfig):
    text = (pytestconfig.rootpath / "docs/guides/memory.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    exec(example, names := {})
    assert names["memory"].entries() == []
