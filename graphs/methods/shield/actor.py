"""Fusing the signals, and letting a model re-rank the head as far as it has earned."""

import random

import numpy as np

from ....llm.model import Prompt
from ....recsys.fusion import WEIGHTS, Taste, fuse, wished_for
from ....recsys.search import best
from ...run import Run, Update, step
from ...steps.prompting import describe_items, sections
from . import prompts
from .state import ShieldState

HEAD = 10
SUGGESTIONS = 3
DECOYS = 4


@step
def rank_candidates(state: ShieldState, run: Run) -> Update:
    reading, person, engine = state["reading"], state["person"], run.engine
    assert reading
    found = engine.rows(state["slate"]) + wished_for(engine, [reading, *person["rules"]], run.allowed)
    rows = np.array([row for row in dict.fromkeys(found) if run.allowed[row]], dtype=int)
    if not len(rows):
        return {"slate": [], "scores": []}
    scores = fuse(engine, rows, reading, Taste(person["history"], person["likes"], person["dislikes"], person["rules"]))
    if run.has_model and len(rows) > 1 and (state["ask"]["request"] or person["history"]):
        scores = _with_vote(rows, scores, state, run)
    order = np.argsort(-scores, kind="stable")
    return {"slate": engine.ids(rows[order].tolist()), "scores": scores[order].tolist()}


def _with_vote(rows: np.ndarray, scores: np.ndarray, state: ShieldState, run: Run) -> np.ndarray:
    """The model orders the head, its own best finds, and a few decoys drawn at random. Its order counts as far as it
    puts the decoys last, and never for more than `WEIGHTS.vote`: a clear leader stays first."""
    engine, person, request = run.engine, state["person"], state["ask"]["request"]
    head = best(scores, np.ones(len(rows), dtype=bool), HEAD).tolist()
    floor = scores[head[-1]]
    finds = [at for at in np.flatnonzero(np.isin(rows, engine.rows(state["suggested"]))).tolist() if at not in head]
    head += sorted(finds, key=lambda at: -scores[at])[:SUGGESTIONS]
    known = [
        *rows[scores >= np.median(scores)],
        *rows[head],
        *engine.rows(i for ids in state["excluded"].values() for i in ids),
    ]
    others = np.setdiff1d(np.arange(len(engine.catalog)), known)
    decoys = others[random.Random(f"{run.context.seed} {request}").sample(range(len(others)), min(DECOYS, len(others)))]
    text = sections(
        the_person_liked=describe_items(engine, person["history"][-5:], 60),
        the_person_said=person["statements"],
        their_profile=person["profile"]["text"] if person["profile"] else "",
    )
    options = describe_items(engine, engine.ids([*rows[head], *decoys]), 160)
    ordering = run.model.order(Prompt(prompts.ACTOR, text), options, query=request)
    if ordering.faults:
        run.note("repaired_list", f"The model's list was repaired. {' '.join(ordering.faults)}")
    places = np.argsort(ordering.positions)
    trust = _trust(places[: len(head)], places[len(head) :]) if ordering.usable else 0.0
    if trust == 0:
        run.note("model_ignored", "The model's order was ignored: it could not tell good candidates from random items.")
    voted = scores.copy()
    standing = 1 - np.argsort(np.argsort(places[: len(head)])) / (len(head) - 1)
    voted[head] += trust * (WEIGHTS.vote * standing + (floor - scores[head]).clip(min=0))
    return voted


def _trust(candidates: np.ndarray, decoys: np.ndarray) -> float:
    """From 0 to 1, by the share of pairs in which the candidate is placed above the decoy. Chance is a half."""
    if not len(decoys):
        return 0.5
    return float(np.clip(((candidates[:, None] < decoys).mean() - 0.65) / 0.3, 0, 1))
