"""The baselines as graphs: the shared first and last nodes around one scorer."""

from ...recsys.scoring.baselines import rank_with_baseline
from ..blocks.builder import compile_single_step
from ..nodes.page import count_items_to_rank
from ..runtime.options import select_options
from ..runtime.run import Run, Update, step
from ..state import RankingGraph, State

_REASONS = {
    "random": "Drawn at random.",
    "popular": "Ranked by its number of likes.",
    "bm25": "Ranked by keywords.",
    "dense": "Ranked by nearness in meaning.",
}
"""The other baselines rank by the history, so they get the usual reasons, which name a liked item."""
_RELEVANCE = {"bm25": "keywords", "dense": "meaning"}
"""The other baselines don't read the request."""


def build(name: str) -> RankingGraph:
    """Build the graph of the baseline of this name."""

    @step
    def score(state: State, run: Run) -> Update:
        count = count_items_to_rank(state, run)
        settings = select_options(run.context.options, name)
        (ranking,) = rank_with_baseline(name, run.engine, [run.query], count, run.context.seed, settings)
        run.add_notes(ranking.notes)
        slate = run.engine.ids(ranking.rows)
        # A baseline that leaves a note has fallen back to popularity.
        reason = _REASONS.get("popular" if ranking.notes else name, "")
        return {
            "slate": slate,
            "scores": ranking.scores,
            "reasons": dict.fromkeys(slate, reason),
            "relevance": _RELEVANCE.get(name, "none"),
        }

    return compile_single_step(name, score)


random = build("random")
popular = build("popular")
itemknn = build("itemknn")
ease = build("ease")
bm25 = build("bm25")
dense = build("dense")
sasrec = build("sasrec")
narm = build("narm")
