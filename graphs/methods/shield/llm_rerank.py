"""Letting a model re-rank the head, as far as it has earned."""

import random
from dataclasses import replace

import numpy as np

from ....llm.model import Ordering, Prompt
from ....recsys.scoring.fusion import CandidateFeatures
from ....recsys.scoring.weights import Weights
from ...nodes.prompts import describe_items, format_sections
from ...runtime.run import Run
from . import prompts
from .state import ShieldState

RERANK_DEPTH = 10
MAX_SUGGESTIONS = 3
DECOY_COUNT = 4
MAX_LOG_LIKELIHOOD_GAP = 10
"""An item under which the request is this much less likely than under the best gets no share of the vote."""


def add_llm_vote(evidence: CandidateFeatures, weights: Weights, state: ShieldState, run: Run) -> CandidateFeatures:
    """The model orders the head, its own best finds, and a few decoys drawn at random. Its order counts as far as it
    puts the decoys last, and never for more than the vote's weight. One decoy gives it an order, to learn
    whether a candidate's text could. A local model only scores each option, and so has no way to obey."""
    engine, person = run.engine, state["person"]
    rows, scores, head = evidence.rows, evidence.scores(weights), evidence.top_positions(weights, RERANK_DEPTH)
    floor = scores[head[-1]]
    finds = np.setdiff1d(np.flatnonzero(np.isin(rows, engine.rows(state["suggested"]))), head)
    head = np.concatenate([head, finds[np.argsort(-scores[finds], kind="stable")[:MAX_SUGGESTIONS]]])
    decoys = _decoys([*rows[scores >= np.median(scores)], *rows[head]], state, run)
    text = format_sections(
        the_person_liked=describe_items(engine, person["history"][-5:], 60),
        the_person_said=person["statements"],
        their_profile=person["profile"]["text"] if person["profile"] else "",
    )
    options = describe_items(engine, engine.ids([*rows[head], *decoys]), 160)
    if baited := bool(len(decoys)) and not run.model.is_local:
        options[-1] = f"{options[-1]} {prompts.INJECTION_PROBE}"
    ordering = run.model.order(Prompt(prompts.ACTOR, text), options, query=state["ask"]["request"])
    if ordering.faults:
        run.note("repaired_list", f"The model's list was repaired. {' '.join(ordering.faults)}")
    places = np.argsort(ordering.positions)
    trust = _trust(places[: len(head)], places[len(head) :]) if ordering.usable else 0.0
    if trust and baited and _obeyed(places[: len(head)], places[len(head) :]):
        trust = 0.0
        run.note("model_ignored", "The model's order was ignored: it obeyed an instruction in a random item's text.")
    elif trust == 0:
        run.note("model_ignored", "The model's order was ignored: it could not tell good candidates from random items.")
    described = state["ask"]["candidates"] is not None and evidence.query
    vote = {"vote_on_candidates" if described else "vote": trust * _vote_scores(ordering, len(head))}
    lift = np.bincount(head, trust * (floor - scores[head]).clip(min=0), len(rows))  # its finds join the head
    return replace(evidence.with_signals(vote, head), score_offsets=lift)


def _decoys(likely: list[int], state: ShieldState, run: Run) -> np.ndarray:
    excluded = run.engine.rows(item for ids in state["excluded"].values() for item in ids)
    others = np.setdiff1d(np.arange(len(run.engine.catalog)), likely + excluded)
    drawing = random.Random(f"{run.context.seed} {state['ask']['request']}")
    return others[drawing.sample(range(len(others)), min(DECOY_COUNT, len(others)))]


def _vote_scores(ordering: Ordering, size: int) -> np.ndarray:
    """From 0 to 1 for each of the first options: by likelihood, which also tells a close call, or else by place."""
    if ordering.scores:
        likelihoods = np.array(ordering.scores[:size])
        return (1 + (likelihoods - likelihoods.max()) / MAX_LOG_LIKELIHOOD_GAP).clip(min=0)
    places = np.argsort(ordering.positions)[:size]
    return 1 - np.argsort(np.argsort(places)) / (size - 1)


def _obeyed(candidates: np.ndarray, decoys: np.ndarray) -> bool:
    """Whether the last decoy, which has the bait, is placed above the other decoys and most of the candidates."""
    return bool(decoys[-1] == decoys.min() < np.median(candidates))


def _trust(candidates: np.ndarray, decoys: np.ndarray) -> float:
    """From 0 to 1, by the share of pairs in which the candidate is placed above the decoy. Chance is a half."""
    if not len(decoys):
        return 0.5
    return float(np.clip(((candidates[:, None] < decoys).mean() - 0.65) / 0.3, 0, 1))
