"""Small data sets and methods for the tests of evaluation."""

import json
from pathlib import Path
from uuid import uuid4

from recgraph.eval import evaluation
from recgraph.eval.store.run_folder import RunFolder
from recgraph.graphs import Context, register_data, register_method


def data_of(events, items=200, columns=("user_id", "item_id", "timestamp", "review")):
    """A registered catalogue of the ids 1 to `items`, with these rows of interactions."""
    ids = [str(number) for number in range(1, items + 1)]
    interactions = {name: [row[at] for row in events] for at, name in enumerate(columns[: len(events[0])])}
    catalogue = {"item_id": ids, "title": [f"Thing {spelled(item)}" for item in ids]}
    register_data(name := f"data-{uuid4().hex}", catalogue, interactions)
    return name


def spelled(item):
    """A title that doesn't show the id."""
    return "".join("bcdfghjklm"[int(digit)] + "a" for digit in item)


def walkers(users, items=200, steps=4):
    """Each user takes items that follow each other, from a start of their own."""
    return data_of([(f"u{u}", (7 * u + step) % items + 1) for u in range(users) for step in range(steps)], items)


def method_returning(function):
    """A method that returns the ids that `function(ask)` gives."""
    register_method(name := f"own-{uuid4().hex[:8]}", lambda ask, context: {"items": function(ask)})
    return name


def written(path, cases):
    path.write_text("".join(json.dumps(case) + "\n" for case in cases))
    return str(path)


def evaluate(data, methods, benchmark="next-item", model="none", seed=0, **plan):
    """The summary and the run's folder."""
    given = {"benchmark": benchmark, "methods": methods, **plan}
    result = evaluation.invoke(given, context=Context(data=data, model=model, seed=seed))
    return result["summary"], RunFolder(Path(result["folder"]))


def mean(summary, method, metric):
    return summary["results"][method]["metrics"][metric]["mean"]


def lists(folder, method=None):
    return {(row["method"], row["case"]): row["items"] for row in folder.rows() if method in (None, row["method"])}
