"""`requests`: what people really asked for, each with the item that answered it."""

from pathlib import Path

from ...core.errors import RecgraphError
from ...graphs.runtime.resources import Resources
from ..spec.benchmark import Benchmark, store_training_data
from ..spec.config import EvalConfig
from ..spec.splits import attach_histories, cases_from_file, hold_out_pairs, user_target_pairs


def prepare(plan: EvalConfig, resources: Resources) -> Benchmark:
    """The data serves as it does in use, with whatever was trained for it, unless it gives an answer away."""
    path = Path(plan.cases or Path(resources.source.name, "requests.jsonl")).expanduser()
    dataset = resources.engine.dataset
    if not plan.cases and not path.is_file():
        raise RecgraphError("The requests benchmark needs its cases. Name a JSON Lines file with --cases.")
    cases = cases_from_file(path, dataset)
    training = hold_out_pairs(dataset, user_target_pairs(cases(), dataset))
    if not (held := len(dataset.interactions) - len(training.interactions)):
        split = "none: the data holds no case's user with its target"
        protocol = {"split": split, "file": path.name}
        return Benchmark(resources.source.name, attach_histories(cases, dataset), protocol, cases_file=path)
    data = store_training_data(training, resources.settings.home, plan.training_seed)
    split = f"the {held:,} interactions of a case's user with its target are held out"
    return Benchmark(data, attach_histories(cases, training), {"split": split, "file": path.name})
