"""The measures of `fidelity` that are no mean over cases, with jackknife intervals."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from .columns import MethodColumns
from .coverage import JACKKNIFE_BLOCKS, Jackknife

_WIDEST = 4.0
"""Of two ratings from 1 to 5."""


def compute_pooled_metrics(columns: MethodColumns) -> dict[str, Jackknife]:
    """With one real item and m others, accuracy = (hit + m - false alarms) / (1 + m), which gives the false alarms."""
    own = {name: columns.selected_column(columns.metrics, name) for name in columns.metrics.names()}
    found = {}
    for name in (name for name in own if name.startswith("accuracy@")):
        case = name.partition("@")[2]
        others, hits = int(case.partition("/")[0].removeprefix("1:")), own["taken"]
        alarms = hits + others - own[name] * (1 + others)
        found[f"precision@{case}"] = _jackknife(partial(_ratio, 1), [hits, hits + alarms], 1.0)
        found[f"f1@{case}"] = _jackknife(partial(_ratio, 2), [hits, 1 + hits + alarms], 1.0)
    if "rating" in own:
        found["rating_rmse"] = _jackknife(lambda errors: np.sqrt(np.mean(errors**2)), [own["rating_mae"]], _WIDEST)
        found["rating_spread"] = _jackknife(np.std, [own["rating"]], _WIDEST / 2)
        found["real_spread"] = _jackknife(np.std, [own["real_rating"]], _WIDEST / 2)
    return {name: measure for name, measure in found.items() if measure}


def _ratio(times: int, part: NDArray, whole: NDArray) -> float:
    return times * part.sum() / whole.sum() if whole.sum() > 1e-9 else 0.0


def _jackknife(measure: Callable[..., float], columns: list[NDArray], most: float) -> Jackknife | None:
    """Every method has the same blocks of cases, so that differences are paired."""
    table = np.array(columns)
    has, blocks = np.isfinite(table).all(axis=0), np.arange(table.shape[1]) % JACKKNIFE_BLOCKS
    if not has.any():
        return None
    rests = [has & (blocks != block) for block in np.unique(blocks)]
    replicates = np.array([measure(*table[:, rest]) if rest.any() else np.nan for rest in rests])
    return Jackknife(float(measure(*table[:, has])), replicates, most / int(has.sum()), most)
