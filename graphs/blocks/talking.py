"""What conversing methods share beyond the frame of a turn."""

from typing import Any

from ...recsys.engine import Engine
from ...recsys.filters import fields_of
from ..conversation.state import Conversation, TurnState
from ..conversation.turn import transcript
from ..run import Run, Update, step
from .asking import write
from .bus import Facts, titles

TURNS = 5
INTRODUCE = """You are a recommender, talking to a user. Tell them in one short, friendly sentence why the list that \
follows suits them. Name no item that is not on it."""


def dialogue(state: TurnState) -> Facts:
    """The last few messages, and the standing rules."""
    return {"the_user_always_wants": state["person"]["statements"], "dialogue": transcript(state)}


def list_is_due(state: TurnState, turns: int = TURNS) -> bool:
    """The papers end a dialogue at a cap, with a list. Ours have no end, so the cap comes round again."""
    return (state["draft"]["turn"] + 1) % turns == 0


def settled(draft: Conversation) -> set[str]:
    """The columns of which the user has said what they want, and not only what they don't."""
    return {field for own in draft["wishes"]["constraints"] if own["op"] != "none" for field in fields_of(own)}


def still_open(columns: list[str], draft: Conversation) -> list[str]:
    """Those that are not settled, and were not asked about before."""
    closed = settled(draft) | {question["field"] for question in draft["asked"]}
    return [column for column in columns if column not in closed]


def main_amounts(engine: Engine) -> list[str]:
    """The columns of the price and the year, as far as there are any."""
    return [measure.name for kind in ("price", "year") if (measure := engine.vocabulary.measures.main(kind))]


def keeping(state: TurnState, **own: Any) -> Update:
    """Hand these to the method's next turn, as `draft["own"]`."""
    return {"draft": {**state["draft"], "own": state["draft"]["own"] | own}}


@step
def introduce(state: TurnState, run: Run) -> Update:
    """A model's sentence to go before a list. With no model, code writes one."""
    if not (state["slate"] and run.has_model):
        return {}
    shown = titles(run, state["slate"][: run.limits.shown])
    return {"words": write(run, INTRODUCE, {**dialogue(state), "the_list": shown}, "to_the_user")}


def asks(state: TurnState) -> bool:
    return bool(state["question"])
