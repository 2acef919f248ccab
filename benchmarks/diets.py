"""How many foods that break a diet are dropped, and how many that suit it, where no column can tell.

    python benchmarks/diets.py DATA

DATA is the folder of the tests' real data. cases/diet-labels.jsonl holds a random sample of its recipes and groceries,
model-labelled by their titles with the diets that each breaks as it is usually made. Unsure labels are left out.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from recgraph.graphs import Context
from recgraph.graphs.nodes.diets import is_refuted_by_verifier, reads_as_containing
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.catalog.diets.match import match_diet
from recgraph.recsys.catalog.diets.table import DIETS

LABELS = Path(__file__).resolve().parent / "cases" / "diet-labels.jsonl"
INGREDIENTS = {
    "vegetarian": "meat or fish",
    "vegan": "meat or fish",
    "dairy": "dairy",
    "gluten": "wheat flour",
    "nut": "nuts",
    "pork": "pork",
    "shellfish": "shellfish",
}
"""What the verifier is asked for, when it is measured alone."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    folder = parser.parse_args().data
    labels = [json.loads(line) for line in LABELS.read_text("utf-8").splitlines()]
    engines = {name: Resources(Context(data=str(folder / name))).engine for name in ("recipes", "shop")}
    print("Dropped, of those that break the diet / of those that suit it")
    print("| Diet | Foods | The verifier alone | The table alone | Both, as shipped |\n|---|---|---|---|---|")
    for name, ingredient in INGREDIENTS.items():
        verdicts = []
        for label in labels:
            if name in label["unsure"]:
                continue
            engine = engines[label["data"]]
            (row,) = engine.rows([label["item"]])
            by_verifier = reads_as_containing(engine.verifier, engine.passages([row])[0], ingredient)
            by_table = match_diet(engine.catalog, DIETS[name]).breaks[row]
            by_both = by_table or is_refuted_by_verifier(engine, row, DIETS[name])
            verdicts.append([name in label["breaks"], True, by_verifier, by_table, by_both])
        breaks, *columns = np.array(verdicts).T
        cells = [f"{dropped[breaks].sum()} / {dropped[~breaks].sum()}" for dropped in columns]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
