"""`d3`: the protocol of D3 (Bao et al., 2024) and IGD (Lin et al., 2025). From up to ten items, name the next."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import polars as pl

from ...core.errors import RecgraphError
from ...graphs.runtime.resources import Resources
from ...recsys.data.dataset import Dataset
from ...recsys.data.datasets.d3 import read_rows
from ...recsys.data.datasets.d3_rows import HISTORY_WINDOW, SequenceRow, split_by_time
from ..spec.benchmark import Benchmark, store_training_data
from ..spec.cases import Case
from ..spec.config import EvalConfig
from ..spec.splits import blank_held_out_reviews, replace_interactions
from .registry import BenchmarkDefinition

RowFactory = Callable[[], Iterable[SequenceRow]]
_HEADLINE_METRICS = ("ndcg@10", "hr@10", "ndcg@5", "hr@5")
_CAVEATS = (
    "Unlike in the D3 and IGD papers, no method may recommend one of a row's earlier items, and a hit needs the "
    "target's id, not just its title.",
    "One user can have many rows. The intervals take rows as independent, so they are too narrow.",
)


def prepare(config: EvalConfig, resources: Resources) -> Benchmark:
    """Take the cases from a D3 split's own files, or else split the data as the papers do."""
    training = resources.engine.dataset
    part = "valid" if config.validation else "test"
    rows: RowFactory
    if files := resources.source.split_files:
        path = files.part_path(part)
        rows = partial(iter, list(read_rows(path, training.catalog)))
        split = f"the rows of {part}/{path.name}"
    else:
        training, rows = _split_dataset(training, part)
        tenth = "the ninth tenth, for validation" if config.validation else "the last tenth"
        split = f"each interaction after a user's first is a row; rows go 8:1:1 by time, and the cases are {tenth}"

    def cases() -> Iterator[Case]:
        for number, row in enumerate(rows()):
            yield Case(f"{part}-{number}", {"liked": list(row.history)}, [row.target])

    protocol = {
        "split": split,
        "history": f"up to {HISTORY_WINDOW} earlier items, and no user",
        "feedback": "implicit: ratings are dropped, and every interaction counts, repeats too",
        "training_seed": config.training_seed,
    }
    data = store_training_data(training, resources.settings.home, config.training_seed)
    return Benchmark(data, cases, protocol, list(_CAVEATS), cutoffs=(5, 10), headline_metrics=_HEADLINE_METRICS)


def _check_config(config: EvalConfig) -> None:
    if config.cases:
        raise RecgraphError("d3 takes its cases from --data. Leave out --cases, or use the next-item benchmark.")


def _split_dataset(dataset: Dataset, part: str) -> tuple[Dataset, RowFactory]:
    """Return the interactions that the training rows show, and the rows of `part`."""
    frame = dataset.interactions.frame.drop("rating", "event")
    if frame.is_empty() or frame["time"].has_nulls():
        raise RecgraphError(
            "The d3 benchmark splits by time, so it needs a timestamp on every interaction. "
            "Add them, or use the next-item benchmark."
        )
    events, positions = split_by_time(frame)
    sizes = [len(part_positions) for part_positions in positions.values()]
    if not all(sizes):
        raise RecgraphError(
            f"The data has {sum(sizes)} interactions after a user's first: too few to split 8:1:1. Use data with more."
        )
    is_target = pl.int_range(pl.len()).is_in(positions["train"].implode())
    is_shown = is_target | is_target.shift(-1, fill_value=False)
    training = replace_interactions(dataset, blank_held_out_reviews(events.filter(is_shown), events.filter(~is_shown)))
    ids = [dataset.catalog.ids[row] for row in events["row"].to_list()]
    held_out = events[positions[part]].select("user", "earlier", position=positions[part]).rows()

    def rows() -> Iterator[SequenceRow]:
        for user, history_length, position in held_out:
            yield SequenceRow(user, tuple(ids[position - history_length : position]), ids[position])

    return training, rows


DEFINITION = BenchmarkDefinition(prepare, check_config=_check_config, special_options=lambda config: ["validation"])
