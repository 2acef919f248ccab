"""Several run folders as one comparison: whether they may be merged, and what each method is then called."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...core.errors import RecgraphError, format_choices
from ..spec.manifest import RunProtocol
from ..spec.variants import PERTURBATIONS
from ..store.run_folder import RunFolder

_FINGERPRINT_KEYS = (
    "benchmark data items split cases candidates candidate_count sampler seen_items seed "
    "simulator user_model turns pages page_size"
).split()
"""The keys of the protocol that can explain why two runs' fingerprints differ."""


@dataclass
class ReportedRun:
    folder: RunFolder
    labels: dict[str, str]
    """For each of the folder's methods, its name in the reports."""

    @property
    def protocol(self) -> RunProtocol:
        """The protocol in the folder's manifest."""
        return self.folder.manifest.protocol


def load_comparable_runs(folders: Sequence[RunFolder]) -> list[ReportedRun]:
    """Return a run for each distinct folder, with labels that tell all their methods apart.

    Raises:
        RecgraphError: If there is no folder, or the runs differ in their cases or cut-offs.
    """
    if not folders:
        raise RecgraphError("There is no run to report. Give a folder that `recgraph eval` wrote.")
    folders_by_path = {folder.path.resolve(): folder for folder in folders}
    runs = [ReportedRun(folder, {}) for folder in folders_by_path.values()]
    for run in runs[1:]:
        _check_comparable(runs[0], run)
    for run in runs:
        for method in run.folder.manifest.methods:
            run.labels[method] = _choose_label(method, run, runs)
    return runs


def resolve_baseline_label(runs: Sequence[ReportedRun], name: str | None) -> str:
    """Return the baseline's label. Raise `RecgraphError` if it was not run.

    `name` is a label, or a method's plain name, which stands for the first folder's run of it. None means the first
    run's baseline, or else its first method.
    """
    pairs = [pair for run in runs for pair in run.labels.items()]
    if name is None:
        name = runs[0].folder.manifest.baseline or pairs[0][0]
    for method, label in pairs:
        if name in (method, label):
            return label
    choices = format_choices(name, (label for _, label in pairs))
    raise RecgraphError(f"The baseline {name!r} was not run. {choices}")


def perturbation_labels(runs: Sequence[ReportedRun]) -> dict[str, dict[str, str]]:
    """Return, for each label of a `robustness` run, the label of the same method under each perturbation."""
    labels = {}
    for run in runs:
        for method, variant in run.folder.manifest.variants.items():
            if variant.perturbation:
                labels[run.labels[method]] = {
                    perturbation: run.labels[variant.with_perturbation(perturbation).label]
                    for perturbation in PERTURBATIONS
                }
    return labels


def merge_protocols(runs: Sequence[ReportedRun]) -> dict[str, Any]:
    """Return one protocol for all the runs. Where a scalar differs, such as the model, it lists their values."""
    distinct_values: dict[str, list[Any]] = {}
    for run in runs:
        for key, value in run.protocol.model_dump().items():
            values = distinct_values.setdefault(key, [])
            if value not in values:
                values.append(value)
    merged = {}
    for key, values in distinct_values.items():
        if len(values) > 1 and not isinstance(values[0], list | dict):
            merged[key] = values
        else:
            merged[key] = values[0]
    merged["caveats"] = list(dict.fromkeys(caveat for run in runs for caveat in run.protocol.caveats))
    return merged


def read_catalog_titles(runs: Sequence[ReportedRun]) -> dict[str, str]:
    """Return, by id, the titles that the runs have stored."""
    titles: dict[str, str] = {}
    for run in runs:
        titles.update(run.folder.titles())
    return titles


def _choose_label(method: str, run: ReportedRun, runs: Sequence[ReportedRun]) -> str:
    """Tell a method that several runs have apart by its model, else by its folder's name, else by its path."""
    sharing = [other for other in runs if method in other.folder.manifest.methods]
    if len(sharing) == 1:
        return method
    if len({other.protocol.model for other in sharing}) == len(sharing):
        return f"{method} ({run.protocol.model})"
    path = run.folder.path.resolve()
    if len({other.folder.path.resolve().name for other in sharing}) == len(sharing):
        return f"{method} ({path.name})"
    return f"{method} ({path})"


def _check_comparable(first: ReportedRun, second: ReportedRun) -> None:
    first_protocol = first.protocol.model_dump()
    second_protocol = second.protocol.model_dump()

    def describe_differences(keys: Sequence[str]) -> list[str]:
        return [
            f"{key.replace('_', ' ')} ({first_protocol.get(key)!r} and {second_protocol.get(key)!r})"
            for key in keys
            if first_protocol.get(key) != second_protocol.get(key)
        ]

    differences = []
    if set(first.protocol.cutoffs) != set(second.protocol.cutoffs):
        differences += describe_differences(["cutoffs"])
    if first.protocol.fingerprint != second.protocol.fingerprint:
        differences += describe_differences(_FINGERPRINT_KEYS) or ["the content of their data, cases or candidates"]
    if differences:
        raise RecgraphError(
            f"{first.folder.path} and {second.folder.path} can't be compared: they differ in {'; '.join(differences)}. "
            "Report each alone, or run the methods with the same data and settings."
        )
