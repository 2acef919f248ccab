"""What the simulated users did, as data sets that `data import` reads: one for each recommender."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from ...core.files import atomic_write
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources
from ..simulation.personas import LIKE_THRESHOLD, MAX_STARS
from ..store.run_folder import ResultRow, RunFolder, to_json_line
from .answers import open_case_results
from .files import open_report_file
from .runs import load_comparable_runs

LOGS_FOLDER = "logs"


def write_interaction_logs(folder: RunFolder) -> None:
    """Write each recommender's data set, in the order of the cases whatever the concurrency.

    The interactions are JSON Lines, as a spreadsheet would run an id in a CSV that starts like a formula.
    """
    settings = folder.manifest.simulation
    assert settings is not None
    dataset = Resources(Context(data=settings["users_data"])).engine.dataset

    def column_max(name: str) -> float:
        return float(dataset.interactions.frame[name].drop_nulls().to_numpy().max(initial=0))

    start_time = column_max("time")
    max_rating = None
    if settings["simulator"] != "lusim":
        max_rating = column_max("rating") or MAX_STARS

    with open_case_results(load_comparable_runs([folder])) as results, ExitStack() as stack:
        files = {}
        for label, folder_name in _choose_folder_names(folder.manifest.methods).items():
            path = folder.path / LOGS_FOLDER / folder_name
            files[label] = stack.enter_context(open_report_file(path / "interactions.jsonl"))
            with atomic_write(path / "items.parquet") as draft:
                dataset.catalog.frame.write_parquet(draft)
        for _, rows in results.cases:
            for label, row in rows.items():
                if not row["error"]:
                    events = _iter_events(row, start_time, max_rating)
                    files[label].writelines(map(to_json_line, events))


def _iter_events(row: ResultRow, start_time: float, max_rating: float | None) -> Iterator[dict[str, Any]]:
    """Yield an episode's interactions, at times that go on from `start_time`.

    Ratings are scaled to the data's `max_rating`. If that is None, an event is a like or a dislike.
    """
    count = 0
    for turn in row["transcript"]:
        for item, stars in turn.get("ratings", {}).items():
            count += 1
            event: dict[str, Any] = {"user_id": turn.get("user", row["case"]), "item_id": item}
            if max_rating is None:
                event["event"] = "like" if stars > LIKE_THRESHOLD else "dislike"
            else:
                event["rating"] = round(stars * max_rating / MAX_STARS, 2)
            yield event | {"timestamp": start_time + count, "synthetic": True}


def _choose_folder_names(labels: list[str]) -> dict[str, str]:
    """Return a folder name for each label, which no file system takes for another's."""
    names: dict[str, str] = {}
    for number, label in enumerate(labels, 1):
        name = re.sub(r"[^a-z0-9_]+", "-", label.lower()).strip("-")[:60] or "recommender"
        if name in names.values():
            name = f"{name}.{number}"
        names[label] = name
    return names
