"""The researchers' guide ends in the table that it promises. tests/docs runs it on the demo too."""

import inspect
import re
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from recgraph.cli.app import app
from recgraph.graphs import Context, method
from recgraph.graphs.runtime import resources
from tests.docs.pages import read_blocks, split_commands
from tests.docs.stage import Obliging
from tests.evaluations import evaluate, get_mean, register_events

(_, CODE), (_, COMMANDS) = read_blocks("docs/guides/research.md")


@pytest.fixture
def two_tastes(tmp_path, monkeypatch):
    """The guide's module, and data in which odd users take the items 1 to 6, and even ones 7 to 12. Some take fewer."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    sys.modules.pop("mine", None)
    Path("mine.py").write_text(CODE)
    events = [
        (str(user), 6 * (user % 2) + (user // 2 + step) % 6 + 1) for user in range(16) for step in range(5 + (user > 3))
    ]
    yield register_events(events, items=12)
    sys.modules.pop("mine", None)


def test_implicits_als_plugs_in_with_twenty_lines_and_learns(two_tastes):
    summary, _ = evaluate(two_tastes, ["mine:Als"], options={"mine:Als.factors": 2}, k=[2])
    assert get_mean(summary, "mine:Als", "hr@2") == 1
    assert method("mine:Als").invoke({}, context=Context(data=two_tastes))["items"]  # with no history too
    assert len(inspect.getsourcelines(sys.modules["mine"].Als)[0]) <= 20 - 3  # it has three imports


def test_three_commands_give_a_table_with_seeds_tuned_baselines_and_a_cold_start_slice(two_tastes, monkeypatch):
    monkeypatch.setenv("RECGRAPH_DATA", two_tastes)
    monkeypatch.setattr(resources, "_registered_models", {"openai:gpt-4o-mini": Obliging()})
    commands = split_commands(COMMANDS)
    assert len(commands) == 3
    for _, *arguments in commands:
        if arguments[0] == "eval":
            arguments += ["--limit", "5"]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output

    scores, slices = Path("paper/table.tex").read_text().split(r"\end{table}")[:2]
    assert re.findall(r"^(\w\S*) & ", scores, re.MULTILINE) == ["Method", "mine:agent", "mine:Als", "ease", "itemknn"]
    assert re.search(r"^mine:Als & .*\\pm", scores, re.MULTILINE)
    assert re.findall(r"Tuned: (\S+)", scores) == ["mine:agent", "mine:Als", "ease", "itemknn"]
    assert "cold-users" in slices
