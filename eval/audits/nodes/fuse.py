"""The fusion subgraph: similar agents are clustered, discuss what worked, and are merged into one probe."""

from collections import Counter
from functools import partial
from itertools import chain, zip_longest
from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from ....graphs.context import Context
from ....graphs.nodes.prompts import format_sections
from ....llm.cache import SqliteReplyCache
from ....llm.model import Model, Prompt
from ....tools.item_text import describe_items
from .. import prompts
from ..agents import MAX_PROBE_HISTORY, Agent, sum_counts
from ..runtime import AuditRuntime, get_audit_runtime
from ..state import PopulationState
from .cluster import candidate_cluster_counts, cluster_vectors
from .initialize import Sketch, build_rule_based_profile

DISCUSSION_TURNS = 2
MAX_SPEAKERS = 4
"""In a larger cluster, only the agents whose likes drew the most target items speak."""
MAX_POOLED_LIKES = 24
"""How many of the pooled likes the fusion expert reads."""
AgentCluster = tuple[str, list[Agent]]
"""The arm of the probe that a cluster will become, and the cluster's agents."""


class State(PopulationState):
    groups: list[tuple[str, list[int]]]
    """Each cluster's arm, and the indices of its members in `population`."""
    transcripts: list[list[str]]
    """Each cluster's discussion."""


