"""Diets and allergies in a run: what to search for, the verifier's check of the list, and the note on its limits."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from ...core.errors import RecgraphError
from ...core.neural.nli import Verifier
from ...core.text import join_words
from ...recsys.catalog.catalog import Catalog
from ...recsys.catalog.diets.columns import find_diet_columns
from ...recsys.catalog.diets.foods import find_foods
from ...recsys.catalog.diets.match import match_diet
from ...recsys.catalog.diets.table import DIET_BY_VALUE, FOOD_PATTERN, Diet
from ...recsys.catalog.filters import Constraint, constraint_fields, constraint_values
from ...recsys.engine.base import Engine
from ...recsys.grammar.diets import NO_GUARANTEE, find_stated_diets
from ...recsys.grammar.parse import ParsedRequest
from ..runtime.run import Run
from ..state import State

MIN_ENTAILMENT = 2.0
"""The verifier's log-odds from which an item is dropped. Lower ones drop many foods that suit."""
SPARE_ITEMS = 20
"""How many more items than k are ranked, to take the places of those that the verifier drops."""


def search_for_diet_claims(parsed: ParsedRequest, engine: Engine) -> ParsedRequest:
    """Return the request with "nut free" added to its query for a nut allergy, since such items are the safest.

    It is added only if some item that says so is also a food that the query names: "dairy free" would otherwise put
    ice cream before soup. A request that names only a diet asks for food.
    """
    diets = _find_diets_on_text(parsed["constraints"])
    if not diets:
        return parsed
    query = parsed["query"]
    foods = " ".join(re.findall(FOOD_PATTERN, query.lower()))
    claims = []
    for diet in diets:
        rows = np.flatnonzero(match_diet(engine.catalog, diet).claims)
        is_unsaid = len(rows) and diet not in find_stated_diets(query)
        if is_unsaid and (not query or engine.bm25_index.scores(foods, rows).any()):
            claims.append(diet.claims[0])
    query = " ".join([*claims, query]).strip()
    if not query and not find_foods(engine.catalog).all():
        query = "food"
    return {**parsed, "query": query}


def count_spare_items(state: State) -> int:
    """Return how many more items than the list holds should be ranked, since the verifier may drop some."""
    return state["ask"]["end"] + SPARE_ITEMS if _find_diets_on_text(state["constraints"]) else 0


def select_suitable_rows(rows: Iterable[int], state: State, run: Run) -> list[int]:
    """Return the rows up to the page's end in which the verifier finds nothing that a diet rules out. Note the limits.

    The constraints have dropped what a column or the table of ingredients shows. The verifier reads the foods of
    which those can't tell, from the top until the list is full.
    """
    diets = _find_diets_on_text(state["constraints"])
    kept: list[int] = []
    for row in rows:
        try:
            if not any(is_refuted_by_verifier(run.engine, row, diet) for diet in diets):
                kept.append(row)
        except RecgraphError as error:
            run.note("not_verified", f"The diet was checked without the verifier. {error}")
            kept.append(row)
        if len(kept) == state["ask"]["end"]:
            break
    _note_limits(kept, state["constraints"], run)
    return kept


def _find_diets_on_text(constraints: Sequence[Constraint]) -> list[Diet]:
    refusals = [constraint for constraint in constraints if constraint["op"] == "none"]
    values = [value for constraint in refusals for value in constraint_values(constraint)]
    return [DIET_BY_VALUE[value] for value in dict.fromkeys(values) if value in DIET_BY_VALUE]


def is_refuted_by_verifier(engine: Engine, row: int, diet: Diet) -> bool:
    """Return whether the verifier finds that a food which nothing else has judged breaks the diet."""
    size = len(engine.catalog)
    catalog = engine.catalog if row < size else engine.external_items
    if not match_diet(catalog, diet).unclear[row if row < size else row - size]:
        return False
    (passage,) = engine.passages([row])
    return any(reads_as_containing(engine.verifier, passage, ingredient) for ingredient in diet.verified)


@lru_cache(maxsize=10_000)
def reads_as_containing(verifier: Verifier, passage: str, ingredient: str) -> bool:
    """Return whether the verifier infers from an item's text that it contains the ingredient."""
    _, entailment = verifier.score_claim([passage], f"It contains {ingredient}.")
    return bool(entailment[0] >= MIN_ENTAILMENT)


def _note_limits(rows: list[int], constraints: Sequence[Constraint], run: Run) -> None:
    """Say by what the diets were checked. A standing rule's diet goes unmentioned beside a list with no food."""
    sources: list[str] = []
    evidence: list[str] = []
    for constraint in constraints:
        source = constraint["source"].removeprefix("standing rule: ")
        is_rule = source != constraint["source"]
        if is_rule and rows and _find_diets_on_text([constraint]) and not _has_food(run.engine, rows):
            continue
        if found := _describe_evidence(constraint, run.engine.catalog):
            sources.append(f"“{source}”")
            evidence += found
    if sources:
        stated = join_words(list(dict.fromkeys(sources)))
        checked = join_words(list(dict.fromkeys(evidence)))
        run.note("diet", f"For {stated}, foods were checked by {checked}. {NO_GUARANTEE}")


def _describe_evidence(constraint: Constraint, catalog: Catalog) -> list[str]:
    """Return what a constraint reads to enforce a diet, or nothing if it is no diet's."""
    if diets := _find_diets_on_text([constraint]):
        columns = [column for diet in diets for column in find_diet_columns(catalog, diet) if column.op == "any"]
        return [f"the column {column.field}" for column in columns] or ["their text"]
    diets = find_stated_diets(constraint["source"])
    fields = [column.field for diet in diets for column in find_diet_columns(catalog, diet)]
    return [f"the column {field}" for field in fields if field in constraint_fields(constraint)]


def _has_food(engine: Engine, rows: list[int]) -> bool:
    """Return whether one of the rows is a food, or an external item, which may be one."""
    return max(rows) >= len(engine.catalog) or bool(find_foods(engine.catalog)[rows].any())
