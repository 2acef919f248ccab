"""Several run folders as one comparison: whether they may be merged, and what each method is then called."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...core.errors import RecgraphError, format_choices
from ..spec.manifest import RunProtocol
from ..spec.seeds import label_without_seed
from ..spec.variants import PERTURBATIONS
from ..store.run_folder import RunFolder

_FINGERPRINT_KEYS = (
    "benchmark data items split cases candidates candidate_count sampler seen_items seed "
    "simulator user_model turns pages page_size"
).split()
"""The keys of the protocol that can explain why two runs' fingerprints differ."""
_METHOD_SETTINGS = ("encoder", "profile_rounds", "trained models")
"""The settings of a run that bear on its methods' answers, besides their own model and options."""

TableRowNames = dict[str, dict[int | None, str]]
"""For each row of the tables, the name of its answers with each seed. Without one, the only key is None."""


@dataclass(eq=False)
class ReportedRun:
    folder: RunFolder
    labels: dict[str, str] = field(default_factory=dict)
    """For each of the folder's methods that is reported, the name of its answers, which has its seed if it has one."""
    table_labels: dict[str, str] = field(default_factory=dict)
    """For each of those, its row in the tables, which it shares with its other seeds."""

    @property
    def protocol(self) -> RunProtocol:
        """The protocol in the folder's manifest."""
        return self.folder.manifest.protocol


def load_comparable_runs(folders: Sequence[RunFolder]) -> list[ReportedRun]:
    """Return a run for each distinct folder, with labels that tell all their methods apart.

    A method that several runs have with the same settings, under `--seeds` that differ, is one method.

    Raises:
        RecgraphError: If there is no folder, or the runs differ in their cases or cut-offs.
    """
    if not folders:
        raise RecgraphError("There is no run to report. Give a folder that `recgraph eval` wrote.")
    folders_by_path = {folder.path.resolve(): folder for folder in folders}
    runs = [ReportedRun(folder) for folder in folders_by_path.values()]
    for run in runs[1:]:
        _check_comparable(runs[0], run)
    for label, pools in _pool_runs(runs).items():
        for pool in pools:
            suffix = _choose_suffix(pool[0], [other[0] for other in pools])
            for run in pool:
                _name_method(run, label, suffix, is_first=run is pool[0])
    for run in runs:
        run.labels = {method: run.labels[method] for method in run.folder.manifest.methods if method in run.labels}
    return runs


def list_table_rows(runs: Sequence[ReportedRun]) -> TableRowNames:
    """Return the rows of the tables, in order, with the answers that each is made of."""
    rows: TableRowNames = {}
    for run in runs:
        for method, label in run.labels.items():
            rows.setdefault(run.table_labels[method], {})[run.folder.manifest.variants[method].seed] = label
    return {label: dict(sorted(names.items(), key=lambda pair: pair[0] or 0)) for label, names in rows.items()}


def find_run_with_slices(runs: Sequence[ReportedRun]) -> ReportedRun:
    """Return the run whose cases the reports take: the first, unless only a later one knows their slices."""
    return next((run for run in runs if run.protocol.slice_definitions), runs[0])


def resolve_baseline_label(runs: Sequence[ReportedRun], name: str | None) -> str:
    """Return the baseline's label. Raise `RecgraphError` if it was not run.

    `name` is a label, or a method's plain name, which stands for the first folder's run of it. None means the first
    run's baseline, or else its first method.
    """
    first = runs[0].folder.manifest
    if name is None:
        name = first.baseline or first.methods[0]
    for run in runs:
        for method in run.labels:
            if name in (method, label_without_seed(run.folder.manifest.variants[method]), run.table_labels[method]):
                return run.table_labels[method]
    choices = format_choices(name, list_table_rows(runs))
    raise RecgraphError(f"The baseline {name!r} was not run. {choices}")


def perturbation_labels(runs: Sequence[ReportedRun]) -> dict[str, dict[str, str]]:
    """Return, for each label of a `robustness` run, the label of the same method under each perturbation."""
    labels = {}
    for run in runs:
        for method, variant in run.folder.manifest.variants.items():
            if variant.perturbation and method in run.labels:
                labels[run.table_labels[method]] = {
                    perturbation: run.table_labels[variant.with_perturbation(perturbation).label]
                    for perturbation in PERTURBATIONS
                }
    return labels


