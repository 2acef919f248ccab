"""Small data sets and methods for the tests of evaluation."""

import json
from pathlib import Path
from uuid import uuid4

from recgraph.eval import evaluation
from recgraph.eval.store.run_folder import RunFolder
from recgraph.graphs import Context, register_data, register_method


def register_events(events, items=200, columns=("user_id", "item_id", "timestamp", "review")):
    """Register a catalogue of the ids 1 to `items` with these interactions, and return its name."""
    ids = [str(number) for number in range(1, items + 1)]
    interactions = {name: [row[index] for row in events] for index, name in enumerate(columns[: len(events[0])])}
    catalogue = {"item_id": ids, "title": [f"Thing {spell_id(item)}" for item in ids]}
    register_data(name := f"data-{uuid4().hex}", catalogue, interactions)
    return name


def spell_id(item):
    """A title that doesn't show the id."""
    return "".join("bcdfghjklm"[int(digit)] + "a" for digit in item)


def register_walkers(users, items=200, steps=4):
    """Each user takes items that follow each other, from a start of their own."""
    return register_events(
        [(f"u{u}", (7 * u + step) % items + 1) for u in range(users) for step in range(steps)], items
    )


def register_function(function):
    """Register a method that answers with the ids that `function(inputs)` gives, and return its name."""
    register_method(name := f"own-{uuid4().hex[:8]}", lambda inputs, context: {"items": function(inputs)})
    return name


def write_cases(path, cases):
    path.write_text("".join(json.dumps(case) + "\n" for case in cases))
    return str(path)


def evaluate(data, methods, benchmark="next-item", model="none", seed=0, options=None, **config):
    """The summary and the run's folder."""
    inputs = {"benchmark": benchmark, "methods": methods, **config}
    result = evaluation.invoke(inputs, context=Context(data=data, model=model, seed=seed, options=options))
    return result["summary"], RunFolder(Path(result["folder"]))


def get_mean(summary, method, metric):
    return summary["results"][method]["metrics"][metric]["mean"]


def read_lists(folder, method=None):
    return {(row["method"], row["case"]): row["items"] for row in folder.rows() if method in (None, row["method"])}
