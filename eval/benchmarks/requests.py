"""`requests`: what people really asked for, each with the item that answered it."""

from pathlib import Path

from ...core.errors import RecgraphError
from ...graphs.runtime.resources import Resources
from ..spec.benchmark import Benchmark, store_training_data
from ..spec.config import EvalConfig
from ..spec.splits import attach_histories, cases_from_file, hold_out_targets
from .registry import BenchmarkDefinition


def prepare(config: EvalConfig, resources: Resources) -> Benchmark:
    """Read the cases. The data serves as in use, with whatever was trained for it, unless it gives an answer away."""
    path = Path(config.cases or Path(resources.source.name, "requests.jsonl")).expanduser()
    dataset = resources.engine.dataset
    if not config.cases and not path.is_file():
        raise RecgraphError("The requests benchmark needs its cases. Name a JSON Lines file with --cases.")
    cases = cases_from_file(path, dataset)
    training = hold_out_targets(dataset, cases())
    held_out_count = len(dataset.interactions) - len(training.interactions)
    if not held_out_count:
        protocol = {"split": "none: the data holds no case's user with its target", "file": path.name}
        return Benchmark(resources.source.name, attach_histories(cases, dataset), protocol, cases_file=path)
    data = store_training_data(training, resources.settings.home, config.training_seed)
    split = f"the {held_out_count:,} interactions of a case's user with its target are held out"
    return Benchmark(data, attach_histories(cases, training), {"split": split, "file": path.name})


DEFINITION = BenchmarkDefinition(prepare)
