"""AFL: a recommender agent and a user agent pass a pick back and forth, until the user agent accepts one."""

from typing_extensions import TypedDict

from ...blocks.builder import AgentState, compile_method, start_agent_graph
from ...blocks.candidates import (
    describe_candidates,
    describe_user,
    get_titles,
    merge_unique,
    rerank_with_llm,
    sort_by_ranker,
)
from ...blocks.reflection import add_retry_loop, ask_critic, record_attempt
from ...blocks.structured_output import generate_text
from ...blocks.toolbox import list_titles
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

MAX_HISTORY_ITEMS = 20
MAX_ROUNDS = 5


class FeedbackRound(TypedDict):
    item: str
    reason: str
    """The recommender agent's reason for its pick. The user agent's reasons for refusing are the state's `faults`."""


class FeedbackState(AgentState):
    expected: list[str]
    """The candidates in the order of the data set's ranker."""
    log: list[FeedbackRound]
    """The picks so far."""


@step
def consult_ranker(state: FeedbackState, run: Run) -> Update:
    """Order the candidates by the data set's ranker, for both agents to consult."""
    return {"expected": sort_by_ranker(run, state["slate"]), "log": []}


@step
def recommend(state: FeedbackState, run: Run) -> Update:
    """Have the recommender agent order the candidates and justify its first. Refused items go last.

    In the first round it is shown the ranker's pick, and in later ones the refusals.
    """
    refused = [pick["item"] for pick in state["log"]]
    user_sections = describe_user(state, run, MAX_HISTORY_ITEMS)
    hint = "" if refused else get_titles(run, state["expected"][:1])[0]
    sections = {**user_sections, "a_trained_model_suggests": hint, "they_turned_down": _describe_refusals(state, run)}
    remaining = [item for item in state["expected"] if item not in refused]
    order = rerank_with_llm(run, prompts.RECOMMENDER, sections, remaining)
    description = describe_candidates(run, order[:1])[0]
    reason = generate_text(run, prompts.REASON, {**user_sections, "your_pick": description}, "reason")
    return {"slate": merge_unique(order, refused), "log": [*state["log"], {"item": order[0], "reason": reason}]}


@step
def respond_as_user(state: FeedbackState, run: Run) -> Update:
    """Have the user agent judge the pick. It sees the history and the ranker's order, never the real user's choice."""
    pick = state["log"][-1]
    ranker_order = state["expected"]
    description = describe_candidates(run, [pick["item"]])[0]
    rank = ranker_order.index(pick["item"]) + 1
    sections = {
        **describe_user(state, run, MAX_HISTORY_ITEMS),
        "a_trained_model_puts_first": list_titles(run, ranker_order),
        "you_turned_down": _describe_refusals(state, run),
        "offer": f"{description} (its number {rank})",
        "the_recommender_says": pick["reason"],
    }
    refusal = ask_critic(run, prompts.USER, sections)
    return record_attempt(state, run, refusal, min(MAX_ROUNDS, len(ranker_order)))


def _describe_refusals(state: FeedbackState, run: Run) -> list[str]:
    lines = []
    for pick, refusal in zip(state["log"], state["faults"], strict=False):
        title = get_titles(run, [pick["item"]])[0]
        lines.append(f"{title}. Recommender: {pick['reason']} User: {refusal}")
    return lines


def build() -> RankingGraph:
    """Build AFL's graph."""
    graph = start_agent_graph(FeedbackState, "ranker")
    graph.add_sequence([("ranker", consult_ranker), ("recommender_agent", recommend), ("user_agent", respond_as_user)])
    add_retry_loop(graph, "user_agent", again="recommender_agent", then="answer")
    assign_roles(graph, profile=["user_agent"], actor=["ranker", "recommender_agent"])
    return compile_method(graph, "afl")


graph = build()
