"""KGLA: AgentCF, with the paths from the user to each item as evidence in choosing, rewriting and ranking."""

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
"""It learns from likes."""


class Options(CollaborativeOptions):
    title = "kgla"


@step
def find_paths_to_pair(state: PairLessonState, run: Run) -> Update:
    """From what the user had liked before: the item itself is not yet a link."""
    return {"evidence": _evidence(run, state["earlier"], state["pair"])}


@step
def find_paths_to_candidates(state: CollaborativeRankState, run: Run) -> Update:
    return {"evidence": _evidence(run, state["person"]["history"], state["slate"])}


def _evidence(run: Run, history: list[str], ids: list[str]) -> list[str]:
    """A sentence for each of the best linked items."""
    engine = run.engine
    found = zip(get_titles(run, ids), find_graph_paths(engine, engine.rows(history), engine.rows(ids)), strict=True)
    linked = sorted(
        (own for own in found if own[1].neighbor_row is not None or own[1].shared_values),
        key=lambda own: -own[1].strength,
    )
    return [f"{title} {_in_words(run, paths)}." for title, paths in linked[: 2 * run.limits.shown]]


def _in_words(run: Run, paths: GraphPaths) -> str:
    """The many paths through one value are told as a count."""
    shared = [
        f"{truncate(value, 40)} with {count}" for value, count in paths.shared_values[: max(run.limits.shown // 3, 1)]
    ]
    parts = [f"shares {', '.join(shared)} of their likes"] if shared else []
    if paths.neighbor_row is not None:
        parts.append(f"is liked by fans of {get_titles(run, run.engine.ids([paths.neighbor_row]))[0]}")
    return " and ".join(parts)


lesson = build_lesson_graph(Options, ("paths", find_paths_to_pair))
graph = build_ranking_graph(Options, ("paths", find_paths_to_candidates))
