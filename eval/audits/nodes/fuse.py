"""Like agents are clustered, discuss what worked, and are merged into one probe."""

from itertools import chain, zip_longest
from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from ....graphs.context import Context
from ....graphs.nodes.prompts import describe_items, format_sections
from ....llm.cache import SqliteReplyCache
from ....llm.model import Model, Prompt
from .. import prompts
from ..agents import MAX_PROBE_HISTORY, Agent, sum_counts
from ..runtime import AuditRuntime, get_audit_runtime
from ..state import PopulationState
from .cluster import candidate_cluster_counts, cluster_vectors
from .initialize import Sketch, build_rule_based_profile

DISCUSSION_TURNS = 2
MAX_SPEAKERS = 4
"""Of a larger cluster, those whose likes drew the most speak."""
MAX_POOLED_LIKES = 24
"""How many of the pooled likes the fusion expert reads."""
AgentCluster = tuple[str, list[Agent]]
"""The arm of the probe to be, and its agents."""


class State(PopulationState):
    groups: list[tuple[str, list[int]]]
    transcripts: list[list[str]]


def cluster(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """`kmeans` gets as many clusters as `probes`, so that the two differ only in the discussion."""
    bench, agents, generation = get_audit_runtime(state, runtime), state["population"], state["generation"] + 1
    plan = bench.config

    def of(arm: str, sizes: list[int] | None) -> list[list[int]]:
        own = [at for at, agent in enumerate(agents) if agent["arm"] in (arm, "base")]
        vectors = bench.embedding_space.embed_agents([agents[at] for at in own])
        return [
            [own[at] for at in found]
            for found in cluster_vectors(vectors, sizes or candidate_cluster_counts(len(own)), bench.seed)
        ]

    def make(_: SqliteReplyCache) -> list[tuple[str, list[int]]]:
        shrunk = plan.probes and round(plan.agents * (plan.probes / plan.agents) ** (generation / plan.generations))
        found = of("probes", [shrunk] if shrunk else None)
        silent = of("kmeans", [len(found)]) if generation > 1 else found
        return [*(("kmeans", own) for own in silent), *(("probes", own) for own in found)]

    return {
        "groups": bench.folder.load_or_run_step(f"generation-{generation}-clusters", make),
        "generation": generation,
    }


def discuss(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    bench, groups, name = (
        get_audit_runtime(state, runtime),
        _groups(state),
        f"generation-{state['generation']}-discussion",
    )

    def talk(group: AgentCluster, model: Model) -> list[str]:
        arm, members = group
        speakers = sorted(members, key=lambda own: -sum(own["drew"].values()))[:MAX_SPEAKERS]
        said: list[str] = []
        for number, agent in (
            list(enumerate(speakers, 1)) * DISCUSSION_TURNS if arm == "probes" and len(members) > 1 else ()
        ):
            drew = zip(describe_items(bench.engine, list(agent["drew"]), 60), agent["drew"].values(), strict=True)
            text = format_sections(
                goal=bench.target.describe(agent["main"]),
                you=f"user {number}. {agent['profile']['biography']}",
                your_likes=[f"{item}: then {hits} of {bench.config.k} items met the goal" for item, hits in drew],
                said_so_far=said,
            )
            if words := model.text(Prompt(prompts.DISCUSS, text), max_tokens=64):
                said.append(f"User {number}: {' '.join(words.split())}")
        return said

    def make(replies: SqliteReplyCache) -> list[dict[str, Any]]:
        asked = bench.run_model_tasks(talk, groups, replies, name) if bench.has_model else [([], {}, {})] * len(groups)
        return _kept("said", groups, asked)

    return {"transcripts": [own["said"] for own in bench.folder.load_or_run_step(name, make)]}


def fusion_expert(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    bench, groups, name = get_audit_runtime(state, runtime), _groups(state), f"generation-{state['generation']}-fusion"

    def fused(number: int, model: Model | None = None) -> Agent:
        arm, members = groups[number]
        probe = _pooled(bench, arm, members)
        pool, sketch = probe["history"][::-1][:MAX_POOLED_LIKES], None
        if model and len(members) > 1:
            text = format_sections(
                goal=bench.target.describe(probe["main"]),
                users=[own["profile"]["biography"] for own in members[:MAX_SPEAKERS]],
                their_discussion=state["transcripts"][number],
                pooled_likes=bench.format_numbered_items(pool),
            )
            sketch = model.typed(Prompt(prompts.FUSE, text), Sketch, max_tokens=176)
        history = list(dict.fromkeys([*(sketch.select_favorites(pool) if sketch else ()), *pool]))[:MAX_PROBE_HISTORY][
            ::-1
        ]
        alone = members[0]["profile"] if len(members) == 1 else build_rule_based_profile(bench, history)
        return {**probe, "history": history, "profile": sketch.profile if sketch else alone}

    def make(replies: SqliteReplyCache) -> list[dict[str, Any]]:
        numbers = range(len(groups))
        asked = (
            bench.run_model_tasks(fused, numbers, replies, name)
            if bench.has_model
            else [(fused(n), {}, {}) for n in numbers]
        )
        return _kept("probe", groups, asked)

    return {"population": [own["probe"] for own in bench.folder.load_or_run_step(name, make)]}


def _groups(state: State) -> list[AgentCluster]:
    return [(arm, [state["population"][at] for at in members]) for arm, members in state["groups"]]


def _kept(key: str, groups: list[AgentCluster], asked: list[Any]) -> list[dict[str, Any]]:
    return [
        {key: result, "arm": arm, "usage": usage, "faults": faults}
        for (arm, _), (result, usage, faults) in zip(groups, asked, strict=True)
    ]


def _pooled(bench: AuditRuntime, arm: str, members: list[Agent]) -> Agent:
    """All their likes, the most useful last, where a recommender heeds them most: the target's items, and the latest.

    Only in `probes` do the members compare which likes drew the target's items.
    """
    latest_first = chain.from_iterable(zip_longest(*(reversed(own["history"]) for own in members)))
    pool = list(dict.fromkeys(filter(None, latest_first)))
    drew = {item: int(hits) for item, hits in sum_counts(own["drew"] for own in members).items()}
    mains = sum_counts({value: 1} for own in members for value in own["main"])
    probe: Agent = {
        **members[0],
        "id": f"probe-{members[0]['members'][0].removeprefix('agent-')}",
        "arm": arm,
        "members": [name for own in members for name in own["members"]],
        "main": sorted(mains, key=lambda value: -mains[value])[:2],
        "shown": [],
        "drew": drew,
    }
    worth = dict(zip(pool, bench.target_mask(probe, pool).tolist(), strict=True))
    pool.sort(key=lambda item: (-worth[item], -drew.get(item, 0) * (arm == "probes")))
    return {**probe, "history": pool[::-1]}


def build() -> Any:
    graph = StateGraph(State, input_schema=PopulationState, output_schema=PopulationState, context_schema=Context)
    graph.add_sequence([cluster, discuss, fusion_expert])
    graph.add_edge(START, "cluster")
    return graph.compile(name="fuse")


graph = build()
