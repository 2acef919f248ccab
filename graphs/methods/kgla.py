"""KGLA: AgentCF, with the paths from the user to each item as evidence in choosing, rewriting and ranking."""

from ...core.text import clipped
from ...recsys.scoring.attribute_affinity import Paths, paths_to
from ..blocks.candidates import titles
from ..families.agentcf import Collaborative, PairState, RecallState, build_lesson, build_ranker
from ..runtime.run import Run, Update, step

OPINIONS = (1,)
"""It learns from likes."""


class Options(Collaborative):
    title = "kgla"


@step
def paths_to_pair(state: PairState, run: Run) -> Update:
    """From what the user had liked before: the item itself is not yet a link."""
    return {"evidence": _evidence(run, state["earlier"], state["pair"])}


@step
def paths_to_candidates(state: RecallState, run: Run) -> Update:
    return {"evidence": _evidence(run, state["person"]["history"], state["slate"])}


def _evidence(run: Run, history: list[str], ids: list[str]) -> list[str]:
    """A sentence for each of the best linked items."""
    engine = run.engine
    found = zip(titles(run, ids), paths_to(engine, engine.rows(history), engine.rows(ids)), strict=True)
    linked = sorted(
        (own for own in found if own[1].neighbour is not None or own[1].shared), key=lambda own: -own[1].strength
    )
    return [f"{title} {_in_words(run, paths)}." for title, paths in linked[: 2 * run.limits.shown]]


def _in_words(run: Run, paths: Paths) -> str:
    """The many paths through one value are told as a count."""
    shared = [f"{clipped(value, 40)} with {count}" for value, count in paths.shared[: max(run.limits.shown // 3, 1)]]
    parts = [f"shares {', '.join(shared)} of their likes"] if shared else []
    if paths.neighbour is not None:
        parts.append(f"is liked by fans of {titles(run, run.engine.ids([paths.neighbour]))[0]}")
    return " and ".join(parts)


lesson = build_lesson(Options, ("paths", paths_to_pair))
graph = build_ranker(Options, ("paths", paths_to_candidates))
