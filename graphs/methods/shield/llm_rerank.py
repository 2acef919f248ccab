"""A small local model's vote on the top 10, by likelihood, weighted by a decoy check."""

import random
from dataclasses import replace

import numpy as np

from ....llm.model import Prompt
from ....llm.ordering import Ordering
from ....recsys.scoring.fusion import CandidateFeatures
from ....recsys.scoring.weights import Weights
from ....tools.item_text import describe_items
from ...nodes.prompts import format_sections
from ...runtime.run import Run
from . import prompts
from .state import ShieldState

RERANK_DEPTH = 10
MAX_SUGGESTIONS = 3
DECOY_COUNT = 4
MAX_LOG_LIKELIHOOD_GAP = 10
"""An item under which the request is this much less likely than under the best gets no share of the vote."""
_NO_TRUST_ACCURACY = 0.65
_TRUST_RAMP_WIDTH = 0.3
"""Trust rises linearly from 0 to 1 as the pairwise accuracy against the decoys goes from 0.65 to 0.95."""
_TRUST_WITHOUT_DECOYS = 0.5
_MAX_HISTORY_ITEMS = 5
_HISTORY_ITEM_LENGTH = 60
_OPTION_LENGTH = 160


def add_llm_vote(evidence: CandidateFeatures, weights: Weights, state: ShieldState, run: Run) -> CandidateFeatures:
    """Add the model's order of the top candidates to their features.

    The model orders the top candidates, the best results of its own tool calls, and a few random decoys. Its order is
    trusted as far as it puts the decoys last, and never counts for more than the vote's weight. The model only
    scores each option, so no item's text can give it orders.
    """
    engine = run.engine
    rows = evidence.rows
    scores = evidence.scores(weights)
    # `top`, `suggested` and `shortlist` are positions in `rows`.
    top = evidence.top_positions(weights, RERANK_DEPTH)
    is_suggested = np.isin(rows, engine.rows(state["suggested"]))
    suggested = np.setdiff1d(np.flatnonzero(is_suggested), top)
    suggested = suggested[np.argsort(-scores[suggested], kind="stable")[:MAX_SUGGESTIONS]]
    shortlist = np.concatenate([top, suggested])
    decoy_rows = _sample_decoys([*rows[scores >= np.median(scores)], *rows[shortlist]], state, run)

    options = describe_items(engine, engine.ids([*rows[shortlist], *decoy_rows]), _OPTION_LENGTH)
    ordering = run.model.order(_build_prompt(state, run), options, query=state["ask"]["request"])
    if ordering.faults:
        run.note("repaired_list", f"The model's list was repaired. {' '.join(ordering.faults)}")

    ranks = np.argsort(ordering.positions)
    candidate_ranks = ranks[: len(shortlist)]
    decoy_ranks = ranks[len(shortlist) :]
    trust = _estimate_trust(candidate_ranks, decoy_ranks) if ordering.usable else 0.0
    if trust == 0:
        run.note("model_ignored", "The model's order was ignored: it could not tell good candidates from random items.")

    has_described_candidates = state["ask"]["candidates"] is not None and evidence.query
    signal_name = "vote_on_candidates" if has_described_candidates else "vote"
    signals = {signal_name: trust * _vote_scores(ordering, len(shortlist))}
    # As far as the model is trusted, its suggestions are lifted to the score of the last of the top candidates.
    gaps = (scores[top[-1]] - scores[shortlist]).clip(min=0)
    offsets = np.bincount(shortlist, weights=trust * gaps, minlength=len(rows))
    return replace(evidence.with_signals(signals, shortlist), score_offsets=offsets)


def _build_prompt(state: ShieldState, run: Run) -> Prompt:
    user_state = state["person"]
    likes = user_state["history"][-_MAX_HISTORY_ITEMS:]
    text = format_sections(
        the_person_liked=describe_items(run.engine, likes, _HISTORY_ITEM_LENGTH),
        the_person_said=user_state["statements"],
        their_profile=user_state["profile"]["text"] if user_state["profile"] else "",
    )
    return Prompt(prompts.ACTOR, text)


def _sample_decoys(likely_rows: list[int], state: ShieldState, run: Run) -> np.ndarray:
    """Draw rows of the catalogue at random from those that are neither likely candidates nor excluded."""
    excluded_rows = run.engine.rows(item for ids in state["excluded"].values() for item in ids)
    pool = np.setdiff1d(np.arange(len(run.engine.catalog)), likely_rows + excluded_rows)
    rng = random.Random(f"{run.context.seed} {state['ask']['request']}")
    return pool[rng.sample(range(len(pool)), min(DECOY_COUNT, len(pool)))]


def _vote_scores(ordering: Ordering, size: int) -> np.ndarray:
    """Score the first `size` options from 0 to 1 by likelihood, so that a close call moves little."""
    if not ordering.usable:
        return np.zeros(size)
    log_likelihoods = np.array(ordering.scores[:size])
    return (1 + (log_likelihoods - log_likelihoods.max()) / MAX_LOG_LIKELIHOOD_GAP).clip(min=0)


def _estimate_trust(candidate_ranks: np.ndarray, decoy_ranks: np.ndarray) -> float:
    """Return 0 to 1, by the share of pairs in which the candidate is ranked above the decoy. Chance is a half."""
    if not len(decoy_ranks):
        return _TRUST_WITHOUT_DECOYS
    accuracy = (candidate_ranks[:, None] < decoy_ranks).mean()
    return float(np.clip((accuracy - _NO_TRUST_ACCURACY) / _TRUST_RAMP_WIDTH, 0, 1))
