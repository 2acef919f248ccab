"""What a benchmark of held-out feedback gives the runner, and how it calls a function of one's own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import polars as pl

from ...core.errors import RecgraphError
from ...core.text import truncate
from ...graphs.context import Context
from ...graphs.registry import method
from ...recsys.data.dataset import Dataset
from ..execution.invoke import invoke_method
from ..spec.cases import Case
from ..spec.variants import Variant

Reply = Mapping[str, Any]
"""A method's `answer`, and perhaps its `usage` and `notes`. The answer is None if it has none that can be used, and
`NotImplemented` if it leaves such questions out."""
Respondent = Callable[[dict[str, Any], Context], Reply]
"""A method, as a function of a case's question and the case's context."""
ITEM_AGENTS = {name: f"recgraph.graphs.methods.{name}.item_task:graph" for name in ("recmind", "macrec")}
"""The agents whose papers have rating and explanation as tasks, each with its graph for those."""


@dataclass
class Grade:
    """What an examiner makes of one answer."""

    metrics: dict[str, float]
    answer: Any
    """As it was scored, in plain JSON. None if it could not be used."""
    outcome: str
    """A few words on it, for the page."""
    items: list[str]
    remark: str = ""
    """What the page shows under the first of `items`."""
    notes: list[str] = field(default_factory=list)


class Examiner(Protocol):
    """Puts one benchmark's questions to methods, and grades the answers. It is built from the folder and a context."""

    def open_method(self, variant: Variant, context: Context) -> Respondent:
        """Load or fit all that the method needs."""

    def grade(self, case: Case, answer: Any) -> Grade:
        """Compare an answer, which may be anything, with the real person's. A failed case's is None."""


def open_own_function(name: str, training: Dataset, answer_key: str) -> Respondent:
    """Return a registered or `module:object` function as a method.

    Its inputs are the question, with the `titles` of the items that this names and the user's `history`. It returns
    the answer, or a dictionary that has it under `answer_key`, beside any `usage` and `notes`.
    """
    function = method(name)
    catalog = training.catalog
    frame = training.interactions.frame.sort(pl.col("time").fill_null(0), maintain_order=True)
    events_by_user = frame.select("user", "row", "rating", "text").partition_by("user", as_dict=True, include_key=False)

    def respond(question: dict[str, Any], context: Context) -> Reply:
        events = events_by_user.get((question.get("user"),), pl.DataFrame())
        history = [
            {"item": catalog.ids[row], "title": catalog.titles[row], "rating": rating, "review": review}
            for row, rating, review in events.iter_rows()
        ]
        named = [*question.get("liked", ()), *question.get("candidates", ())]
        if "item" in question:
            named.append(question["item"])
        titles = {item: catalog.titles[catalog.rows[item]] for item in named}
        output = invoke_method(function, question | {"titles": titles, "history": history}, context)
        if not isinstance(output, Mapping):
            return {"answer": output}
        if answer_key not in output:
            raise RecgraphError(
                f'It returned {truncate(repr(output), 80)}. Return the {answer_key} alone, or {{"{answer_key}": ...}}.'
            )
        return {**output, "answer": output[answer_key]}

    return respond
