"""IGD (Lin et al., 2025): a tuned language model reads the user's last titles, and writes the next."""

from ...recsys.scoring.igd import rank
from ..blocks.builder import finish, in_sequence
from ..runtime.run import Run, Update, step
from ..state import State


@step
def generate(state: State, run: Run) -> Update:
    ((ranking,),) = rank(run.engine, [run.query], state["ask"]["k"], [run.resources.decoding], run.context.seed)
    run.add_notes(ranking.notes)
    return {"slate": run.engine.ids(ranking.rows), "scores": ranking.scores}


graph = finish(in_sequence(State, ("actor", generate)), "igd", "actor")
