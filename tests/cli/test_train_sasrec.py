import json
import re

import pytest
from typer.testing import CliRunner

from recgraph.cli.app import app
from recgraph.recsys.sasrec.ranker import SasRec
from recgraph.recsys.sasrec.settings import SasRecSettings


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "items.csv").write_text("item_id,title\n" + "".join(f"i{row},Item {row}\n" for row in range(12)))
    rows = (f"u{user},i{(user + step) % 12}\n" for user in range(20) for step in range(5))
    (tmp_path / "interactions.csv").write_text("user_id,item_id\n" + "".join(rows))
    return str(tmp_path)


def run(*arguments):
    return CliRunner().invoke(app, ["train", "sasrec", *arguments], catch_exceptions=False)


def test_the_command_trains_once_and_prints_the_record(folder):
    arguments = ["--data", folder, "--epochs", "2", "--width", "8", "--dropout", "0", "--seed", "3"]
    first, again = run(*arguments, "--json"), run(*arguments)
    record = json.loads(first.stdout)
    assert "Epoch 2/2" in first.stderr and record["plan"]["dropout"] == 0
    assert SasRec.load(record["path"]).training.settings == SasRecSettings(epochs=2, width=8, dropout=0, seed=3)
    assert "Epoch" not in again.stderr and "Kept epoch 2 of 2" in again.stdout


def test_the_help_gives_the_real_defaults():
    shown = re.findall(r"--([a-z-]+) [^\[]*\[default: ([\d.]+)\]", " ".join(run("--help").stdout.split()))
    assert len(shown) == 6
    assert all(float(value) == getattr(SasRecSettings(), name.replace("-", "_")) for name, value in shown)
