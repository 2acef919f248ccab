"""A user's own ranker, which works in ids and frames, behind the `Ranker` protocol, which works in rows."""

import inspect
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ...core.cache import LRUCache
from ...core.errors import RecgraphError
from ...core.stopwatch import exclude_from_timing
from ...core.text import truncate
from ..catalog.interactions import Interactions
from ..data.dataset import Dataset
from .arguments import ConstructorArguments
from .base import Ranker

MAX_FITTED_DATASETS = 8
"""Enough for the six copies of the data that the robustness benchmark makes."""
MAX_FITTED_VARIANTS = 64
"""How many choices of a ranker's arguments stay fitted on one data set."""
_OPTIONAL_COLUMNS = ("time", "rating", "weight")
_MAX_QUOTE_LENGTH = 200
_SHAPE_REMEDY = "Return one score for each row of items, or a dictionary by id."
_digests: WeakKeyDictionary[Interactions, int] = WeakKeyDictionary()


class TrainableRanker(Protocol):
    """What a ranker of your own must have. `score` may be called from several threads.

    The arguments of its constructor are its options. One named `seed` or `random_state` gets the run's seed.
    """

    def fit(self, interactions: pl.DataFrame, items: pl.DataFrame) -> object:
        """Learn from the data. In a benchmark, that is its training rows alone.

        Args:
            interactions: `user`, `item` and, where known, `time`, `rating` and `weight`. Each user's rows are oldest
                first. Dates are in Unix seconds.
            items: `id`, `title` and the attributes.
        """
        ...

    def score(self, history: list[str]) -> ArrayLike | Mapping[str, float]:
        """Return a score for each row of `items`, or a dictionary by id. Higher is better, and -inf is last.

        Args:
            history: The ids that the user has had, oldest first. It may be empty.
        """
        ...


class RankerFactory:
    """Fits a user's ranker once in a process for each data set, seed and choice of its arguments.

    Args:
        name: What errors and reasons call the ranker.
        constructor: The class, or a function that returns an instance.

    Raises:
        RecgraphError: The class lacks `fit` or `score`.
    """

    def __init__(self, name: str, constructor: Callable[..., TrainableRanker]) -> None:
        if inspect.isclass(constructor):
            _check_methods(name, constructor)
        self.name = name
        self.arguments = ConstructorArguments(name, constructor)
        self._constructor = constructor
        self._fitted = LRUCache(MAX_FITTED_DATASETS)

    def load_or_fit(self, dataset: Dataset, options: Mapping[str, Any], seed: int) -> Ranker:
        """Return the ranker, fitted on the data as imported or last folded. Items that were written since come last.

        Args:
            dataset: The data, or a live snapshot of it.
            options: Arguments of the constructor, which may be texts.
            seed: For a constructor that takes one.

        Raises:
            RecgraphError: An option is wrong, or the user's code raised an error, which is then the cause.
        """
        arguments = self.arguments.bind(options, seed)
        base = dataset.base
        data_key = (base.catalog.fingerprint, _hash_interactions(base.interactions))
        variants = self._fitted.get_or_create(data_key, lambda: LRUCache(MAX_FITTED_VARIANTS))
        # Each seed has its own fit even if the class takes none, or the seeds of one that is random would all agree.
        variant_key = (repr(sorted(arguments.items())), seed)
        ranker = variants.get_or_create(variant_key, lambda: self._fit(base, arguments))
        if added_count := len(dataset.catalog) - len(base.catalog):
            return _PaddedRanker(ranker, added_count)
        return ranker

    @exclude_from_timing()
    def _fit(self, dataset: Dataset, arguments: Mapping[str, Any]) -> "CustomRanker":
        with _explain_errors(f"{self.name}.__init__"):
            model = self._constructor(**arguments)
        _check_methods(self.name, model)
        return CustomRanker(self.name, model, dataset)


