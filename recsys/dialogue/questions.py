"""Choosing which question to ask, as CORE does (arXiv 2310.04230).

Uncertainty is the summed score of the items not yet ruled out. The best question is the one whose answer is expected
to rule out most of it.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from typing_extensions import TypedDict

from ..catalog.catalog import Catalog
from ..catalog.filters import Constraint, make_constraint
from ..engine.base import Engine
from ..text.tokens import singularize

PRICE_BANDS = 4
"""A budget is assumed to tell in which of this many quantile bands of price the wanted item lies."""
MAX_EXAMPLE_ANSWERS = 3
CREW_FAMILIARITY = 0.3
"""Where items have performers, how often users know their other people, relative to the performers."""
PERFORMER_FIELDS = {"cast", "actor", "star", "performer"}
_MIN_CERTAINTY_GAIN = 1e-9


# No docstring: it would become part of the OpenAPI schema.
class Question(TypedDict):
    field: str
    values: list[str]
    """Empty for an open question, and one value for a yes/no question. A decade is written "1990s"."""


class ScoredQuestion(NamedTuple):
    """A question, with what its answer is expected to be worth."""

    question: Question
    certainty_gain: float
    """The share of the uncertainty that the answer is expected to remove."""
    examples: list[str]
    """The likeliest answers to an open question."""


class _AnswerTable(NamedTuple):
    """A column's possible answers, and each pair of an item and an answer that is true of it."""

    names: list[str]
    rows: np.ndarray
    """For each pair, the item's row."""
    answer_ids: np.ndarray
    """For each pair, the answer's index in `names`."""
    familiarity: np.ndarray
    """For each answer, the chance that someone who wants such an item can give it."""


_answer_tables: WeakKeyDictionary[Catalog, dict[str, _AnswerTable]] = WeakKeyDictionary()


def choose_question(
    engine: Engine,
    scores: np.ndarray,
    asked: Collection[Question] = (),
    settled: Collection[str] = (),
    open_ended: bool = True,
) -> ScoredQuestion | None:
    """Return the question with the highest certainty gain, or None if no answer would rule out anything.

    Args:
        engine: The catalogue to ask about.
        scores: A score of 0 or more for each row, and 0 for what is ruled out.
        asked: Earlier questions. None comes again, nor does any on a column that had an open question.
        settled: Columns not to ask about.
        open_ended: Whether open questions are allowed as well as yes/no questions.
    """
    scores = scores[: len(engine.catalog)]
    total = scores.sum()
    if not total:
        return None
    shares = scores / total
    closed_fields = {*settled, *(question["field"] for question in asked if not question["values"])}
    candidates = []
    for field, table in _get_answer_tables(engine).items():
        if field in closed_fields:
            continue
        for scored in _score_questions(field, table, shares, asked, engine):
            is_allowed = open_ended or scored.question["values"]
            if is_allowed and scored.certainty_gain > _MIN_CERTAINTY_GAIN:
                candidates.append(scored)
    return max(candidates, key=lambda scored: scored.certainty_gain, default=None)


def answer_to_constraints(question: Question, yes: bool, catalog: Catalog) -> list[Constraint]:
    """Return the constraints that a yes or a no to a yes/no question sets."""
    field = question["field"]
    (value,) = question["values"]
    if field in catalog.flag_columns:
        true_values = catalog.flag_columns[field][0]
        if yes:
            return [make_constraint([field], "any", true_values, f"{field}: yes")]
        return [make_constraint([field], "none", true_values, f"{field}: no")]
    if field in catalog.number_columns:
        first_year = int(value.removesuffix("s"))
        decade = range(first_year, first_year + 10)
        if yes:
            return [
                make_constraint([field], "min", decade[0], value),
                make_constraint([field], "max", decade[-1], value),
            ]
        return [make_constraint([field], "none", decade, f"not {value}")]
    if yes:
        return [make_constraint([field], "all", [value], value)]
    return [make_constraint([field], "none", [value], f"not {value}")]


