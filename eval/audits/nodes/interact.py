"""The interaction subgraph. In each round the black box shows every agent a few items, and each likes one or none."""

import sys
from collections.abc import Sequence
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime

from ....core.errors import RecgraphError
from ....core.progress import report_progress
from ....core.stopwatch import Stopwatch
from ....graphs.context import Context
from ....llm.cache import SqliteReplyCache
from ....llm.model import Model
from ...blackbox.external import redact_url
from ...blackbox.protocol import BlackBox, BlackBoxRequest, BlackBoxResponse, filter_usable_items
from ...execution.failures import classify_failure, point_to_traceback, save_tracebacks
from ..agents import Agent, AgentRound, apply_round, sum_counts
from ..runtime import AuditRuntime, get_audit_runtime
from ..state import BaseAuditState
from .decide import choose_by_model, choose_by_rule

_SLOW_STEP_SECONDS = 2.0
"""A step that takes longer than this gets a line on standard error."""


class InteractionState(BaseAuditState):
    """The subgraph's input and output."""

    population: list[Agent]
    phase: str
    """The prefix of the stored steps' names, such as "generation-1" or "evaluation"."""
    rounds: int


class State(InteractionState):
    round: int
    offers: list[AgentRound]
    """What each agent is shown in this round, before it decides."""
    turns: list[AgentRound]
    """Each agent's last finished round."""
    covered: list[str]
    """What the divided probes have liked in this phase, which they tell each other."""


def round_step_name(phase: str, number: int) -> str:
    """Return the name under which a round is stored in the audit's folder. Rounds count from 1."""
    return f"{phase}-round-{number}"


def show(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """Start the next round, by asking the black box for every agent's items.

    Raises:
        RecgraphError: If no agent is shown a usable item in the first round.
    """
    audit = get_audit_runtime(state, runtime)
    round_number = state.get("round", 0) + 1
    if round_number == 1:
        _report_rounds(state, 0)

    def run_step(replies: SqliteReplyCache) -> list[AgentRound]:
        black_box = audit.black_box  # opened before the clock starts
        k = audit.config.k
        requests = [BlackBoxRequest(agent["history"], agent["shown"], k) for agent in state["population"]]
        with Stopwatch() as stopwatch:
            responses = _ask_black_box(audit, black_box, requests, replies)
        seconds = _report_elapsed(stopwatch, f"{state['phase']}, round {round_number}: shown")
        usage_per_agent = {"interactions": 1, "seconds": seconds / len(requests)}

        offers = []
        for response, request in zip(responses, requests, strict=True):
            shown, faults = filter_usable_items(response, request, audit.engine.catalog.rows)
            usage = sum_counts([usage_per_agent, response.usage])
            offers.append(AgentRound(shown=shown, liked=None, faults=faults, usage=usage))
        if round_number == 1 and not any(offer["shown"] for offer in offers):
            raise _build_nothing_shown_error(audit, responses)
        return offers

    step = f"{round_step_name(state['phase'], round_number)}-shown"
    return {"round": round_number, "offers": audit.folder.load_or_run_step(step, run_step)}


def decide(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """Finish the round: let every agent like one of its items or none, and update the population."""
    audit = get_audit_runtime(state, runtime)
    agents = state["population"]
    covered = set(state.get("covered", ()))
    step = round_step_name(state["phase"], state["round"])

    def choose(task: tuple[Agent, AgentRound], model: Model | None = None) -> str | None:
        agent, offer = task
        if not offer["shown"]:
            return None
        known_covered = covered if agent["arm"] == "divided" else ()
        if model:
            return choose_by_model(audit, agent, offer["shown"], known_covered, model)
        return choose_by_rule(audit, agent, offer["shown"], known_covered)

    def run_step(replies: SqliteReplyCache) -> list[AgentRound]:
        tasks = list(zip(agents, state["offers"], strict=True))
        with Stopwatch() as stopwatch:
            if audit.has_model:
                results = audit.run_model_tasks(choose, tasks, replies, step)
            else:
                results = [(choose(task), {}, {}) for task in tasks]
        seconds = _report_elapsed(stopwatch, f"{state['phase']}, round {state['round']}: decided")
        time_per_agent = {"seconds": seconds / len(tasks)}
        return [
            {
                **offer,
                "liked": liked,
                "faults": offer["faults"] | faults,
                "usage": sum_counts([offer["usage"], usage, time_per_agent]),
            }
            for offer, (liked, usage, faults) in zip(state["offers"], results, strict=True)
        ]

    turns = audit.folder.load_or_run_step(step, run_step)
    liked_last_round = [bool(turn["liked"]) for turn in state.get("turns", ())] or [False] * len(agents)
    population = []
    for agent, turn, follows_like in zip(agents, turns, liked_last_round, strict=True):
        if agent["arm"] == "divided" and turn["liked"]:
            covered.add(turn["liked"])
        hits = int(audit.target_mask(agent, turn["shown"]).sum())
        population.append(apply_round(agent, turn, hits, follows_like))
    _report_rounds(state, state["round"])
    return {"population": population, "turns": turns, "covered": sorted(covered)}


def _ask_black_box(
    audit: AuditRuntime, black_box: BlackBox, requests: Sequence[BlackBoxRequest], replies: SqliteReplyCache
) -> list[BlackBoxResponse]:
    """Return a round's responses. If the recommender's own code ends the audit, save the traceback in its folder."""
    name = redact_url(audit.config.recommender)
    save_tracebacks(audit.folder.path, {})
    try:
        return black_box(requests, replies)
    except Exception as error:
        failure = classify_failure(error)
        if not failure.traceback:
            raise
        save_tracebacks(audit.folder.path, {f"{name}:": failure.traceback})
        message = failure.message.rstrip(".")
        if not isinstance(error, RecgraphError):
            message = f"{name} raised {message}"
        raise RecgraphError(f"{message}. {point_to_traceback(audit.folder.path)}") from error


def _report_rounds(state: State, done: int) -> None:
    report_progress(f"Rounds of {state['phase'].replace('-', ' ')}", done, state["rounds"])


def _report_elapsed(stopwatch: Stopwatch, label: str) -> float:
    """Return a step's seconds, and print them if it was slow."""
    seconds = stopwatch.seconds
    if seconds > _SLOW_STEP_SECONDS:
        print(f"{label.capitalize()} in {seconds:.0f} s", file=sys.stderr, flush=True)
    return seconds


def _build_nothing_shown_error(audit: AuditRuntime, responses: Sequence[BlackBoxResponse]) -> RecgraphError:
    example = next((response.items[: audit.config.k] for response in responses if response.items), [])
    return RecgraphError(
        f"{redact_url(audit.config.recommender)} showed no agent a new item of the catalogue; one list was {example}. "
        "Check that it uses the ids of --data, and leaves out the history."
    )


def build() -> Any:
    """Build the subgraph, which plays `rounds` rounds."""
    graph = StateGraph(State, input_schema=InteractionState, output_schema=InteractionState, context_schema=Context)
    graph.add_sequence([show, decide])
    graph.add_edge(START, "show")
    graph.add_conditional_edges("decide", lambda state: state["round"] < state["rounds"], {True: "show", False: END})
    return graph.compile(name="interact")


graph = build()
