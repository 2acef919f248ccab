"""A trusted model reviews the head of the ranking: it orders the items, rejects some and words reasons."""

from collections.abc import Sequence

import numpy as np

from ....core.text import join_words
from ....llm.model import Prompt
from ....recsys.catalog.filters import describe_constraint
from ....recsys.scoring.explanations import describe_popularity
from ....recsys.scoring.fusion import CandidateFeatures
from ....recsys.scoring.request_log.features import describe_log_evidence
from ....recsys.text.planted import remove_orders
from ....tools.item_text import MAX_TITLE_LENGTH, get_short_titles
from ...nodes.prompts import format_sections
from ...runtime.run import Run
from . import judge_prompts
from .item_cards import Card, CardWriter, format_title
from .reason_check import is_supported
from .state import Review, ShieldState

HEAD_SIZE = 30
"""How many of shield's best candidates the judge reads, beside the model's proposals."""
MAX_HEAD_SIZE = 50
"""The same where the caller gives the candidates, or asks for a longer list."""
MAX_PROPOSALS = 30
MIN_RANKED = 15
"""The judge is asked to order so many options, or k if that is more."""
MAX_REASONS = 5
MIN_FITTING = 5
"""With fewer items left than this and than k, the model may search for more."""
REJECTED_REASON = "The model found that it doesn't fit the request."
_TEXT_BUDGET = 15_000
"""The characters of attributes and descriptions that the options share."""
_CARD_LENGTH_RANGE = (350, 1500)
_FORECAST_DEPTH = 15
_MAX_LIKES = 15
_MAX_DISLIKES = 8
_MAX_NAMED_IN_NOTE = 3


