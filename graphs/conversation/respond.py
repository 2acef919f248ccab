"""The "answer" node of a turn: enforce the constraints, write the reply, and commit the conversation."""

import re
from collections.abc import Iterator, Sequence

from langchain_core.messages import AIMessage
from langgraph.config import get_stream_writer

from ...core.text import truncate
from ...recsys.catalog.catalog import Item
from ...recsys.dialogue.questions import Question
from ...recsys.engine.base import Engine
from ...recsys.grammar.entities.titles import find_titles
from ...recsys.grammar.phrases import Tokens
from ...recsys.text.titles import to_main_title, to_natural_title
from ...recsys.text.tokens import split_words
from ...recsys.text.word_frequency import is_common_word
from ..nodes.answer import PROMOTION_REASON, build_recommendations, note_shortfalls
from ..nodes.matches import match_parsed_request
from ..nodes.page import Pager
from ..runtime.run import Run, Update, step
from ..state import Page, Recommendation
from .memory import ALREADY_SHOWN
from .shortfall import PendingOffer, explain_shortfall, has_changed_preferences
from .state import (
    MAX_ASKED_QUESTIONS,
    MAX_LINE_LENGTH,
    MAX_SHOWN_ITEMS,
    MAX_TRANSCRIPT_LINES,
    Conversation,
    Counts,
    TranscriptLine,
    TurnState,
)
from .templates import INDENT, format_blurb, format_headline, format_question

MAX_MODEL_TEXT_LENGTH = 800
MAX_BLURB_LENGTH = 190
_REASON_BREAK = re.compile(
    r"(?<=\.)(?<!by the shop\.) (?=Like |You liked |Liked by |Its \w+ mentions |Close in meaning |Popular with )"
)
_YEAR_IN_REASON = re.compile(r"; year \d{4}(?=[.;])")
_TITLE_SIGNS = re.compile(r"[\"“*]|\(\d{4}\)|\bit:? \d\b")
"""Quotation marks, emphasis, a year in brackets, or a sequel's number after a title that became "it"."""
_SPOKEN_NOTES = ("diet", "language", "no_match", "remembered")
"""A chat window shows no notes, so the reply says these."""
_FIRST_PERSON_WORDS = ("ill", "ive", "id", "im", "i")


@step
def write_reply(state: TurnState, run: Run) -> Update:
    """Write the reply from the model's words, the list, any shortfall and the question, and stream its lines."""
    engine = run.engine
    listed = build_recommendations(_select_page(state, run), state, run) if state["slate"] else []
    controls = state["turn_controls"] or {}
    offset = controls.get("offset", 0) if state["wants_list"] else 0
    items = listed[offset - len(state["kept"]) :]
    lines = []
    if words := _keep_grounded_words(state, run, items):
        lines.append(words)
    elif items:
        lines.append(_format_introduction(state))
    if items:
        lines += [*_format_list(items, engine, offset + 1), ""]
    notes = state["notes"] + run.report()["notes"]
    lines += [note["message"] for note in notes if note["code"] in _SPOKEN_NOTES]

    offer = state["draft"]["offer"]
    has_too_few = state["wants_list"] and run.allowed.sum() < state["ask"]["k"]
    if listed and controls.get("repeats"):  # such a window shows the total, and the wishes to drop
        has_too_few = False
    if has_too_few and (items or not run.allowed.any()):
        note_shortfalls(state, run, len(listed))
        explanation, offer = explain_shortfall(state, run, len(listed))
        lines.append(explanation)

    question = state["question"]
    if state["kept"] or (offer and "remember" not in offer):  # such an offer is a question itself
        question = None
    if question:
        lines.append(format_question(question, state["examples"], engine))
    elif not lines and not state["said"]:
        lines.append("Tell me more about what you'd like.")
    if lines and not lines[-1]:
        lines.pop()

    for line in lines:
        get_stream_writer()({"text": line})
    text = "\n".join([*state["said"], *lines])
    conversation = _commit_conversation(state, listed, question, offer, text)
    if state["wants_list"]:
        conversation.pop("counts", None)
        if state["turn_controls"] is not None:
            conversation["counts"] = _count_matches(state, run)
    return {"messages": [AIMessage(text)], "items": items, "question": question, "conversation": conversation}


def _count_matches(state: TurnState, run: Run) -> Counts:
    """Count the items that fit the dialogue state, with those that were shown before."""
    parsed = state["reading"]
    assert parsed
    excluded = {item for reason, ids in state["excluded"].items() if reason != ALREADY_SHOWN for item in ids}
    excluded -= set(state["kept"])  # one that was liked since is still on the list
    allowed = run.candidate_mask & run.engine.allowed_mask(state["constraints"], list(excluded))
    pager = Pager(state, run, match_parsed_request(parsed, allowed, state, run))
    return {"total": pager.count_total(), "facets": pager.count_facets()}


def _select_page(state: TurnState, run: Run) -> Page:
    """Return the turn's list. One that is shown again keeps its order, and its reasons say what was promoted."""
    if state["wants_list"]:
        return Pager(state, run, earlier=state["kept"]).select_page()
    ids = run.engine.ids(row for row in run.engine.rows(state["slate"]) if run.allowed[row])
    promoted = [item for item in ids if state["reasons"].get(item, "").startswith(PROMOTION_REASON)]
    return {"items": ids, "scores": [1 / rank for rank in range(1, len(ids) + 1)], "promoted": promoted}


