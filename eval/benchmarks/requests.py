"""`requests`: what people really asked for, each with the item that answered it."""

from pathlib import Path

from ...core.errors import RecgraphError
from ...graphs.runtime.resources import Resources
from ..spec.benchmark import Trial, derived
from ..spec.config import Plan
from ..spec.splits import pairs_of, with_histories, without, written_cases


def prepare(plan: Plan, resources: Resources) -> Trial:
    """The data serves as it does in use, with whatever was trained for it, unless it gives an answer away."""
    path = Path(plan.cases or Path(resources.source.name, "requests.jsonl")).expanduser()
    dataset = resources.engine.dataset
    if not plan.cases and not path.is_file():
        raise RecgraphError("The requests benchmark needs its cases. Name a JSON Lines file with --cases.")
    cases = written_cases(path, dataset)
    training = without(dataset, pairs_of(cases(), dataset))
    if not (held := len(dataset.interactions) - len(training.interactions)):
        split = "none: the data holds no case's user with its target"
        protocol = {"split": split, "file": path.name}
        return Trial(resources.source.name, with_histories(cases, dataset), protocol, file=path)
    data = derived(training, resources.settings.home, plan.training_seed)
    split = f"the {held:,} interactions of a case's user with its target are held out"
    return Trial(data, with_histories(cases, training), {"split": split, "file": path.name})
