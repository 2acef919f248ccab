"""KGLA: AgentCF, with the knowledge graph's paths from the user to each item as evidence at every step."""

from ...core.text import truncate
from ...recsys.scoring.attribute_affinity import GraphPaths, find_graph_paths
from ..blocks.candidates import get_titles
from ..families.agentcf import (
    CollaborativeOptions,
    CollaborativeRankState,
    PairLessonState,
    build_lesson_graph,
    build_ranking_graph,
)
from ..runtime.run import Run, Update, step

OPINIONS = (1,)
"""The opinions that training replays: only likes."""
_MAX_VALUE_LENGTH = 40


class Options(CollaborativeOptions):
    title = "kgla"


@step
def find_paths_to_pair(state: PairLessonState, run: Run) -> Update:
    """Find the paths to the pair from the user's earlier likes, so that the lesson's item isn't a link itself."""
    return {"evidence": _collect_evidence(run, state["earlier"], state["pair"])}


@step
def find_paths_to_candidates(state: CollaborativeRankState, run: Run) -> Update:
    """Find the paths to the candidates from the user's likes."""
    return {"evidence": _collect_evidence(run, state["person"]["history"], state["slate"])}


def _collect_evidence(run: Run, history: list[str], ids: list[str]) -> list[str]:
    """Return a sentence for each of the items that are most strongly linked to the history."""
    engine = run.engine
    paths_per_item = find_graph_paths(engine, engine.rows(history), engine.rows(ids))
    linked = []
    for title, paths in zip(get_titles(run, ids), paths_per_item, strict=True):
        if paths.neighbor_row is not None or paths.shared_values:
            linked.append((title, paths))
    linked.sort(key=lambda pair: -pair[1].strength)
    return [f"{title} {_describe_paths(run, paths)}." for title, paths in linked[: 2 * run.limits.shown]]


def _describe_paths(run: Run, paths: GraphPaths) -> str:
    """Put an item's paths into words. The many paths through one attribute value are given as a count."""
    max_values = max(run.limits.shown // 3, 1)
    shared = [f"{truncate(value, _MAX_VALUE_LENGTH)} with {count}" for value, count in paths.shared_values[:max_values]]
    clauses = []
    if shared:
        clauses.append(f"shares {', '.join(shared)} of their likes")
    if paths.neighbor_row is not None:
        neighbor_title = get_titles(run, run.engine.ids([paths.neighbor_row]))[0]
        clauses.append(f"is liked by fans of {neighbor_title}")
    return " and ".join(clauses)


lesson = build_lesson_graph(Options, ("paths", find_paths_to_pair))
graph = build_ranking_graph(Options, ("paths", find_paths_to_candidates))
