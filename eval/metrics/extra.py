"""The metrics that `--metrics` adds to a run: built-in ones by name, and users' own as `module:function`."""

import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ...core.errors import RecgraphError, format_choices
from ...core.imports import import_object
from ...core.text import truncate
from ...recsys.engine.base import Engine
from ..spec.cases import Case
from .beyond_accuracy import Diversity, Novelty

_BUILT_IN: dict[str, type[Novelty | Diversity]] = {"novelty": Novelty, "diversity": Diversity}
_USUAL_MEASURES = ("hr", "recall", "precision", "ndcg", "map", "mrr", "popularity", "coverage", "gini")
_RESERVED_NAMES = (*_BUILT_IN, *_USUAL_MEASURES, "fr", "moved", "promoted")
"""Other measures that have a cut-off. A user's function of such a name goes by its whole address."""
_ARGUMENTS = ("items", "targets", "k", "case", "data")
_SIGNATURE_REMEDY = f"Write it like `def metric(items, targets)`. It may take any of {', '.join(_ARGUMENTS)}."


@dataclass(frozen=True)
class _Metric:
    address: str
    function: Callable[..., Any]
    parameters: list[str]
    definition: str


class ExtraMetrics:
    """Computes a run's added metrics for one list at a time.

    Args:
        addresses: What `--metrics` names.
        training: The engine of the data that the methods see.
        cutoffs: The list lengths at which each metric is taken.

    Raises:
        RecgraphError: A metric can't be loaded, or can't be had from this data or at these cut-offs.
    """

    def __init__(self, addresses: Iterable[str], training: Engine, cutoffs: Sequence[int]) -> None:
        self._data = training.dataset
        self._cutoffs = cutoffs
        self._metrics: dict[str, _Metric] = {}
        self.ceilings: dict[str, float] = {}
        """By metric, the greatest value, where that is known and is not 1."""
        for address in dict.fromkeys(addresses):
            if address == "diversity" and max(cutoffs) < 2:
                raise RecgraphError("diversity compares two items or more. Give -k a larger cut-off, or leave it out.")
            if address in _BUILT_IN:
                function = _BUILT_IN[address](training)
                self._metrics[address] = _Metric(address, function, ["items"], function.definition)
                if isinstance(function, Novelty):
                    self.ceilings |= {f"novelty@{k}": function.max_value for k in cutoffs}
                continue
            name = address.rpartition(":")[2]
            if name in _RESERVED_NAMES or name in self._metrics:
                name = address
            self._metrics[name] = _load_custom_metric(address)

    @property
    def definitions(self) -> dict[str, str]:
        """By each metric's name without a cut-off, what it measures."""
        return {name: metric.definition for name, metric in self._metrics.items()}

    def compute(self, items: list[str], case: Case) -> dict[str, float]:
        """Return each metric at each cut-off, under names like `novelty@10`, but for those that have no value.

        Raises:
            RecgraphError: A user's function raised an error for a list that is not empty, or returned no number.
        """
        values = {}
        for name, metric in self._metrics.items():
            for k in self._cutoffs:
                value = self._call(metric, items[:k], case, k)
                if value is not None:
                    values[f"{name}@{k}"] = value
        return values

    def _call(self, metric: _Metric, items: list[str], case: Case, k: int) -> float | None:
        is_empty = not items
        arguments = {"items": items, "targets": set(case.targets), "k": k, "case": case, "data": self._data}
        try:
            value = metric.function(**{name: arguments[name] for name in metric.parameters})
        except Exception as error:
            if is_empty:  # as after a failure, which few functions expect
                return None
            raise _metric_error(metric, case, k, f"raised {type(error).__name__}: {error}", "Mend it") from error
        if value is None:
            return None
        if not isinstance(value, Real | np.bool_) or math.isinf(value):
            raise _metric_error(metric, case, k, f"returned {value!r}", "Have it return a finite number or None")
        return None if math.isnan(value) else float(value)


def check_extra_metrics(addresses: Iterable[str]) -> None:
    """Refuse a metric that is unknown or has a wrong signature, before anything slow is done."""
    for address in addresses:
        if address not in _BUILT_IN:
            _load_custom_metric(address)


def _load_custom_metric(address: str) -> _Metric:
    measure = address.partition("@")[0].lower()
    if measure in _USUAL_MEASURES:
        raise RecgraphError(f"Every run of lists has {measure}, at each cut-off of -k. Leave it out of --metrics.")
    if measure in _BUILT_IN:
        raise RecgraphError(f"There is no metric {address!r}. Write {measure}, and give the cut-offs with -k.")
    if ":" not in address:
        choices = format_choices(address, _BUILT_IN)
        raise RecgraphError(f"There is no metric {address!r}. {choices} Or give module:function.")
    function = import_object(address, "metric")
    if inspect.isclass(function) or not callable(function):
        raise RecgraphError(f"The metric {address} is no function. {_SIGNATURE_REMEDY}")
    definition = " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split())
    return _Metric(address, function, _list_parameters(address, function), definition or f"Computed by {address}.")


def _list_parameters(address: str, function: Callable[..., Any]) -> list[str]:
    """Return the arguments that a user's function takes. It may have others, if they have defaults."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        raise RecgraphError(f"The metric {address} has no signature to read. {_SIGNATURE_REMEDY}") from None
    names: list[str] = []
    for parameter in parameters:
        if parameter.kind is parameter.VAR_KEYWORD:
            names += _ARGUMENTS
        elif parameter.name in _ARGUMENTS and parameter.kind is not parameter.POSITIONAL_ONLY:
            names.append(parameter.name)
        elif parameter.default is parameter.empty:
            raise RecgraphError(f"The metric {address} takes {parameter}, which it can't be given. {_SIGNATURE_REMEDY}")
    if "items" not in names:
        raise RecgraphError(f"The metric {address} doesn't take items, the method's list. {_SIGNATURE_REMEDY}")
    return list(dict.fromkeys(names))


def _metric_error(metric: _Metric, case: Case, k: int, fault: str, remedy: str) -> RecgraphError:
    return RecgraphError(
        f"The metric {metric.address}, on the case {case.id} at k={k}, {truncate(fault, 300).rstrip('.')}. {remedy}."
    )