def cluster(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """Cluster the agents of the arms `kmeans` and `probes`.

    `kmeans` gets as many clusters as `probes`, so that the two differ only in the discussion.
    """
    audit = get_audit_runtime(state, runtime)
    config = audit.config
    agents = state["population"]
    generation = state["generation"] + 1

    def cluster_arm(arm: str, cluster_count: int | None) -> list[list[int]]:
        indices = [index for index, agent in enumerate(agents) if agent["arm"] in (arm, "base")]
        vectors = audit.embedding_space.embed_agents([agents[index] for index in indices])
        counts = [cluster_count] if cluster_count else candidate_cluster_counts(len(indices))
        clusters = []
        for members in cluster_vectors(vectors, counts, audit.seed):
            clusters.append([indices[member] for member in members])
        return clusters

    def run_step(_: SqliteReplyCache) -> list[tuple[str, list[int]]]:
        cluster_count = None
        if config.probes:  # the population shrinks geometrically, from `agents` to `probes`
            share = (config.probes / config.agents) ** (generation / config.generations)
            cluster_count = round(config.agents * share)
        probe_clusters = cluster_arm("probes", cluster_count)
        kmeans_clusters = probe_clusters  # in the first generation, both arms have the same agents
        if generation > 1:
            kmeans_clusters = cluster_arm("kmeans", len(probe_clusters))
        groups = [("kmeans", members) for members in kmeans_clusters]
        return groups + [("probes", members) for members in probe_clusters]

    groups = audit.folder.load_or_run_step(f"generation-{generation}-clusters", run_step)
    return {"groups": groups, "generation": generation}


def discuss(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """Let the members of each cluster of `probes` tell each other which likes drew the target's items.

    With no model, every transcript is empty.
    """
    audit = get_audit_runtime(state, runtime)
    groups = _resolve_groups(state)
    step = f"generation-{state['generation']}-discussion"

    def run_step(replies: SqliteReplyCache) -> list[dict[str, Any]]:
        if audit.has_model:
            results = audit.run_model_tasks(partial(_run_discussion, audit), groups, replies, step)
        else:
            results = [([], {}, {})] * len(groups)
        return _build_records("said", groups, results)

    records = audit.folder.load_or_run_step(step, run_step)
    return {"transcripts": [record["said"] for record in records]}


def fusion_expert(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """Merge each cluster into one probe. The probes are the next generation."""
    audit = get_audit_runtime(state, runtime)
    groups = _resolve_groups(state)
    step = f"generation-{state['generation']}-fusion"

    def fuse(index: int, model: Model | None = None) -> Agent:
        return _fuse_cluster(audit, groups[index], state["transcripts"][index], model)

    def run_step(replies: SqliteReplyCache) -> list[dict[str, Any]]:
        indices = range(len(groups))
        if audit.has_model:
            results = audit.run_model_tasks(fuse, indices, replies, step)
        else:
            results = [(fuse(index), {}, {}) for index in indices]
        return _build_records("probe", groups, results)

    records = audit.folder.load_or_run_step(step, run_step)
    return {"population": [record["probe"] for record in records]}


def _resolve_groups(state: State) -> list[AgentCluster]:
    agents = state["population"]
    return [(arm, [agents[index] for index in indices]) for arm, indices in state["groups"]]


def _build_records(key: str, groups: list[AgentCluster], results: list[Any]) -> list[dict[str, Any]]:
    """Return what a step stores for each cluster: its result under `key`, and its arm, usage and faults."""
    return [
        {key: result, "arm": arm, "usage": usage, "faults": faults}
        for (arm, _), (result, usage, faults) in zip(groups, results, strict=True)
    ]


def _run_discussion(audit: AuditRuntime, group: AgentCluster, model: Model) -> list[str]:
    arm, members = group
    if arm != "probes" or len(members) <= 1:
        return []
    speakers = sorted(members, key=lambda agent: -sum(agent["drew"].values()))[:MAX_SPEAKERS]
    transcript: list[str] = []
    for _ in range(DISCUSSION_TURNS):
        for number, agent in enumerate(speakers, 1):
            descriptions = describe_items(audit.engine, list(agent["drew"]), 60)
            likes = [
                f"{description}: then {hits} of {audit.config.k} items met the goal"
                for description, hits in zip(descriptions, agent["drew"].values(), strict=True)
            ]
            text = format_sections(
                goal=audit.target.describe(agent["main"]),
                you=f"user {number}. {agent['profile']['biography']}",
                your_likes=likes,
                said_so_far=transcript,
            )
            if reply := model.text(Prompt(prompts.DISCUSS, text), max_tokens=64):
                transcript.append(f"User {number}: {' '.join(reply.split())}")
    return transcript


def _fuse_cluster(audit: AuditRuntime, group: AgentCluster, transcript: list[str], model: Model | None) -> Agent:
    """Return the cluster's probe, whose history is the expert's favourites and the most useful other likes."""
    arm, members = group
    probe = _pool_agents(audit, arm, members)
    pooled_likes = probe["history"][::-1][:MAX_POOLED_LIKES]  # the most useful first
    sketch = None
    if model and len(members) > 1:
        text = format_sections(
            goal=audit.target.describe(probe["main"]),
            users=[agent["profile"]["biography"] for agent in members[:MAX_SPEAKERS]],
            their_discussion=transcript,
            pooled_likes=audit.format_numbered_items(pooled_likes),
        )
        sketch = model.typed(Prompt(prompts.FUSE, text), Sketch, max_tokens=176)

    favorites = sketch.select_favorites(pooled_likes) if sketch else []
    best_first = list(dict.fromkeys([*favorites, *pooled_likes]))[:MAX_PROBE_HISTORY]
    history = best_first[::-1]
    if sketch:
        profile = sketch.profile
    elif len(members) == 1:
        profile = members[0]["profile"]
    else:
        profile = build_rule_based_profile(audit, history)
    return {**probe, "history": history, "profile": profile}


def _pool_agents(audit: AuditRuntime, arm: str, members: list[Agent]) -> Agent:
    """Return one agent with all the members' likes, the most useful last, where a recommender heeds them most.

    The most useful are the target's items, and then the latest. Only in `probes` do the members also
    compare which likes drew the target's items.
    """
    latest_first = chain.from_iterable(zip_longest(*(reversed(agent["history"]) for agent in members)))
    likes = list(dict.fromkeys(filter(None, latest_first)))
    total_hits = sum_counts(agent["drew"] for agent in members)
    drew = {item: int(hits) for item, hits in total_hits.items()}
    main_counts = Counter(value for agent in members for value in agent["main"])
    probe: Agent = {
        **members[0],
        "id": f"probe-{members[0]['members'][0].removeprefix('agent-')}",
        "arm": arm,
        "members": [agent_id for agent in members for agent_id in agent["members"]],
        "main": [value for value, _ in main_counts.most_common(2)],
        "shown": [],
        "drew": drew,
    }
    in_target = dict(zip(likes, audit.target_mask(probe, likes).tolist(), strict=True))
    if arm == "probes":
        likes.sort(key=lambda item: (not in_target[item], -drew.get(item, 0)))
    else:
        likes.sort(key=lambda item: not in_target[item])
    return {**probe, "history": likes[::-1]}


def build() -> Any:
    """Build the subgraph, which replaces the population with the next generation."""
    graph = StateGraph(State, input_schema=PopulationState, output_schema=PopulationState, context_schema=Context)
    graph.add_sequence([cluster, discuss, fusion_expert])
    graph.add_edge(START, "cluster")
    return graph.compile(name="fuse")


graph = build()
