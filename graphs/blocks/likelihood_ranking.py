"""Ordering items by a local model's likelihoods: that of the request after each, and that of each after the history."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...llm.model import Prompt
from ...llm.ordering import Ordering
from ...recsys.catalog.filters import Constraint, is_refusal
from ...recsys.grammar.ignore import strip_ignored_text
from ...recsys.grammar.parse import ParsedRequest, parse_request
from ...tools.item_text import describe_items
from ..nodes.prompts import format_sections
from ..runtime.run import Run
from ..state import State
from .baseline_users import sample_baseline_histories
from .candidates import PromptSections

HISTORY_WEIGHT = 0.3
"""What one standard deviation of the history's scores is worth, in nats of the request's log-likelihood.

The history thus decides between items that fit the request about equally well, however long their texts are.
"""
MAX_CONTENDERS = 10
"""With a request, the history reorders only so many of its best items. It costs twice what the request does."""


def order_locally(state: State, run: Run, ids: Sequence[str], facts: PromptSections, *, item_length: int) -> Ordering:
    """Order items by likelihood, for the request and the user's latest likes. Those that the request refuses go last.

    A likelihood is blind to negation: "no horror" is likeliest after a horror film. So the grammar finds the refusals,
    and the model reads the request without them. `facts` and `item_length` are as for `order_by_likelihood`.
    """
    engine = run.engine
    request = state["ask"]["request"]
    refusals: list[Constraint] = []
    if request:
        parsed = parse_request(request, engine.vocabulary)
        request, refusals = split_off_refusals(request, parsed)
        for text in parsed["avoid"]:
            run.note(
                "not_checked", f"A local model may favour “{text}”, which the request avoids. Use shield for that."
            )
    options = describe_items(engine, ids, item_length)
    likes = state["person"]["history"][-run.limits.history :]
    ordering = order_by_likelihood(run, options, likes, facts, item_length=item_length, request=request)
    if not refusals:
        return ordering
    is_acceptable = engine.allowed_mask(refusals)[engine.rows(ids)]
    positions = sorted(ordering.positions, key=lambda position: not is_acceptable[position])
    return replace(ordering, positions=positions)


def split_off_refusals(text: str, parsed: ParsedRequest) -> tuple[str, list[Constraint]]:
    """Return a text without what it rules out in so many words, and those refusals.

    A mood such as "fun" also rules some items out, but is a wish.
    """
    conditions = [*parsed["constraints"], *parsed["preferences"], *parsed["moods"]]
    wishes = {condition["source"] for condition in conditions if not is_refusal(condition)}
    refusals = [condition for condition in conditions if condition["source"] not in wishes]
    return strip_ignored_text(text, [refusal["source"] for refusal in refusals]).strip(" ,.;"), refusals


def order_by_likelihood(
    run: Run,
    options: Sequence[str],
    likes: Sequence[str],
    facts: PromptSections,
    *,
    item_length: int,
    request: str = "",
) -> Ordering:
    """Order items by log P(request | item), plus a share of how much likelier the user makes each item.

    The two are scored apart. After one prompt that holds both, a small model continues the history and ignores the
    request.

    Args:
        run: The step's `Run`, whose model must be local.
        options: The items' descriptions.
        likes: The ids that the user liked, oldest first.
        facts: What else is known, by heading. It must not quote the request.
        item_length: The most characters in a description, for the likes to be written as the options are.
        request: The user's words, if any.

    Returns:
        The ordering. With neither a request nor anything known of the user, it is that of `options`.
    """
    if not request.strip():
        return _order_by_user(run, options, likes, facts, item_length)
    by_request = run.model.order(Prompt("", ""), options, query=request)
    if not by_request.scores:
        return by_request
    contenders = sorted(by_request.positions[:MAX_CONTENDERS])
    by_user = _order_by_user(run, [options[position] for position in contenders], likes, facts, item_length)
    if not by_user.scores:
        return by_request
    contenders_bonuses = HISTORY_WEIGHT * _standardize(np.array(by_user.scores))
    bonuses = np.full(len(options), contenders_bonuses.min())  # so that the others stay behind
    bonuses[contenders] = contenders_bonuses
    scores = np.array(by_request.scores) + bonuses
    return Ordering(np.argsort(-scores, kind="stable").tolist(), scores=scores.tolist())


def _order_by_user(
    run: Run, options: Sequence[str], likes: Sequence[str], facts: PromptSections, item_length: int
) -> Ordering:
    """Order the options as the next line in the list of the user's likes."""
    if not likes and not any(facts.values()):
        return Ordering(list(range(len(options))))

    def format_list(ids: Sequence[str]) -> str:
        lines = [f"- {description}" for description in describe_items(run.engine, ids, item_length)]
        return "\n".join(["The user liked:", *lines, "-"])

    text = f"{format_sections(**facts)}\n{format_list(likes)}".lstrip()
    baselines = [format_list(ids) for ids in sample_baseline_histories(run)]
    return run.model.order(Prompt("", text), options, baselines=baselines)


def _standardize(scores: np.ndarray) -> np.ndarray:
    return (scores - scores.mean()) / (scores.std() or 1.0)
