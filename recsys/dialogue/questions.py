"""Which question to ask, as CORE chooses it (arXiv 2310.04230).

Uncertainty is the summed score of the items not yet ruled out. The best question is the one whose answer is expected
to rule out most of it.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from typing_extensions import TypedDict

from ..catalog.catalog import Catalog
from ..catalog.filters import Constraint, make_constraint
from ..engine.base import Engine
from ..text.tokens import singularize

PRICE_BANDS = 4
"""A budget is taken to tell in which of so many equal bands of price the wanted item lies."""
MAX_EXAMPLE_ANSWERS = 3
CREW_FAMILIARITY = 0.3
"""Where items have performers, their other people are taken to be known this much as often."""
PERFORMER_FIELDS = {"cast", "actor", "star", "performer"}


class Question(TypedDict):
    field: str
    values: list[str]
    """Empty for an open question, and one for a yes/no question. A decade is written "1990s"."""


class ScoredQuestion(NamedTuple):
    question: Question
    certainty_gain: float
    """The share of the uncertainty that the answer is expected to remove."""
    examples: list[str]
    """The likeliest answers to an open question."""


class _Answers(NamedTuple):
    """A column's possible answers, and each pair of an item and an answer that is true of it."""

    names: list[str]
    rows: np.ndarray
    codes: np.ndarray
    known: np.ndarray
    """For each answer, the chance that someone who wants such an item can give it."""


_tables: WeakKeyDictionary[Catalog, dict[str, _Answers]] = WeakKeyDictionary()


def choose_question(
    engine: Engine,
    scores: np.ndarray,
    asked: Collection[Question] = (),
    settled: Collection[str] = (),
    open_ended: bool = True,
) -> ScoredQuestion | None:
    """`scores` has a figure of 0 or more for each row, and 0 for what is ruled out. No question in `asked` comes
    again, nor any on a `settled` column or on one that was asked openly. None if no answer would rule out anything."""
    if not (total := scores[: len(engine.catalog)].sum()):
        return None
    closed = {*settled, *(question["field"] for question in asked if not question["values"])}
    choices = [
        choice
        for field, answers in _table(engine).items()
        if field not in closed
        for choice in _choices(field, answers, scores[: len(engine.catalog)] / total, asked, engine)
        if choice.certainty_gain > 1e-9 and (open_ended or choice.question["values"])
    ]
    return max(choices, key=lambda choice: choice.certainty_gain, default=None)


def answer_to_constraints(question: Question, yes: bool, catalog: Catalog) -> list[Constraint]:
    """What a yes or a no to a yes/no question requires."""
    field, (value,) = question["field"], question["values"]
    source = value if yes else f"not {value}"
    if field in catalog.flag_columns:
        source = f"{field}: {'yes' if yes else 'no'}"
        return [make_constraint([field], "any" if yes else "none", catalog.flag_columns[field][0], source)]
    if field not in catalog.number_columns:
        return [make_constraint([field], "all" if yes else "none", [value], source)]
    first = int(value.removesuffix("s"))
    if yes:
        return [make_constraint([field], "min", first, source), make_constraint([field], "max", first + 9, source)]
    return [make_constraint([field], "none", range(first, first + 10), source)]


def _choices(
    field: str, answers: _Answers, shares: np.ndarray, asked: Collection[Question], engine: Engine
) -> Iterator[ScoredQuestion]:
    """A yes/no question on a value that holds the share p removes 1 - p with chance p, and p otherwise. To an open
    one the user gives one of the wanted item's values, which removes 1 - p."""
    names, rows, codes, known = answers
    held = np.bincount(codes, shares[rows], len(names))
    if field not in engine.catalog.flag_columns:
        each = np.bincount(rows, minlength=len(shares))[rows]
        drop = float(np.sum(shares[rows] / each * known[codes] * (1 - held[codes])))
        likeliest = [names[code] for code in np.argsort(-held, kind="stable")[:MAX_EXAMPLE_ANSWERS] if held[code]]
        yield ScoredQuestion({"field": field, "values": []}, drop, likeliest)
    if (price := engine.vocabulary.numeric_columns.find_primary("price")) and field == price.name:
        return
    drops = 2 * held * (1 - held) * (known if field in engine.catalog.people_columns else 1)
    done = {question["values"][0] for question in asked if question["field"] == field}
    for code in np.argsort(-drops, kind="stable")[: len(done) + 1]:
        if names[code] not in done:
            yield ScoredQuestion({"field": field, "values": [names[code]]}, float(drops[code]), [])


def _table(engine: Engine) -> dict[str, _Answers]:
    """The columns that a person can be asked about. Nobody wants an item for its code or its count of reviews."""
    catalog = engine.catalog
    if catalog not in _tables:
        groups = {field: catalog.rows_by_value[field] for field in (*catalog.label_columns, *catalog.people_columns)}
        for field, (yes, _) in catalog.flag_columns.items():
            groups[field] = {
                str(yes[0]): np.flatnonzero(engine.constraint_mask(make_constraint([field], "any", yes, "")))
            }
        if year := engine.vocabulary.numeric_columns.find_primary("year"):
            groups[year.name] = _banded(np.floor(year.cells / 10) * 10, "{:.0f}s")
        if price := engine.vocabulary.numeric_columns.find_primary("price"):
            edges = np.nanquantile(price.cells, np.linspace(0, 1, PRICE_BANDS + 1)[1:], method="higher")
            groups[price.name] = _banded(np.append(edges, np.nan)[np.searchsorted(edges, price.cells)], "{:.10g}")
        _tables[catalog] = {
            field: _answers(field, list(own), list(own.values()), catalog) for field, own in groups.items() if own
        }
    return _tables[catalog]


def _banded(bands: np.ndarray, name: str) -> dict[str, np.ndarray]:
    return {name.format(band): np.flatnonzero(bands == band) for band in np.unique(bands[~np.isnan(bands)])}


def _answers(field: str, names: list[str], rows: Sequence[np.ndarray], catalog: Catalog) -> _Answers:
    """Anyone can choose from a closed set. A name that only one item bears is known only to those who know the item,
    and the more items bear it, the likelier it is known."""
    sizes = np.array([len(own) for own in rows])
    known = np.ones(len(names)) if field in catalog.facet_columns or field in catalog.number_columns else 1 - 1 / sizes
    performing = [name for name in catalog.people_columns if singularize(name) in PERFORMER_FIELDS]
    if performing and field in catalog.people_columns and field not in performing:
        known *= CREW_FAMILIARITY
    return _Answers(names, np.concatenate(rows).astype(int), np.repeat(np.arange(len(names)), sizes), known)
