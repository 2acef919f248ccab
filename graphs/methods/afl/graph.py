"""AFL: a recommender agent and a user agent pass a pick back and forth, until the user agent accepts one."""

from typing_extensions import TypedDict

from ...blocks.builder import AgentState, begin, finish
from ...blocks.candidates import about_user, by_ranker, described, joined, ranked, titles
from ...blocks.lookups import listing
from ...blocks.reflection import add_retry, judged, objection
from ...blocks.structured_output import write
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

HISTORY = 20
ROUNDS = 5


class Round(TypedDict):
    item: str
    reason: str
    """The recommender agent's. The user agent's reasons for refusing are the state's `faults`."""


class FeedbackState(AgentState):
    expected: list[str]
    """The candidates in the order of the data set's ranker."""
    log: list[Round]


@step
def consult_ranker(state: FeedbackState, run: Run) -> Update:
    return {"expected": by_ranker(run, state["slate"]), "log": []}


@step
def recommend(state: FeedbackState, run: Run) -> Update:
    """The first round is shown the ranker's pick, and later ones the refusals. What was refused goes last."""
    refused, user = [own["item"] for own in state["log"]], about_user(state, run, HISTORY)
    hint = "" if refused else titles(run, state["expected"][:1])[0]
    facts = {**user, "a_trained_model_suggests": hint, "they_turned_down": _refusals(state, run)}
    order = ranked(run, prompts.RECOMMENDER, facts, [item for item in state["expected"] if item not in refused])
    reason = write(run, prompts.REASON, {**user, "your_pick": described(run, order[:1])[0]}, "reason")
    return {"slate": joined(order, refused), "log": [*state["log"], {"item": order[0], "reason": reason}]}


@step
def respond(state: FeedbackState, run: Run) -> Update:
    """The user agent knows the history and the ranker's view, and never what the real user chose."""
    offer, expected = state["log"][-1], state["expected"]
    facts = {
        **about_user(state, run, HISTORY),
        "a_trained_model_puts_first": listing(run, expected),
        "you_turned_down": _refusals(state, run),
        "offer": f"{described(run, [offer['item']])[0]} (its number {expected.index(offer['item']) + 1})",
        "the_recommender_says": offer["reason"],
    }
    return judged(state, run, objection(run, prompts.USER, facts), min(ROUNDS, len(expected)))


def _refusals(state: FeedbackState, run: Run) -> list[str]:
    return [
        f"{titles(run, [own['item']])[0]}. Recommender: {own['reason']} User: {answer}"
        for own, answer in zip(state["log"], state["faults"], strict=False)
    ]


def build() -> RankingGraph:
    graph = begin(FeedbackState, "ranker")
    graph.add_sequence([("ranker", consult_ranker), ("recommender_agent", recommend), ("user_agent", respond)])
    add_retry(graph, "user_agent", again="recommender_agent", then="answer")
    return finish(graph, "afl")


graph = build()
