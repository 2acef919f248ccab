"""What a benchmark hands to the runner."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...recsys.data.dataset import Dataset
from ...recsys.data.storage import FORMAT_VERSION, save_dataset
from .cases import Case
from .episode import EpisodeConfig
from .variants import CatalogChanges


@dataclass(frozen=True)
class Benchmark:
    data: str
    """What the methods get as `Context.data`."""
    cases: Callable[[], Iterable[Case]]
    """It may be called more than once, and gives the same cases each time."""
    protocol: dict[str, Any]
    """At least `split`, in words."""
    caveats: list[str] = field(default_factory=list)
    """Sentences that every report of the run must show."""
    cutoffs: tuple[int, ...] = (1, 5, 10)
    headline_metrics: tuple[str, ...] = ()
    """The metrics that tables show, the chief one first, if they are not the usual ones."""
    cases_file: Path | None = None
    """The user's file of cases, if their fitted weights serve."""
    catalog_changes: CatalogChanges | None = None
    """If there are any, each method runs in each of `robustness`'s arms."""
    transform_cases: Callable[[Iterable[Case]], Iterable[Case]] = iter
    """What is done to the chosen cases, once they have their candidates."""
    episode_config: EpisodeConfig | None = None
    """If there are any, each case is an episode with a simulated user."""


def store_training_data(training: Dataset, home: Path, training_seed: int | None) -> str:
    """Keep a data set that holds training rows only, and return its folder. Every index and model that a method
    uses is built from it, so none can have seen a target."""
    training = replace(training, training_seed=training_seed)
    rows = training.interactions.frame.write_csv()
    digest = hashlib.sha256(
        json.dumps([FORMAT_VERSION, training.catalog.fingerprint, training_seed, training.notes]).encode()
    )
    digest.update(rows.encode())
    folder = home / "splits" / digest.hexdigest()[:16]
    save_dataset(training, folder)
    return str(folder)
