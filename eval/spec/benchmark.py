"""What a benchmark hands to the runner."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...core.leases import mark_in_use
from ...recsys.data.dataset import Dataset
from ...recsys.data.storage import FORMAT_VERSION, save_dataset
from .cases import Case, CaseFactory
from .episode import EpisodeConfig
from .variants import CatalogChanges

HeadlineSelector = Callable[[list[int], int | None], list[str]]
"""From a run's cut-offs, and its number of candidates if every case has the same, to its headline metrics."""


@dataclass(frozen=True)
class Benchmark:
    """A prepared benchmark: its cases, the data that the methods may see, and what the reports must say.

    Attributes:
        data: What the methods get as `Context.data`. It must not give a target away.
        cases: Returns the cases. It is called more than once, and must give the same ones each time.
        protocol: The conditions that the reports list. It has at least `split`: how the targets were held out.
        caveats: Sentences that every report of the run shows.
        cutoffs: The list lengths at which the metrics are taken, unless the user gives `-k`.
        headline_metrics: The metrics that tables show, the chief one first, such as `("ndcg@10", "hr@10")`; or a
            function that selects them. By default they are chosen by the cut-offs.
        cases_file: The user's file of cases, if weights that were fitted on it may serve in the run.
        catalog_changes: If set, each method runs under each perturbation of `robustness`.
        transform_cases: Applied to the chosen cases, once they have their candidates.
        episode_config: If set, each case is a dialogue with a simulated user.
    """

    data: str
    cases: CaseFactory
    protocol: dict[str, Any]
    caveats: list[str] = field(default_factory=list)
    cutoffs: tuple[int, ...] = (1, 5, 10)
    headline_metrics: tuple[str, ...] | HeadlineSelector = ()
    cases_file: Path | None = None
    catalog_changes: CatalogChanges | None = None
    transform_cases: Callable[[Iterable[Case]], Iterable[Case]] = iter
    episode_config: EpisodeConfig | None = None

    def select_headline(self, cutoffs: list[int], candidate_count: int | None) -> list[str]:
        """Return those of `headline_metrics` that a run with these cut-offs has, or else the usual ones."""
        if callable(self.headline_metrics):
            return self.headline_metrics(cutoffs, candidate_count)
        suffixes = tuple(f"@{k}" for k in cutoffs)
        if metrics := [name for name in self.headline_metrics if "@" not in name or name.endswith(suffixes)]:
            return metrics
        first = cutoffs[0]
        last = cutoffs[-1]
        if candidate_count and candidate_count <= last:  # every list has a hit by the last cut-off
            return [f"hr@{first}", f"ndcg@{last}", f"mrr@{last}"]
        return list(dict.fromkeys([f"ndcg@{last}", f"hr@{last}", f"hr@{first}"]))


def store_training_data(training: Dataset, home: Path, training_seed: int | None) -> str:
    """Store a data set that holds training rows only, and return its folder.

    Every index and model that a method uses is built from it, so none can have seen a target. With a `training_seed`,
    it trains its own sequence models when a method first needs them.
    """
    training = replace(training, training_seed=training_seed)
    header = [FORMAT_VERSION, training.catalog.fingerprint, training_seed, training.notes]
    digest = hashlib.sha256(json.dumps(header).encode())
    digest.update(training.interactions.frame.write_csv().encode())
    folder = home / "splits" / digest.hexdigest()[:16]
    mark_in_use(home, str(folder.resolve()))
    save_dataset(training, folder)
    os.utime(folder)  # `recgraph clean` takes this for its last use
    return str(folder)
