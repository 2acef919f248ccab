"""Several run folders as one comparison: whether they may be merged, and what each method is then called."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...core.errors import RecgraphError, format_choices
from ..spec.manifest import RunProtocol
from ..spec.variants import PERTURBATIONS
from ..store.run_folder import RunFolder

_DECIDING = "benchmark data items split cases candidates candidate_count sampler seen_items seed".split()
_DECIDING += ["simulator", "user_model", "turns", "pages", "page_size"]


@dataclass
class ReportedRun:
    folder: RunFolder
    labels: dict[str, str]
    """For each of the folder's methods, its name in the reports."""

    @property
    def protocol(self) -> RunProtocol:
        return self.folder.manifest.protocol


def load_comparable_runs(folders: Sequence[RunFolder]) -> list[ReportedRun]:
    """Each folder once. A method in several is told apart by its model, else by its folder."""
    if not folders:
        raise RecgraphError("There is no run to report. Give a folder that `recgraph eval` wrote.")
    runs = [ReportedRun(folder, {}) for folder in {folder.path.resolve(): folder for folder in folders}.values()]
    for run in runs[1:]:
        _refuse_unlike(runs[0], run)
    marks: list[Callable[[ReportedRun], str]] = [
        lambda run: run.protocol.model,
        lambda run: run.folder.path.resolve().name,
        lambda run: str(run.folder.path.resolve()),
    ]
    counts = Counter(method for run in runs for method in run.folder.manifest.methods)
    for run in runs:
        for method in run.folder.manifest.methods:
            sharing = [other for other in runs if method in other.folder.manifest.methods]
            mark = next(mark for mark in marks if len(set(map(mark, sharing))) == len(sharing))
            run.labels[method] = method if counts[method] == 1 else f"{method} ({mark(run)})"
    return runs


def resolve_baseline_label(runs: Sequence[ReportedRun], given: str | None) -> str:
    """A method's plain name stands for the first folder's run of it."""
    pairs = [pair for run in runs for pair in run.labels.items()]
    name = given if given is not None else runs[0].folder.manifest.baseline or pairs[0][0]
    for method, label in pairs:
        if name in (method, label):
            return label
    raise RecgraphError(f"The baseline {name!r} was not run. {format_choices(name, (label for _, label in pairs))}")


def perturbation_labels(runs: Sequence[ReportedRun]) -> dict[str, dict[str, str]]:
    """For each label of a `robustness` run, the labels of that method's arms."""
    return {
        run.labels[name]: {arm: run.labels[variant.with_perturbation(arm).label] for arm in PERTURBATIONS}
        for run in runs
        for name, variant in run.folder.manifest.variants.items()
        if variant.perturbation
    }


def merge_protocols(runs: Sequence[ReportedRun]) -> dict[str, Any]:
    """Where the runs differ, as in their model, the value is the list of theirs."""
    merged = {}
    protocols = [run.protocol.model_dump() for run in runs]
    for key in dict.fromkeys(key for protocol in protocols for key in protocol):
        values = [protocol[key] for protocol in protocols if key in protocol]
        distinct = [value for place, value in enumerate(values) if value not in values[:place]]
        merged[key] = distinct if len(distinct) > 1 and not isinstance(values[0], list | dict) else values[0]
    merged["caveats"] = list(dict.fromkeys(caveat for run in runs for caveat in run.protocol.caveats))
    return merged


def read_catalog_titles(runs: Sequence[ReportedRun]) -> dict[str, str]:
    titles: dict[str, str] = {}
    for run in runs:
        titles.update(run.folder.titles())
    return titles


def _refuse_unlike(first: ReportedRun, second: ReportedRun) -> None:
    ours, theirs = first.protocol.model_dump(), second.protocol.model_dump()

    def differing(keys: Sequence[str]) -> list[str]:
        unequal = [key for key in keys if ours.get(key) != theirs.get(key)]
        return [f"{key.replace('_', ' ')} ({ours.get(key)!r} and {theirs.get(key)!r})" for key in unequal]

    faults = differing(["cutoffs"]) if set(first.protocol.cutoffs) != set(second.protocol.cutoffs) else []
    if first.protocol.fingerprint != second.protocol.fingerprint:
        faults += differing(_DECIDING) or ["the content of their data, cases or candidates"]
    if faults:
        raise RecgraphError(
            f"{first.folder.path} and {second.folder.path} can't be compared: they differ in {'; '.join(faults)}. "
            "Report each alone, or run the methods with the same data and settings."
        )
