"""Rounds of interaction. In each, the black box shows every agent a few items, and every agent likes one or none."""

import sys
import time
from collections.abc import Sequence
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime

from ....core.errors import RecgraphError
from ....graphs.context import Context
from ....llm.cache import SqliteReplyCache
from ....llm.model import Model
from ...blackbox.external import redact_url
from ...blackbox.protocol import BlackBoxRequest, BlackBoxResponse, filter_usable_items
from ..agents import Agent, AgentRound, apply_round, sum_counts
from ..runtime import AuditRuntime, get_audit_runtime
from ..state import BaseAuditState
from .decide import choose_by_model, choose_by_rule

_SLOW = 2.0
"""A round that takes more seconds than this gets a line on standard error."""


class InteractionState(BaseAuditState):
    population: list[Agent]
    phase: str
    rounds: int


class State(InteractionState):
    round: int
    offers: list[AgentRound]
    turns: list[AgentRound]
    """Those of the round before."""
    covered: list[str]
    """What the divided probes have liked in this phase, which they tell each other."""


def round_step_name(phase: str, number: int) -> str:
    return f"{phase}-round-{number}"


def show(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    bench, number = get_audit_runtime(state, runtime), state.get("round", 0) + 1

    def make(replies: SqliteReplyCache) -> list[AgentRound]:
        box, asks = (
            bench.black_box,
            [BlackBoxRequest(own["history"], own["shown"], bench.config.k) for own in state["population"]],
        )
        started = time.perf_counter()
        answers = box(asks, replies)
        usage = {"interactions": 1, "seconds": _timed(started, f"{state['phase']}, round {number}: shown") / len(asks)}
        checked = [
            filter_usable_items(answer, ask, bench.engine.catalog.rows)
            for answer, ask in zip(answers, asks, strict=True)
        ]
        if number == 1 and not any(shown for shown, _ in checked):
            raise _useless(bench, answers)
        return [
            AgentRound(shown=shown, liked=None, faults=faults, usage=sum_counts([usage, answer.usage]))
            for answer, (shown, faults) in zip(answers, checked, strict=True)
        ]

    return {
        "round": number,
        "offers": bench.folder.load_or_run_step(f"{round_step_name(state['phase'], number)}-shown", make),
    }


def decide(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    bench, agents, covered = get_audit_runtime(state, runtime), state["population"], set(state.get("covered", ()))
    name = round_step_name(state["phase"], state["round"])

    def choose(task: tuple[Agent, AgentRound], model: Model | None = None) -> str | None:
        agent, shown = task[0], task[1]["shown"]
        told = covered if agent["arm"] == "divided" else ()
        if not shown:
            return None
        return choose_by_model(bench, agent, shown, told, model) if model else choose_by_rule(bench, agent, shown, told)

    def make(replies: SqliteReplyCache) -> list[AgentRound]:
        tasks, started = list(zip(agents, state["offers"], strict=True)), time.perf_counter()
        chosen = (
            bench.run_model_tasks(choose, tasks, replies, name)
            if bench.has_model
            else [(choose(t), {}, {}) for t in tasks]
        )
        spent = {"seconds": _timed(started, f"{state['phase']}, round {state['round']}: decided") / len(tasks)}
        return [
            {
                **offer,
                "liked": liked,
                "faults": offer["faults"] | faults,
                "usage": sum_counts([offer["usage"], usage, spent]),
            }
            for offer, (liked, usage, faults) in zip(state["offers"], chosen, strict=True)
        ]

    turns = bench.folder.load_or_run_step(name, make)
    liked_before = [bool(turn["liked"]) for turn in state.get("turns", ())] or [False] * len(agents)
    covered |= {turn["liked"] for agent, turn in zip(agents, turns, strict=True) if agent["arm"] == "divided"}
    after = [
        apply_round(agent, turn, int(bench.target_mask(agent, turn["shown"]).sum()), follows)
        for agent, turn, follows in zip(agents, turns, liked_before, strict=True)
    ]
    return {"population": after, "turns": turns, "covered": sorted(filter(None, covered))}


def _timed(started: float, what: str) -> float:
    if (seconds := time.perf_counter() - started) > _SLOW:
        print(f"{what.capitalize()} in {seconds:.0f} s", file=sys.stderr, flush=True)
    return seconds


def _useless(bench: AuditRuntime, answers: Sequence[BlackBoxResponse]) -> RecgraphError:
    example = next((own.items[: bench.config.k] for own in answers if own.items), [])
    return RecgraphError(
        f"{redact_url(bench.config.recommender)} showed no agent a new item of the catalogue; one list was {example}. "
        "Check that it uses the ids of --data, and leaves out the history."
    )


def build() -> Any:
    graph = StateGraph(State, input_schema=InteractionState, output_schema=InteractionState, context_schema=Context)
    graph.add_sequence([show, decide])
    graph.add_edge(START, "show")
    graph.add_conditional_edges("decide", lambda state: state["round"] < state["rounds"], {True: "show", False: END})
    return graph.compile(name="interact")


graph = build()
