"""The scores that are worked out from a run's stored lists: those of `--metrics`, and those on a slice's targets.

They are made anew whenever the run's command ends, so adding or mending a metric costs no answer.
"""

from collections.abc import Callable, Iterator

from ...core.errors import RecgraphError
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources
from ..metrics.extra import ExtraMetrics
from ..metrics.ranking import ranking_metrics
from ..metrics.scorer import blank_unoffered, list_offered
from ..metrics.slices import split_by_slice
from ..spec.cases import Case
from ..store.run_folder import ROWS_FILE, ResultRow, RunFolder


def rescore_rows(folder: RunFolder) -> None:
    """Give each row its `extra_metrics` and `slice_metrics`, if the run has any.

    Raises:
        RecgraphError: A user's metric failed. The rows are left as they were.
    """
    manifest = folder.manifest
    has_split_cases = manifest.protocol.slice_definitions and any(map(split_by_slice, folder.cases()))
    if not manifest.extra_metrics and not has_split_cases:
        return
    with folder.lock_rows(), folder.open_case_lookup() as find_case:
        folder.write_json_lines(ROWS_FILE, _iter_rescored_rows(folder, find_case))


def _iter_rescored_rows(folder: RunFolder, find_case: Callable[[str], Case]) -> Iterator[ResultRow]:
    manifest = folder.manifest
    cutoffs = manifest.protocol.cutoffs
    engine = Resources(Context(data=manifest.data)).engine
    extra_metrics = ExtraMetrics(manifest.extra_metrics, engine, cutoffs)

    def compute_extra_metrics(row: ResultRow, case: Case) -> dict[str, float]:
        try:
            return extra_metrics.compute(row["items"], case)
        except RecgraphError as error:
            advice = f"The answers are saved: run the command again with --out {folder.path} to score them."
            raise RecgraphError(f"{error} {advice}") from error

    for row in folder.rows():
        case = find_case(row["case"])
        if variant := manifest.variants.get(row["method"]):
            case = case.apply_perturbation(variant.perturbation)
        row["extra_metrics"] = compute_extra_metrics(row, case)
        if parts := split_by_slice(case):
            ranking = blank_unoffered(row["items"], list_offered(case, engine.catalog.rows))
            row["slice_metrics"] = {
                name: row["metrics"]
                | ranking_metrics(ranking, part.targets, cutoffs)
                | compute_extra_metrics(row, part)
                for name, part in parts.items()
            }
        yield row
