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
    """In the order of the cases, whatever the concurrency. JSON Lines, as a spreadsheet would run an id in a CSV that
    starts like a formula."""
    rules = folder.manifest.simulation
    assert rules is not None
    dataset = Resources(Context(data=rules["users_data"])).engine.dataset
    frame = dataset.interactions.frame
    start, scale = (float(frame[name].drop_nulls().to_numpy().max(initial=0)) for name in ("time", "rating"))
    with open_case_results(load_comparable_runs([folder])) as found, ExitStack() as stack:
        files = {}
        for name, place in _places(folder.manifest.methods).items():
            files[name] = stack.enter_context(
                open_report_file(folder.path / LOGS_FOLDER / place / "interactions.jsonl")
            )
            with atomic_write(folder.path / LOGS_FOLDER / place / "items.parquet") as draft:
                dataset.catalog.frame.write_parquet(draft)
        for _, answers in found.cases:
            for name, row in answers.items():
                events = (
                    ()
                    if row["error"]
                    else _events(row, start, 0 if rules["simulator"] == "lusim" else scale or MAX_STARS)
                )
                files[name].writelines(map(to_json_line, events))


def _events(row: ResultRow, start: float, scale: float) -> Iterator[dict[str, Any]]:
    """Times go on from the data's last. Ratings are on the data's scale; with none, an event is a like or a dislike."""
    rated = ((turn, *pair) for turn in row["transcript"] for pair in turn.get("ratings", {}).items())
    for number, (turn, item, stars) in enumerate(rated, 1):
        opinion = (
            {"rating": round(stars * scale / MAX_STARS, 2)}
            if scale
            else {"event": ("dislike", "like")[stars > LIKE_THRESHOLD]}
        )
        user = turn.get("user", row["case"])
        yield {"user_id": user, "item_id": item, **opinion, "timestamp": start + number, "synthetic": True}


def _places(names: list[str]) -> dict[str, str]:
    """A folder's name for each, which no file system takes for another's."""
    places: dict[str, str] = {}
    for number, name in enumerate(names, 1):
        place = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:60] or "recommender"
        places[name] = f"{place}.{number}" if place in places.values() else place
    return places
