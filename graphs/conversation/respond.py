"""The last step of every conversing method: enforce what must hold, word the reply, and keep the conversation."""

import re
from collections.abc import Iterator, Sequence

from langchain_core.messages import AIMessage
from langgraph.config import get_stream_writer

from ...core.text import truncate
from ...recsys.engine.base import Engine
from ...recsys.grammar.entities.titles import find_titles
from ...recsys.grammar.phrases import Tokens
from ...recsys.text.titles import to_main_title, to_natural_title
from ...recsys.text.tokens import split_words
from ...recsys.text.word_frequency import is_common_word
from ..nodes.answer import build_recommendations, note_shortfalls
from ..runtime.run import Run, Update, step
from ..state import Recommendation
from .memory import ALREADY_SHOWN
from .shortfall import PendingOffer, explain_shortfall, has_changed_preferences
from .state import (
    MAX_ASKED_QUESTIONS,
    MAX_LINE_LENGTH,
    MAX_SHOWN_ITEMS,
    MAX_TRANSCRIPT_LINES,
    Conversation,
    TranscriptLine,
    TurnState,
)
from .templates import format_blurb, format_headline, format_question

MAX_MODEL_TEXT_LENGTH = 800
MAX_BLURB_LENGTH = 190
_REASON_PART = re.compile(r"(?<=\.) (?=Like |You liked |Liked by |Its \w+ mentions |Close in meaning |Popular with )")
_YEAR = re.compile(r"; year \d{4}(?=[.;])")


@step
def write_reply(state: TurnState, run: Run) -> Update:
    engine, question = run.engine, state["question"]
    items = build_recommendations(state, run) if state["slate"] else []
    lines = _checked_words(state, run, items)
    if items:
        lines += [] if lines else [_lead(state)]
        lines += [*_entries(items, engine), ""]
    offer = state["draft"]["offer"]
    if state["wants_list"] and run.allowed.sum() < state["ask"]["k"] and (items or not run.allowed.any()):
        note_shortfalls(state, run, len(items))
        remark, offer = explain_shortfall(state, run, len(items))
        lines.append(remark)
    question = None if offer and "remember" not in offer else question
    if question:
        lines.append(format_question(question, state["examples"], engine))
    elif not lines and not state["said"]:
        lines.append("Tell me more about what you'd like.")
    lines = lines if lines[-1:] != [""] else lines[:-1]
    for line in lines:
        get_stream_writer()({"text": line})
    text = "\n".join([*state["said"], *lines])
    return {
        "messages": [AIMessage(text)],
        "items": items,
        "question": question,
        "conversation": _kept({**state, "question": question}, items, offer, text),
    }


def is_grounded(text: str, ids: Sequence[str], engine: Engine) -> bool:
    """Whether a model's text names no item but these. A name that nothing accounts for may be an invented title."""
    items = [engine.item(row) for row in engine.rows(ids)]
    titles = {form(item.title) for item in items for form in (str, to_natural_title, to_main_title)}
    for title in sorted(filter(None, titles), key=len, reverse=True):
        text = re.sub(rf"[\"“*]*(?<!\w){re.escape(title)}(?!\w)[\"”*]*(?: \(\d{{4}}\))?", "it", text, flags=re.I)
    tokens, vocabulary = Tokens(text), engine.vocabulary
    if re.search(r"[\"“*]|\(\d{4}\)|\bit:? \d\b", text) or find_titles(tokens, vocabulary):
        return False
    own = {
        word for item in items for field in item.attributes for word in split_words(" ".join(item.text_values(field)))
    }
    return all(
        token.word in own
        or (tokens.singulars[at],) in vocabulary.values
        or (
            not token.is_capitalized
            and is_common_word(re.sub("['\u2019].*", "", text[token.start : token.end]).lower())
        )
        or token.word in ("ill", "ive", "id", "im", "i")
        for at, token in enumerate(tokens)
        if text[token.start].isupper()
    )


def _checked_words(state: TurnState, run: Run, items: list[Recommendation]) -> list[str]:
    draft = state["draft"]
    known = [*(item["id"] for item in items), *draft["listed"], *draft["wishes"]["liked"], *draft["wishes"]["disliked"]]
    text = truncate(state["words"], MAX_MODEL_TEXT_LENGTH)
    if not text or is_grounded(text, known, run.engine):
        return [text] if text else []
    run.note("ungrounded_reply", "Some of the model's words were left out: they named something not on the list.")
    kept = [own for own in re.split(r"(?<=[.!?]) ", text) if is_grounded(own, known, run.engine)]
    return [" ".join(kept)] if kept else []


def _lead(state: TurnState) -> str:
    asked = state["ask"]["request"]
    if not state["wants_list"]:
        return "Here they are again:"
    if state["ask"]["exclude"] and not state["excluded"][ALREADY_SHOWN]:
        return f"Nothing new fits, so these are from before ({asked}):"
    if not has_changed_preferences(state) and state["ask"]["exclude"]:
        return f"Here are some more ({asked}):" if asked else "Here are some more:"
    return f"Here's what I have ({asked}):" if asked else "Here are some to start with:"


def _entries(items: list[Recommendation], engine: Engine) -> Iterator[str]:
    """Of each reason, what is news: not the year again, nor a likeness that the item above has too."""
    above: list[str] = []
    for place, item in enumerate(items, 1):
        own = engine.item(engine.rows([item["id"]])[0])
        first, *others = _REASON_PART.split(_YEAR.sub("", item["reason"]))
        reason = " ".join([first, *others[:1]]) if others[:1] != above[:1] else first
        yield f"{place}. {format_headline(own)}"
        yield from (
            f"   {line}"
            for line in (format_blurb(own, engine, MAX_BLURB_LENGTH), truncate(reason, MAX_LINE_LENGTH))
            if line
        )
        above = others


def _kept(state: TurnState, items: list[Recommendation], offer: PendingOffer, text: str) -> Conversation:
    draft, question, ids = state["draft"], state["question"], [item["id"] for item in items]
    kept: Conversation = {
        **draft,
        "turn": draft["turn"] + 1,
        "offer": offer,
        "question": question or (None if state["wants_list"] or offer else draft["question"]),
        "asked": [*draft["asked"], *filter(None, [question])][-MAX_ASKED_QUESTIONS:],
        "lines": [*draft["lines"], TranscriptLine(role="assistant", text=_gist(text))][-MAX_TRANSCRIPT_LINES:],
    }
    if items:
        kept["shown"] = list(dict.fromkeys([*draft["shown"], *ids]))[-MAX_SHOWN_ITEMS:]
        kept["listed"] = {item["id"]: truncate(item["reason"], MAX_LINE_LENGTH) for item in items}
        kept["focus"] = None
    return kept


def _gist(text: str) -> str:
    """Without what stands below each item, and with the last line, which may be a question."""
    *first, last = [line for line in text.splitlines() if line and not line.startswith("   ")]
    last = truncate(last, MAX_LINE_LENGTH // 2)
    return f"{truncate(' '.join(first), MAX_LINE_LENGTH - len(last) - 1)} {last}".strip()
