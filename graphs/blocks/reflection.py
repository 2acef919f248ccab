"""The retry loop: attempt, judge, revise. The judge may be code, a model or a training label."""

from typing import Any

import numpy as np
from langgraph.graph import StateGraph

from ..runtime.run import Run, Update
from ..state import State
from .candidates import PromptSections
from .structured_output import generate_structured


class RetryState(State):
    """The working state of the retry loop."""

    attempts: int
    """How many attempts have been judged."""
    faults: list[str]
    """What was wrong with the attempts so far, for the next one to read."""
    again: bool
    """Whether the loop goes round once more."""


def record_attempt(state: RetryState, run: Run, fault: str | None, most: int) -> Update:
    """Count an attempt, and return the state update that tells `add_retry_loop` whether to retry.

    Args:
        state: The step's state.
        run: The step's `Run`.
        fault: What was wrong with the attempt, or None to accept it.
        most: The most attempts, after which the last one stands. `run.limits.attempts` may lower it.
    """
    attempts = state["attempts"] + 1
    max_attempts = min(most, run.limits.attempts)
    if fault is None:
        return {"attempts": attempts, "again": False}
    if attempts >= max_attempts:
        run.note("attempt_limit", f"The last attempt was faulted too, and stands: the limit is {max_attempts}.")
    return {"attempts": attempts, "faults": [*state["faults"], fault], "again": attempts < max_attempts}


def ask_critic(run: Run, system: str, facts: PromptSections) -> str | None:
    """Ask the model to accept or reject what it is shown.

    Args:
        run: The step's `Run`.
        system: The fixed part of the prompt.
        facts: The prompt's sections, by heading.

    Returns:
        Its reason for rejecting, or None if it accepts. An unusable reply is noted, and counts as acceptance.
    """
    reply = generate_structured(run, system, facts, reason=str, verdict=("accept", "reject"))
    if reply and reply["verdict"] == "reject":
        return reply["reason"]
    return None


def add_retry_loop(graph: StateGraph[Any, Any, Any, Any], judge: str, again: str, then: str) -> None:
    """Add the edges that retry for as long as the state's `again` is true.

    Args:
        graph: A graph that is not yet compiled.
        judge: The node that sets `again`, usually through `record_attempt`.
        again: The node that starts another attempt.
        then: The node that follows the last attempt.
    """
    graph.add_conditional_edges(judge, _needs_another_try, {True: again, False: then})


def _needs_another_try(state: RetryState) -> bool:
    return state["again"]


def sample_negative_items(state: State, run: Run, truth: str, count: int) -> list[str]:
    """Sample ids by popularity from the items outside the user's sequence.

    Args:
        state: The step's state.
        run: The step's `Run`.
        truth: The id of the positive item. It is never drawn, and it seeds the draw with the user and the run's seed.
        count: How many to draw, if there are that many.
    """
    engine = run.resources.engine
    is_unseen = engine.allowed_mask([], [*state["person"]["trail"], truth])
    weights = (engine.dataset.interactions.like_counts + 1.0) * is_unseen
    count = min(count, int(np.count_nonzero(weights)))
    if not count:
        return []
    seed = f"{run.context.seed} {state['ask']['user']} {truth}"
    rng = np.random.default_rng(list(seed.encode()))
    return engine.ids(rng.choice(len(weights), count, replace=False, p=weights / weights.sum()))
