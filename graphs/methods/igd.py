"""IGD (Lin et al., 2025): a tuned language model reads the user's last titles, and writes the next."""

from ...recsys.scoring.igd import rank_with_igd
from ..blocks.builder import compile_single_step
from ..runtime.run import Run, Update, step
from ..state import State


@step
def generate_ranking(state: State, run: Run) -> Update:
    """Decode the k likeliest titles."""
    rankings = rank_with_igd(run.engine, [run.query], state["ask"]["k"], [run.resources.decoding], run.context.seed)
    ranking = rankings[0][0]  # of the one query, with the one decoding
    run.add_notes(ranking.notes)
    return {"slate": run.engine.ids(ranking.rows), "scores": ranking.scores, "relevance": "none"}


graph = compile_single_step("igd", generate_ranking)