def merge_protocols(runs: Sequence[ReportedRun]) -> dict[str, Any]:
    """Return one protocol for all the runs. Where a scalar differs, such as the model, it lists their values.

    The metrics of `--metrics` join the headline ones, at the greatest cut-off.
    """
    distinct_values: dict[str, list[Any]] = {}
    for run in runs:
        for key, value in run.protocol.model_dump().items():
            values = distinct_values.setdefault(key, [])
            if value not in values:
                values.append(value)
    merged: dict[str, Any] = {}
    for key, values in distinct_values.items():
        if len(values) > 1 and not isinstance(values[0], list | dict):
            merged[key] = values
        else:
            merged[key] = values[0]
    if "tuning" in merged:
        merged["tuning"] = {
            run.labels.get(method, method): record
            for run in runs
            for method, record in run.protocol.model_dump().get("tuning", {}).items()
        }
    merged["caveats"] = list(dict.fromkeys(caveat for run in runs for caveat in run.protocol.caveats))
    if "method_seeds" in merged:
        merged["method_seeds"] = sorted({seed for run in runs for seed in run.protocol.method_seeds})
    if "metric_definitions" in merged:
        merged["metric_definitions"] = {
            name: text for run in runs for name, text in run.protocol.metric_definitions.items()
        }
        added = [f"{name}@{max(merged['cutoffs'])}" for name in merged["metric_definitions"]]
        merged["headline"] = list(dict.fromkeys([*merged["headline"], *added]))
    return merged


def read_catalog_titles(runs: Sequence[ReportedRun]) -> dict[str, str]:
    """Return, by id, the titles that the runs have stored."""
    titles: dict[str, str] = {}
    for run in runs:
        titles.update(run.folder.titles())
    return titles


def _pool_runs(runs: Sequence[ReportedRun]) -> dict[str, list[list[ReportedRun]]]:
    """Return, for each label without its seed, the runs that have it, in pools that each make one row of the tables."""
    all_pools: dict[str, list[list[ReportedRun]]] = {}
    for run in runs:
        for label in dict.fromkeys(map(label_without_seed, run.folder.manifest.variants.values())):
            pools = all_pools.setdefault(label, [])
            fitting = [pool for pool in pools if all(_differ_only_in_seeds(run, other, label) for other in pool)]
            if fitting:
                fitting[0].append(run)
            else:
                pools.append([run])
    return all_pools


def _differ_only_in_seeds(first: ReportedRun, second: ReportedRun, label: str) -> bool:
    first_seeds = set(first.protocol.method_seeds)
    second_seeds = set(second.protocol.method_seeds)
    if not first_seeds or not second_seeds or first_seeds & second_seeds:
        return False
    return _describe_setup(first, label) == _describe_setup(second, label)


def _describe_setup(run: ReportedRun, label: str) -> list[Any]:
    """Return all that sets a method apart, but for its seed."""
    manifest = run.folder.manifest
    variant = next(variant for variant in manifest.variants.values() if label_without_seed(variant) == label)
    igd = {key: value for key, value in (variant.igd or {}).items() if key != "seed"}
    settings = [manifest.settings.get(name) for name in _METHOD_SETTINGS]
    is_seeded = variant.seed is not None
    model = run.protocol.get_model(variant.label) if is_seeded else None  # a method that runs once has none
    return [replace(variant, base_label="", seed=None, igd=igd), is_seeded, model, settings]


def _name_method(run: ReportedRun, label: str, suffix: str, is_first: bool) -> None:
    """Name each seed of a method. One that has no seeds is reported only from the first run of its pool."""
    for method, variant in run.folder.manifest.variants.items():
        if label_without_seed(variant) == label and (is_first or variant.seed is not None):
            run.labels[method] = method + suffix
            run.table_labels[method] = label + suffix


def _choose_suffix(run: ReportedRun, sharing: Sequence[ReportedRun]) -> str:
    """Tell a method that several runs have apart by its model, else by its folder's name, else by its path."""
    if len(sharing) == 1:
        return ""
    if len({other.protocol.model for other in sharing}) == len(sharing):
        return f" ({run.protocol.model})"
    path = run.folder.path.resolve()
    if len({other.folder.path.resolve().name for other in sharing}) == len(sharing):
        return f" ({path.name})"
    return f" ({path})"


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
