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
    """The recommender agent's. The user agent's reasons for refusing are the state's `faults`."""


class FeedbackState(AgentState):
    expected: list[str]
    """The candidates in the order of the data set's ranker."""
    log: list[FeedbackRound]


@step
def consult_ranker(state: FeedbackState, run: Run) -> Update:
    return {"expected": sort_by_ranker(run, state["slate"]), "log": []}


@step
def recommend(state: FeedbackState, run: Run) -> Update:
    """The first round is shown the ranker's pick, and later ones the refusals. What was refused goes last."""
    refused, user = [own["item"] for own in state["log"]], describe_user(state, run, MAX_HISTORY_ITEMS)
    hint = "" if refused else get_titles(run, state["expected"][:1])[0]
    facts = {**user, "a_trained_model_suggests": hint, "they_turned_down": _refusals(state, run)}
    order = rerank_with_llm(
        run, prompts.RECOMMENDER, facts, [item for item in state["expected"] if item not in refused]
    )
    reason = generate_text(run, prompts.REASON, {**user, "your_pick": describe_candidates(run, order[:1])[0]}, "reason")
    return {"slate": merge_unique(order, refused), "log": [*state["log"], {"item": order[0], "reason": reason}]}


@step
def respond_as_user(state: FeedbackState, run: Run) -> Update:
    """The user agent knows the history and the ranker's view, and never what the real user chose."""
    offer, expected = state["log"][-1], state["expected"]
    facts = {
        **describe_user(state, run, MAX_HISTORY_ITEMS),
        "a_trained_model_puts_first": list_titles(run, expected),
        "you_turned_down": _refusals(state, run),
        "offer": f"{describe_candidates(run, [offer['item']])[0]} (its number {expected.index(offer['item']) + 1})",
        "the_recommender_says": offer["reason"],
    }
    return record_attempt(state, run, ask_critic(run, prompts.USER, facts), min(MAX_ROUNDS, len(expected)))


def _refusals(state: FeedbackState, run: Run) -> list[str]:
    return [
        f"{get_titles(run, [own['item']])[0]}. Recommender: {own['reason']} User: {answer}"
        for own, answer in zip(state["log"], state["faults"], strict=False)
    ]


def build() -> RankingGraph:
    graph = start_agent_graph(FeedbackState, "ranker")
    graph.add_sequence([("ranker", consult_ranker), ("recommender_agent", recommend), ("user_agent", respond_as_user)])
    add_retry_loop(graph, "user_agent", again="recommender_agent", then="answer")
    assign_roles(graph, profile=["user_agent"], actor=["ranker", "recommender_agent"])
    return compile_method(graph, "afl")


graph = build()