def _score_questions(
    field: str, table: _AnswerTable, shares: np.ndarray, asked: Collection[Question], engine: Engine
) -> Iterator[ScoredQuestion]:
    """Yield a column's open question and its best new yes/no questions.

    A yes/no question on a value that holds the share p removes 1 - p with chance p, and p otherwise. To an open
    question the user gives one of the wanted item's values, which removes 1 - p. A flag has no open question, and
    the price has no yes/no question.
    """
    names, rows, answer_ids, familiarity = table
    answer_shares = np.bincount(answer_ids, shares[rows], len(names))
    if field not in engine.catalog.flag_columns:
        answers_per_item = np.bincount(rows, minlength=len(shares))[rows]
        chances = shares[rows] / answers_per_item * familiarity[answer_ids]
        gain = float(np.sum(chances * (1 - answer_shares[answer_ids])))
        likeliest = np.argsort(-answer_shares, kind="stable")[:MAX_EXAMPLE_ANSWERS]
        examples = [names[answer_id] for answer_id in likeliest if answer_shares[answer_id]]
        yield ScoredQuestion({"field": field, "values": []}, gain, examples)

    price = engine.vocabulary.numeric_columns.find_primary("price")
    if price and field == price.name:
        return
    gains = 2 * answer_shares * (1 - answer_shares)
    if field in engine.catalog.people_columns:
        gains = gains * familiarity
    asked_values = {question["values"][0] for question in asked if question["field"] == field}
    for answer_id in np.argsort(-gains, kind="stable")[: len(asked_values) + 1]:
        name = names[answer_id]
        if name not in asked_values:
            yield ScoredQuestion({"field": field, "values": [name]}, float(gains[answer_id]), [])


def _get_answer_tables(engine: Engine) -> dict[str, _AnswerTable]:
    """Return the table of each column that can be asked about, building them once for a catalogue.

    They describe the stored items, since a few live edits hardly change which question is best.
    """
    engine = engine.base
    catalog = engine.catalog
    if catalog not in _answer_tables:
        _answer_tables[catalog] = {
            field: _build_answer_table(field, rows_by_answer, catalog)
            for field, rows_by_answer in _group_rows_by_answer(engine).items()
            if rows_by_answer
        }
    return _answer_tables[catalog]


def _group_rows_by_answer(engine: Engine) -> dict[str, dict[str, np.ndarray]]:
    """Return each answer's rows, for the labels, the people, the flags, the decade and the price band.

    Other columns are not asked about: nobody wants an item for its code or its count of reviews.
    """
    catalog = engine.catalog
    fields = (*catalog.label_columns, *catalog.people_columns)
    groups = {field: catalog.rows_by_value[field] for field in fields}
    for field, (true_values, _) in catalog.flag_columns.items():
        is_true = engine.constraint_mask(make_constraint([field], "any", true_values, ""))
        groups[field] = {str(true_values[0]): np.flatnonzero(is_true)}
    if year := engine.vocabulary.numeric_columns.find_primary("year"):
        decades = np.floor(year.cells / 10) * 10
        groups[year.name] = _group_rows_by_band(decades, "{:.0f}s")
    if price := engine.vocabulary.numeric_columns.find_primary("price"):
        quantiles = np.linspace(0, 1, PRICE_BANDS + 1)[1:]
        upper_edges = np.nanquantile(price.cells, quantiles, method="higher")
        bands = np.append(upper_edges, np.nan)[np.searchsorted(upper_edges, price.cells)]
        groups[price.name] = _group_rows_by_band(bands, "{:.10g}")
    return groups


def _group_rows_by_band(bands: np.ndarray, name_format: str) -> dict[str, np.ndarray]:
    """Return the rows of each band by its name, given each row's band or NaN."""
    distinct = np.unique(bands[~np.isnan(bands)])
    return {name_format.format(band): np.flatnonzero(bands == band) for band in distinct}


def _build_answer_table(field: str, rows_by_answer: dict[str, np.ndarray], catalog: Catalog) -> _AnswerTable:
    """Build a column's table, and estimate how familiar each answer is.

    Anyone can choose from a closed set. A name that only one item bears is known only to those who know the item,
    and the more items bear it, the likelier it is known.
    """
    names = list(rows_by_answer)
    row_groups = list(rows_by_answer.values())
    item_counts = np.array([len(rows) for rows in row_groups])
    is_closed_set = field in catalog.facet_columns or field in catalog.number_columns
    familiarity = np.ones(len(names)) if is_closed_set else 1 - 1 / item_counts
    performer_columns = [name for name in catalog.people_columns if singularize(name) in PERFORMER_FIELDS]
    if performer_columns and field in catalog.people_columns and field not in performer_columns:
        familiarity *= CREW_FAMILIARITY
    answer_ids = np.repeat(np.arange(len(names)), item_counts)
    return _AnswerTable(names, np.concatenate(row_groups).astype(int), answer_ids, familiarity)
