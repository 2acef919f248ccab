"""Attempt, judge, revise. The judge may be code, a model or a training label: it only has to say what is wrong."""

from typing import Any

import numpy as np
from langgraph.graph import StateGraph

from ..runtime.run import Run, Update
from ..state import State
from .candidates import PromptSections
from .structured_output import generate_structured


class RetryState(State):
    attempts: int
    """How many have been judged."""
    faults: list[str]
    """What was wrong with them, for the next to read."""
    again: bool


def record_attempt(state: RetryState, run: Run, fault: str | None, most: int) -> Update:
    """Count an attempt. One with a fault is made again, until there have been `most`; then the last stands."""
    attempts, most = state["attempts"] + 1, min(most, run.limits.attempts)
    if fault is None:
        return {"attempts": attempts, "again": False}
    if attempts >= most:
        run.note("attempt_limit", f"The last attempt was faulted too, and stands: the limit is {most}.")
    return {"attempts": attempts, "faults": [*state["faults"], fault], "again": attempts < most}


def ask_critic(run: Run, system: str, facts: PromptSections) -> str | None:
    """A model's reason to reject what it is shown. An unusable reply is noted, and rejects nothing."""
    reply = generate_structured(run, system, facts, reason=str, verdict=("accept", "reject"))
    return reply["reason"] if reply and reply["verdict"] == "reject" else None


def add_retry_loop(graph: StateGraph[Any, Any, Any, Any], judge: str, again: str, then: str) -> None:
    graph.add_conditional_edges(judge, _needs_another_try, {True: again, False: then})


def _needs_another_try(state: RetryState) -> bool:
    return state["again"]


def sample_negative_items(state: State, run: Run, truth: str, count: int) -> list[str]:
    """Items to set against one that the user really had: drawn by popularity from those that they never met."""
    engine = run.resources.engine
    weights = (engine.dataset.interactions.like_counts + 1.0) * engine.allowed_mask(
        [], state["person"]["trail"] + [truth]
    )
    draw = np.random.default_rng(list(f"{run.context.seed} {state['ask']['user']} {truth}".encode()))
    count = min(count, int(np.count_nonzero(weights)))
    return engine.ids(draw.choice(len(weights), count, replace=False, p=weights / weights.sum())) if count else []