def is_grounded(text: str, ids: Sequence[str], engine: Engine) -> bool:
    """Return whether a model's text names no items other than these.

    A capitalised word that nothing accounts for may be part of an invented title, so it fails the check.
    """
    items = [engine.item(row) for row in engine.rows(ids)]
    text = _replace_titles_with_it(text, items)
    tokens = Tokens(text)
    vocabulary = engine.vocabulary
    if _TITLE_SIGNS.search(text) or find_titles(tokens, vocabulary):
        return False
    item_words = set()
    for item in items:
        for field in item.attributes:
            item_words.update(split_words(" ".join(item.text_values(field))))
    for index, token in enumerate(tokens):
        if not text[token.start].isupper() or token.word in _FIRST_PERSON_WORDS:
            continue
        if token.word in item_words or (tokens.singulars[index],) in vocabulary.values:
            continue
        without_clitic = re.sub("['\u2019].*", "", text[token.start : token.end])
        if token.is_capitalized or not is_common_word(without_clitic.lower()):
            return False
    return True


def _replace_titles_with_it(text: str, items: list[Item]) -> str:
    """Replace each of the items' titles, with any quotation marks or year around it, by "it"."""
    titles = set()
    for item in items:
        titles.update([item.title, to_natural_title(item.title), to_main_title(item.title)])
    for title in sorted(filter(None, titles), key=len, reverse=True):
        pattern = rf"[\"“*]*(?<!\w){re.escape(title)}(?!\w)[\"”*]*(?: \(\d{{4}}\))?"
        text = re.sub(pattern, "it", text, flags=re.IGNORECASE)
    return text


def _keep_grounded_words(state: TurnState, run: Run, items: list[Recommendation]) -> str:
    """Return the model's words without the sentences that name anything new to the conversation."""
    draft = state["draft"]
    known_ids = [item["id"] for item in items]
    known_ids += [*draft["listed"], *draft["wishes"]["liked"], *draft["wishes"]["disliked"]]
    text = truncate(state["words"], MAX_MODEL_TEXT_LENGTH)
    if not text or is_grounded(text, known_ids, run.engine):
        return text
    run.note("ungrounded_reply", "Some of the model's words were left out: they named something not on the list.")
    sentences = re.split(r"(?<=[.!?]) ", text)
    return " ".join(sentence for sentence in sentences if is_grounded(sentence, known_ids, run.engine))


def _format_introduction(state: TurnState) -> str:
    request = state["ask"]["request"]
    has_earlier_lists = bool(state["ask"]["exclude"])
    if not state["wants_list"]:
        return "Here they are again:"
    if has_earlier_lists and not state["excluded"][ALREADY_SHOWN]:
        return f"Nothing new fits, so these are from before ({request}):"
    if has_earlier_lists and not has_changed_preferences(state):
        return f"Here are some more ({request}):" if request else "Here are some more:"
    if request:
        return f"Here's what I have ({request}):"
    return "Here are some to start with:"


def _format_list(recommendations: list[Recommendation], engine: Engine, start: int) -> Iterator[str]:
    """Yield the lines of the numbered list: each item's headline, blurb and reason.

    A reason keeps its first two parts, less the year, and less a second part that the item above has too.
    """
    previous_second_part: list[str] = []
    for position, recommendation in enumerate(recommendations, start):
        item = engine.item(engine.rows([recommendation["id"]])[0])
        parts = _REASON_BREAK.split(_YEAR_IN_REASON.sub("", recommendation["reason"]))
        reason = parts[0]
        if parts[1:2] != previous_second_part:
            reason = " ".join(parts[:2])
        previous_second_part = parts[1:2]
        yield f"{position}. {format_headline(item)}"
        for line in (format_blurb(item, engine, MAX_BLURB_LENGTH), truncate(reason, MAX_LINE_LENGTH)):
            if line:
                yield INDENT + line


def _commit_conversation(
    state: TurnState, items: list[Recommendation], question: Question | None, offer: PendingOffer, text: str
) -> Conversation:
    """Return the conversation for the next turn: the draft, with this reply recorded."""
    draft = state["draft"]
    asked = list(draft["asked"])
    open_question = None
    if question:
        asked.append(question)
        open_question = question
    elif not (state["wants_list"] or offer):
        open_question = draft["question"]
    line = TranscriptLine(role="assistant", text=_summarize_reply(text))
    conversation: Conversation = {
        **draft,
        "turn": draft["turn"] + 1,
        "offer": offer,
        "question": open_question,
        "asked": asked[-MAX_ASKED_QUESTIONS:],
        "lines": [*draft["lines"], line][-MAX_TRANSCRIPT_LINES:],
    }
    # With `repeats` the last list stands for the wishes, so it goes when they change, even if nothing fits them.
    is_outdated = state["wants_list"] and (has_changed_preferences(state) or not state["message"])
    if items or (is_outdated and (state["turn_controls"] or {}).get("repeats")):
        shown = [*draft["shown"], *(item["id"] for item in items)]
        conversation["shown"] = list(dict.fromkeys(shown))[-MAX_SHOWN_ITEMS:]
        conversation["listed"] = {item: draft["listed"][item] for item in state["kept"]}
        conversation["listed"] |= {item["id"]: truncate(item["reason"], MAX_LINE_LENGTH) for item in items}
        conversation["focus"] = None
    return conversation


def _summarize_reply(text: str) -> str:
    """Shorten a reply to one line. Drop the indented lines, and keep room for the last, which may be a question."""
    *lines, last_line = [line for line in text.splitlines() if line and not line.startswith(INDENT)]
    ending = truncate(last_line, MAX_LINE_LENGTH // 2)
    beginning = truncate(" ".join(lines), MAX_LINE_LENGTH - len(ending) - 1)
    return f"{beginning} {ending}".strip()
