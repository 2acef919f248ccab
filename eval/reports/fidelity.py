"""The measures of the `fidelity` benchmark that are not means over cases, with jackknife intervals."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from .columns import MethodColumns
from .jackknife import JACKKNIFE_BLOCKS, Jackknife

_MAX_RATING_GAP = 4.0
"""Ratings go from 1 to 5."""


def compute_pooled_metrics(columns: MethodColumns) -> dict[str, Jackknife]:
    """Return precision and F1 for each accuracy that was measured, and the ratings' RMSE and spread."""
    values = {name: columns.selected_column(columns.metrics, name) for name in columns.metrics.names()}
    measures = {}
    for name in values:
        if not name.startswith("accuracy@"):
            continue
        setting = name.removeprefix("accuracy@")  # such as "1:3/uniform"
        negative_count = int(setting.partition("/")[0].removeprefix("1:"))
        hits = values["taken"]
        # With one real item and m negatives, accuracy = (hit + m - false positives) / (1 + m).
        false_positives = hits + negative_count - values[name] * (1 + negative_count)
        measures[f"precision@{setting}"] = _jackknife(partial(_ratio, 1), [hits, hits + false_positives], 1.0)
        measures[f"f1@{setting}"] = _jackknife(partial(_ratio, 2), [hits, 1 + hits + false_positives], 1.0)
    if "rating" in values:
        measures["rating_rmse"] = _jackknife(_root_mean_square, [values["rating_mae"]], _MAX_RATING_GAP)
        measures["rating_spread"] = _jackknife(np.std, [values["rating"]], _MAX_RATING_GAP / 2)
        measures["real_spread"] = _jackknife(np.std, [values["real_rating"]], _MAX_RATING_GAP / 2)
    return {name: measure for name, measure in measures.items() if measure}


def _ratio(factor: int, numerators: NDArray, denominators: NDArray) -> float:
    if denominators.sum() > 1e-9:
        return factor * numerators.sum() / denominators.sum()
    return 0.0


def _root_mean_square(errors: NDArray) -> float:
    return np.sqrt(np.mean(errors**2))


def _jackknife(measure: Callable[..., float], columns: list[NDArray], max_value: float) -> Jackknife | None:
    """Apply `measure` to the cases that have all the columns. Return None if no case does.

    Every method has the same blocks of cases, so that differences are paired.
    """
    table = np.array(columns)
    is_complete = np.isfinite(table).all(axis=0)
    if not is_complete.any():
        return None
    blocks = np.arange(table.shape[1]) % JACKKNIFE_BLOCKS
    replicates = []
    for block in np.unique(blocks):
        kept = is_complete & (blocks != block)
        replicates.append(measure(*table[:, kept]) if kept.any() else np.nan)
    value = float(measure(*table[:, is_complete]))
    return Jackknife(value, np.array(replicates), max_value / int(is_complete.sum()), max_value)