def review_head(ranked: list[str], evidence: CandidateFeatures, state: ShieldState, run: Run) -> Review | None:
    """Have the model review shield's best candidates and its own proposals.

    After the model's search, what it accepted before is reviewed again, with what the search found.

    Args:
        ranked: The candidates' ids in shield's own order.
        evidence: Their features.
        state: The step's state.
        run: The step's `Run`.

    Returns:
        The review. If the reply was unusable, it is the earlier review, or None.
    """
    earlier = state.get("review")
    head = _select_head(ranked, state, run)
    if earlier and set(head) <= set(earlier["accepted"]):
        return earlier
    rows = run.engine.rows(head)
    writer = CardWriter(run.engine, state)
    length = int(np.clip(_TEXT_BUDGET // len(rows), *_CARD_LENGTH_RANGE))
    cards = [writer.write(row, length) for row in rows]
    facts = _collect_facts(head, ranked, evidence, state, run)
    options = list(map(_format_option, cards, facts))
    k = state["ask"]["k"]
    prompt = Prompt(judge_prompts.JUDGE, describe_person(state, run))
    ordering = run.model.review(
        prompt, options, query=state["ask"]["request"], depth=max(k, MIN_RANKED), reason_count=min(k, MAX_REASONS)
    )
    if ordering.faults:
        run.note("repaired_list", f"The model's list was repaired. {' '.join(ordering.faults)}")
    if not ordering.usable:
        run.note(
            "unusable_reply", "The model's review of the candidates was unusable, so the list was made without it."
        )
        return earlier

    accepted = [position for position in ordering.positions if position not in ordering.rejected]
    if ordering.none_fits:
        accepted = []
    rejected = [position for position in ordering.positions if position not in accepted]
    leaders = accepted or rejected
    barred = {position for position in leaders if cards[position].gave_orders}
    if leaders[0] in barred:
        # The orders were taken out before the model read the text, but the rest of such a text may have more.
        name = _name_items([head[leaders[0]]], run)
        run.note("planted_orders", f"The text of {name} gives orders to a model, so the model can't put it first.")
        if len(barred) == len(leaders):
            return earlier
        winner = next(position for position in leaders if position not in barred)
        leaders.remove(winner)
        leaders.insert(0, winner)
    reasons = {}
    for position in accepted[:k]:
        reason = ordering.reasons.get(position)
        if reason and _check_reason(reason, [*cards[position].parts, *facts[position]], state, run):
            reasons[head[position]] = reason
    return Review(
        accepted=[head[position] for position in accepted],
        rejected=(earlier["rejected"] if earlier else []) + [head[position] for position in rejected],
        reasons=reasons,
        has_checked_fit=ordering.none_fits is not None or bool(rejected),
        is_final=True,
    )


def leaves_too_few(review: Review, k: int) -> bool:
    """Return whether the judge rejected most of what it read, and left too little for a list."""
    accepted_count = len(review["accepted"])
    return accepted_count < min(k, MIN_FITTING, len(review["rejected"]))


def apply_review(review: Review, ranked: list[str], state: ShieldState, run: Run) -> list[str]:
    """Return the slate that follows from a review, and note what was rejected.

    Rejected items are left out, or come last among the caller's own candidates. Candidates that the judge didn't read
    follow those that it accepted, unless it rejected most of the better ones. If nothing fits, the nearest are listed.
    """
    accepted = review["accepted"]
    rejected = review["rejected"]
    k = state["ask"]["k"]
    if not accepted:
        run.note("no_match", "The model found no item that fits the request. The list has only what is nearest.")
        return list(dict.fromkeys(rejected + ranked))
    judged = {*accepted, *rejected}
    unread = [item for item in ranked if item not in judged]
    if state["ask"]["candidates"] is not None:
        slate = accepted + unread + rejected
        if shown := [item for item in slate[:k] if item in rejected]:
            run.note("rejected", f"The model found that these don't fit, so they come last: {_name_items(shown, run)}.")
        return slate
    slate = accepted + unread if len(accepted) >= len(rejected) else accepted
    if len(slate) < min(k, len(ranked)):
        run.note("too_few", f"Only {len(slate)} of the {k} items asked for fit: the model rejected {len(rejected)}.")
    elif dropped := [item for item in ranked[:k] if item in rejected]:
        run.note(
            "rejected", f"The model found that these don't fit, so they are left out: {_name_items(dropped, run)}."
        )
    return slate


def describe_person(state: ShieldState, run: Run) -> str:
    """Return what a model should know beside the request: the requirements, and the user's taste and rules."""
    parsed = state["reading"]
    assert parsed
    person = state["person"]
    dislikes = list(dict.fromkeys([*person["dislikes"], *parsed["disliked"]]))
    return format_sections(
        requirements=[describe_constraint(constraint) for constraint in state["constraints"]],
        the_person_liked="; ".join(_get_titles(_list_likes(state), run)),
        the_person_disliked="; ".join(_get_titles(dislikes[-_MAX_DISLIKES:], run)),
        their_standing_rules=person["statements"],
        their_profile=person["profile"]["text"] if person["profile"] else "",
    )


def _select_head(ranked: list[str], state: ShieldState, run: Run) -> list[str]:
    """Return the ids to review, in the order that they keep where the reply omits them."""
    inputs = state["ask"]
    proposals = run.engine.ids(row for row in run.engine.rows(state["suggested"]) if run.allowed[row])
    if earlier := state.get("review"):
        judged = {*earlier["accepted"], *earlier["rejected"]}
        found = [item for item in dict.fromkeys(proposals) if item not in judged]
        return earlier["accepted"] + found[:MAX_HEAD_SIZE]
    size = MAX_HEAD_SIZE
    if inputs["candidates"] is None:
        size = min(max(HEAD_SIZE, inputs["k"]), MAX_HEAD_SIZE)
    return list(dict.fromkeys(ranked[:size] + proposals[:MAX_PROPOSALS]))


def _collect_facts(
    head: list[str], ranked: list[str], evidence: CandidateFeatures, state: ShieldState, run: Run
) -> list[list[str]]:
    """Return for each item what no model knows of it: its likes, its record in the log, and its places so far."""
    engine = run.engine
    rows = engine.rows(head)
    log_sentences = describe_log_evidence(evidence, rows)
    # Without a log or a stored history, shield's order is mostly a likeness of words, which the model judges better.
    person = state["person"]
    has_forecast = bool(log_sentences or set(person["trail"]) - set(person["likes"]))
    # The judge's call doesn't remember the one that proposed titles. What its searches found is no proposal.
    proposals = [] if state.get("review") else list(dict.fromkeys(state["suggested"]))
    forecast = ranked[:_FORECAST_DEPTH] if has_forecast else []
    facts = []
    for item, row in zip(head, rows, strict=True):
        sentences = [describe_popularity(engine, row), log_sentences.get(item, "")]
        if item in forecast:
            sentences.append(f"Forecast: place {forecast.index(item) + 1}.")
        if item in proposals:
            sentences.append(f"Your proposal {proposals.index(item) + 1}.")
        facts.append([remove_orders(sentence) for sentence in sentences if sentence])
    return facts


def _format_option(card: Card, facts: Sequence[str]) -> str:
    return f"{card.text} {{{' '.join(facts)}}}" if facts else card.text


def _check_reason(reason: str, facts: Sequence[str], state: ShieldState, run: Run) -> bool:
    """Return whether the item's data supports a reason, with a note if it doesn't."""
    likes = _list_likes(state)
    if is_supported(reason, facts, [*_get_titles(likes, run), *get_short_titles(run.engine, likes)]):
        return True
    run.note("dropped_claim", "Where the model's reason said more than an item's data, code wrote the reason.")
    return False


def _list_likes(state: ShieldState) -> list[str]:
    parsed = state["reading"]
    assert parsed
    likes = dict.fromkeys([*state["person"]["history"], *parsed["liked"]])
    return [item for item in likes if item not in parsed["disliked"]][-_MAX_LIKES:]


def _get_titles(ids: Sequence[str], run: Run) -> list[str]:
    items = map(run.engine.item, run.engine.rows(ids))
    return [format_title(item, MAX_TITLE_LENGTH) for item in items]


def _name_items(ids: Sequence[str], run: Run) -> str:
    names = [f"“{title}”" for title in _get_titles(ids[:_MAX_NAMED_IN_NOTE], run)]
    if len(ids) > _MAX_NAMED_IN_NOTE:
        names.append(f"{len(ids) - _MAX_NAMED_IN_NOTE} more")
    return join_words(names)
