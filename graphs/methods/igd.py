"""IGD (Lin et al., 2025): a tuned language model reads the user's last titles, and writes the next."""

from langgraph.graph import START, StateGraph

from ...recsys.igd.ranking import rank
from ..context import Context
from ..run import Run, Update, step
from ..state import Answer, RankingGraph, Request, State
from ..steps.answer import answer
from ..steps.intake import intake
from ..steps.recall import recall


@step
def generate(state: State, run: Run) -> Update:
    ((ranking,),) = rank(run.engine, [run.query], state["ask"]["k"], [run.resources.decoding], run.context.seed)
    run.add_notes(ranking.notes)
    return {"slate": run.engine.ids(ranking.rows), "scores": ranking.scores}


def build() -> RankingGraph:
    graph = StateGraph(State, input_schema=Request, output_schema=Answer, context_schema=Context)
    graph.add_sequence([("intake", intake), ("memory", recall), ("actor", generate), ("answer", answer)])
    graph.add_edge(START, "intake")
    graph.set_finish_point("answer")
    return graph.compile(name="igd")


graph = build()
