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

RowFactory = Callable[[], Iterable[SequenceRow]]
_DIFFERENCES = (
    "Unlike in the D3 and IGD papers, no method may recommend one of a row's earlier items, and a hit needs the "
    "target's id, not just its title."
)


def prepare(plan: EvalConfig, resources: Resources) -> Benchmark:
    training, part = resources.engine.dataset, "valid" if plan.validation else "test"
    rows: RowFactory
    if files := resources.source.split_files:
        path = files.part_path(part)
        rows = partial(iter, list(read_rows(path, training.catalog)))
        split = f"the rows of {part}/{path.name}"
    else:
        training, rows = _own_split(training, part)
        which = "the ninth tenth, for validation" if plan.validation else "the last tenth"
        split = f"each interaction after a user's first is a row; rows go 8:1:1 by time, and the cases are {which}"

    def cases() -> Iterator[Case]:
        for number, row in enumerate(rows()):
            yield Case(f"{part}-{number}", {"liked": list(row.history)}, [row.target])

    protocol = {
        "split": split,
        "history": f"up to {HISTORY_WINDOW} earlier items, and no user",
        "feedback": "implicit: ratings are dropped, and every interaction counts, repeats too",
        "training_seed": plan.training_seed,
    }
    dependence = "One user can have many rows. The intervals take rows as independent, so they are too narrow."
    data = store_training_data(training, resources.settings.home, plan.training_seed)
    headline = ("ndcg@10", "hr@10", "ndcg@5", "hr@5")
    return Benchmark(data, cases, protocol, [_DIFFERENCES, dependence], cutoffs=(5, 10), headline_metrics=headline)


def _own_split(dataset: Dataset, part: str) -> tuple[Dataset, RowFactory]:
    """The interactions that the training rows show, and the rows of `part`."""
    frame = dataset.interactions.frame.drop("rating", "event")
    if frame.is_empty() or frame["time"].has_nulls():
        raise RecgraphError(
            "The d3 benchmark splits by time, so it needs a timestamp on every interaction. "
            "Add them, or use the next-item benchmark."
        )
    events, parts = split_by_time(frame)
    if not all(len(own) for own in parts.values()):
        raise RecgraphError(
            f"The data has {sum(map(len, parts.values()))} interactions after a user's first: too few to split 8:1:1. "
            "Use data with more."
        )
    is_target = pl.int_range(pl.len()).is_in(parts["train"].implode())
    is_shown = is_target | is_target.shift(-1, fill_value=False)
    training = replace_interactions(dataset, blank_held_out_reviews(events.filter(is_shown), events.filter(~is_shown)))
    ids = [dataset.catalog.ids[row] for row in events["row"].to_list()]
    held = events[parts[part]].select("user", "earlier", at=parts[part]).rows()
    return training, lambda: (SequenceRow(user, tuple(ids[at - earlier : at]), ids[at]) for user, earlier, at in held)
