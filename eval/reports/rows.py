"""A run's rows as the reports read them: no failed episode is left out, and no unknown cost is 0."""

from collections.abc import Iterator

from ...llm.usage import count_unknown_calls
from ..store.run_folder import ResultRow, RunFolder

_WORST_SCORES = {"reward": 0.0, "length": 0.0, "step_reward": 0.0}
_WORST_SIMULATOR_SCORES = {"pages": 0.0, "view_ratio": 0.0, "satisfaction": 1.0, "reward_without_sasrec": 0.0}
"""The measures of quality that only some simulators have, which are then among the run's headline metrics."""


def read_rows(folder: RunFolder) -> Iterator[ResultRow]:
    """Yield the folder's rows, with the metrics of `--metrics` among the others.

    A failed episode of a simulation gets the worst score on each measure of quality, so that failing can't raise a
    mean. Where only a row's notes say that its usage is unknown, all its calls are counted as unknown.
    """
    protocol = folder.manifest.protocol
    worst_scores = {}
    if protocol.benchmark == "simulation":
        worst_scores = {name: score for name, score in _WORST_SIMULATOR_SCORES.items() if name in protocol.headline}
        worst_scores |= _WORST_SCORES
    for row in folder.rows():
        extra_metrics = row.pop("extra_metrics", {})
        if protocol.metric_definitions:
            row["metrics"] |= extra_metrics
        if row["error"] is not None:
            row["metrics"] = worst_scores | row["metrics"]
        if unknown := count_unknown_calls(row["notes"], int(row["usage"].get("calls", 0))):
            row["usage"] = {**unknown, **row["usage"]}
        yield row
