"""Makes a sample of all that this release stores, from the examples' made-up shop and a model that only fills forms.

    python -m tests.formats.make tests/formats/2

Do that when a format changes, under a new number, and leave the old samples as they are.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from recgraph.cli.app import app
from recgraph.graphs import Chat, Context, Memory, register_model
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.scoring import weights
from tests import tiny
from tests.docs.pages import ROOT
from tests.docs.stage import Obliging

PLACE = "@PLACE@"
"""Stands for the sample's own folder in its JSON files."""
SHOP = ROOT / "examples" / "shop"
RUNS = (
    "eval next-item --methods popular,shield --limit 3 --out run",
    "simulate --simulator agent4rec --recommender popular --users 2 --pages 1 --out simulation",
    "audit --recommender popular --target brand=Vessel --agents 4 --generations 1 --rounds 2 --out audit",
    "recommend --requests requests.csv --out answers.jsonl",
)


def run_command(command, model="none"):
    os.environ["RECGRAPH_MODEL"] = model
    app([*command.split(), "--data", "shop"], standalone_mode=False)


def store_everything(base_models):
    register_model("obliging", Obliging())
    files = ["--items", str(SHOP / "products.csv"), "--interactions", str(SHOP / "orders.csv")]
    app(["data", "import", *files, "--name", "shop"], standalone_mode=False)
    context = Context(data="shop", model="none")
    memory, engine = Memory("ann", context), Resources(context).engine
    memory.feedback("Vessel Swim", liked=False, note="too wet")
    memory.add("never Quenby")
    memory.correct_profile("Likes quiet things.")
    Path("export.json").write_text(json.dumps(memory.export()))
    Chat(context, user="ann", thread="talk", k=1).say("something wireless")

    for name in ("sasrec", "narm"):
        run_command(f"train {name} --epochs 1 --width 8 --length 4")
    words = [word for title in engine.catalog.titles for word in title.split()]
    base = tiny.save_model(base_models, words, hidden_size=8, intermediate_size=8, num_attention_heads=2)
    run_command(f"train igd --model local:{base} --steps 1 --out tuned")
    run_command("train agentcf --user 0043", "obliging")
    run_command("recommend --method llmrank --user ann", "obliging")
    run_command("data instruct --limit 2 --out instructions", "obliging")
    run_command("eval fidelity --methods agent4rec --limit 2")
    fitted = weights.Fitted(
        weights=weights.DEFAULT_WEIGHTS, encoder=engine.encoder.identity, model="none", cases="0", seed=0
    )
    weights.save_fitted_weights(engine, fitted)
    shutil.copy(SHOP / "requests.csv", ".")
    for command in RUNS:
        run_command(command)


def main(out):
    with TemporaryDirectory() as folder, TemporaryDirectory() as base_models:
        os.chdir(folder)
        os.environ["RECGRAPH_HOME"] = f"{folder}/home"
        store_everything(base_models)
        for file in Path().rglob("*.json"):
            file.write_text(file.read_text().replace(folder, PLACE).replace(base_models, "base"))
        remade = ("*.lock", "*.html", "*.svg", "table.*", "cases.csv", "runs", "locks")
        shutil.copytree(folder, out, ignore=shutil.ignore_patterns(*remade))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
