"""Several run folders as one comparison: whether they may be merged, and what each method is then called."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...core.errors import RecgraphError, choices
from ..spec.variants import ARMS, Variant, variants
from ..store.run_folder import RunFolder

_DECIDING = "benchmark data items split cases candidates candidate_count sampler seen_items seed".split()
_DECIDING += ["simulator", "user_model", "turns", "pages", "page_size"]


@dataclass
class Run:
    folder: RunFolder
    labels: dict[str, str]
    """For each of the folder's methods, its name in the reports."""

    @property
    def protocol(self) -> dict[str, Any]:
        return self.folder.about["protocol"]


def comparable_runs(folders: Sequence[RunFolder]) -> list[Run]:
    """Each folder once. A method in several is told apart by its model, else by its folder."""
    if not folders:
        raise RecgraphError("There is no run to report. Give a folder that `recgraph eval` wrote.")
    runs = [Run(folder, {}) for folder in {folder.path.resolve(): folder for folder in folders}.values()]
    for run in runs[1:]:
        _refuse_unlike(runs[0], run)
    marks: list[Callable[[Run], str]] = [
        lambda run: str(run.protocol.get("model")),
        lambda run: run.folder.path.resolve().name,
        lambda run: str(run.folder.path.resolve()),
    ]
    counts = Counter(method for run in runs for method in run.folder.about["methods"])
    for run in runs:
        for method in run.folder.about["methods"]:
            sharing = [other for other in runs if method in other.folder.about["methods"]]
            mark = next(mark for mark in marks if len(set(map(mark, sharing))) == len(sharing))
            run.labels[method] = method if counts[method] == 1 else f"{method} ({mark(run)})"
    return runs


def baseline_label(runs: Sequence[Run], given: str | None) -> str:
    """A method's plain name stands for the first folder's run of it."""
    pairs = [pair for run in runs for pair in run.labels.items()]
    name = given if given is not None else runs[0].folder.about.get("baseline") or pairs[0][0]
    for method, label in pairs:
        if name in (method, label):
            return label
    raise RecgraphError(f"The baseline {name!r} was not run. {choices(name, (label for _, label in pairs))}")


def arm_labels(runs: Sequence[Run]) -> dict[str, dict[str, str]]:
    """For each label of a `robustness` run, the labels of that method's arms."""
    return {
        run.labels[name]: {arm: run.labels[Variant(variant.method, arm).name] for arm in ARMS}
        for run in runs
        for name, variant in variants(run.folder.about).items()
        if variant.arm
    }


def merged_protocol(runs: Sequence[Run]) -> dict[str, Any]:
    """Where the runs differ, as in their model, the value is the list of theirs."""
    merged = {}
    for key in dict.fromkeys(key for run in runs for key in run.protocol):
        values = [run.protocol[key] for run in runs if key in run.protocol]
        distinct = [value for place, value in enumerate(values) if value not in values[:place]]
        merged[key] = distinct if len(distinct) > 1 and not isinstance(values[0], list | dict) else values[0]
    merged["caveats"] = list(dict.fromkeys(caveat for run in runs for caveat in run.protocol.get("caveats", ())))
    return merged


def catalogue_titles(runs: Sequence[Run]) -> dict[str, str]:
    titles: dict[str, str] = {}
    for run in runs:
        titles.update(run.folder.titles())
    return titles


def _refuse_unlike(first: Run, second: Run) -> None:
    ours, theirs = first.protocol, second.protocol

    def differing(keys: Sequence[str]) -> list[str]:
        unequal = [key for key in keys if ours.get(key) != theirs.get(key)]
        return [f"{key.replace('_', ' ')} ({ours.get(key)!r} and {theirs.get(key)!r})" for key in unequal]

    faults = differing(["cutoffs"]) if set(ours["cutoffs"]) != set(theirs["cutoffs"]) else []
    if ours["fingerprint"] != theirs["fingerprint"]:
        faults += differing(_DECIDING) or ["the content of their data, cases or candidates"]
    if faults:
        raise RecgraphError(
            f"{first.folder.path} and {second.folder.path} can't be compared: they differ in {'; '.join(faults)}. "
            "Report each alone, or run the methods with the same data and settings."
        )