class CustomRanker:
    """Fits a `TrainableRanker` on a data set, and checks the scores that it gives."""

    def __init__(self, name: str, model: TrainableRanker, dataset: Dataset) -> None:
        self._model = model
        self._call = f"{name}.score"
        self._catalog = dataset.catalog
        self._last_keys: tuple[list[Any], np.ndarray] = ([], np.zeros(0, int))
        """The keys of the last dictionary, and their rows. Many rankers give the same keys each time."""
        interactions = _build_interaction_frame(dataset)
        with _explain_errors(f"{name}.fit"):
            model.fit(interactions, dataset.catalog.frame.clone())

    def scores(self, history: Sequence[int]) -> np.ndarray:
        """Return a score for each catalogue row. An item that a dictionary leaves out scores below all others."""
        ids = self._catalog.ids
        item_count = len(ids)
        history_ids = [ids[row] for row in history if row < item_count]
        call = self._call if history_ids else f"{self._call}, given an empty history,"
        with _explain_errors(call):
            result = self._model.score(history_ids)

        if isinstance(result, Mapping) or _is_series_by_id(result):
            scores = self._spread_over_rows(result)
        else:
            scores = self._to_array(result)
        if scores.shape != (item_count,):
            raise RecgraphError(
                f"{self._call} returned the shape {scores.shape} for {item_count:,} items. {_SHAPE_REMEDY}"
            )
        return self._make_finite(scores)

    def _spread_over_rows(self, by_id: Any) -> np.ndarray:
        given = self._to_array(list(by_id.values()) if isinstance(by_id, Mapping) else by_id)
        if given.ndim != 1:
            raise RecgraphError(f"{self._call} returned several scores for an id. {_SHAPE_REMEDY}")
        scores = np.full(len(self._catalog), -np.inf)
        scores[self._find_rows(list(by_id.keys()))] = given
        return scores

    def _find_rows(self, keys: list[Any]) -> np.ndarray:
        last_keys, rows = self._last_keys
        if keys == last_keys:
            return rows
        try:
            rows = np.fromiter(map(self._catalog.rows.__getitem__, map(str, keys)), int, len(keys))
        except KeyError as error:
            raise RecgraphError(
                f"{self._call} returned {error}, which is no item's id. Use the strings in items['id'], such as "
                f"{self._catalog.ids[0]!r}."
            ) from None
        self._last_keys = keys, rows
        return rows

    def _to_array(self, values: Any) -> np.ndarray:
        try:
            array = np.asarray(values)
            # NumPy would turn a list of ids such as "7" into numbers, and None into NaN.
            if array.dtype.kind in "biuf":
                return array.astype(float)
            cause = ""
        except (TypeError, ValueError, RuntimeError) as error:  # torch refuses a tensor that has a gradient
            cause = f" ({truncate(str(error), _MAX_QUOTE_LENGTH)})"
        quote = truncate(repr(values), _MAX_QUOTE_LENGTH // 2)
        raise RecgraphError(f"{self._call} returned {quote}, which is no array of numbers{cause}. {_SHAPE_REMEDY}")

    def _make_finite(self, scores: np.ndarray) -> np.ndarray:
        """Put what scores -inf below the rest, and refuse NaN and +inf."""
        is_finite = np.isfinite(scores)
        if is_finite.all():
            return scores
        wrong_rows = np.flatnonzero(~is_finite & (scores != -np.inf))
        if len(wrong_rows):
            row = wrong_rows[0]
            raise RecgraphError(
                f"{self._call} returned {scores[row]} for the item {self._catalog.ids[row]!r}, and {len(wrong_rows):,} "
                "such scores in all. Look for a division by 0, or training that diverged. To rank an item last, "
                "give -inf."
            )
        return np.where(is_finite, scores, _find_score_below(scores[is_finite]))


@dataclass(frozen=True)
class _PaddedRanker:
    """A ranker on a catalogue that has gained items since the fit."""

    ranker: Ranker
    added_count: int

    def scores(self, history: Sequence[int]) -> np.ndarray:
        scores = self.ranker.scores(history)
        return np.pad(scores, (0, self.added_count), constant_values=_find_score_below(scores))


def _find_score_below(scores: np.ndarray) -> float:
    """Return a finite score below these, however large their scale."""
    lowest = float(scores.min(initial=0))
    return max(2 * lowest - 1, float(np.finfo(float).min))


def _is_series_by_id(result: Any) -> bool:
    """Tell whether it is a pandas Series whose index holds texts, which an array of it would lose."""
    return getattr(getattr(result, "index", None), "inferred_type", None) == "string"


def _check_methods(name: str, model: object) -> None:
    if not (hasattr(model, "fit") and hasattr(model, "score")):
        raise RecgraphError(f"{name} is no ranker. Give a class with fit(interactions, items) and score(history).")


@contextmanager
def _explain_errors(call: str) -> Iterator[None]:
    """Turn an error in a user's function into a `RecgraphError` that names the line of theirs that it came through."""
    try:
        yield
    except RecgraphError:
        raise
    except Exception as error:
        problem = f"{call} raised {type(error).__name__}: {truncate(str(error), _MAX_QUOTE_LENGTH).rstrip('.')}"
        frames = traceback.extract_tb(error.__traceback__)
        outside = [frame for frame in frames if frame.filename != __file__]
        if not outside:  # the call itself failed
            remedy = "Give the class fit(self, interactions, items) and score(self, history)."
            raise RecgraphError(f"{problem}. {remedy}") from error
        frame = [frame for frame in outside if frame.filename == outside[0].filename][-1]
        raise RecgraphError(f"{problem}. See line {frame.lineno} of {Path(frame.filename).name}.") from error


def _hash_interactions(interactions: Interactions) -> int:
    """Return a digest of all that `fit` is given. The usual fingerprint leaves out times, ratings and users' ids."""
    if interactions not in _digests:
        frame = interactions.frame.drop("event", "text")
        _digests[interactions] = hash(frame.hash_rows().to_numpy().tobytes())
    return _digests[interactions]


def _build_interaction_frame(dataset: Dataset) -> pl.DataFrame:
    frame = dataset.interactions.frame.sort(pl.col("time").fill_null(0), maintain_order=True)
    known = [name for name in _OPTIONAL_COLUMNS if name in frame and frame[name].count()]
    items = dataset.catalog.frame["id"].gather(frame["row"]).alias("item")
    return frame.select("user", items, *known)
