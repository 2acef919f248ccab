"""Answering the five tasks' questions: as a simulated user, by plain rules, or at random."""

from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ....core.text import join_words
from ....graphs.blocks.candidates import PromptSections
from ....graphs.blocks.structured_output import generate_structured
from ....graphs.context import Context
from ....recsys.engine.base import Engine
from ....recsys.scoring.baselines import keyed_rng
from ....tools.item_text import get_short_titles
from ...simulation.personas import LIKE_THRESHOLD
from ...simulation.user_backends import HostedUserBackend, Verdict
from ...simulation.users.base import SimulatedUser
from ..examiner import Reply
from ..rating.baselines import fit_baseline
from ..split import HAS_REVIEW, RatingScale
from . import prompts

BASELINES = ("rules", "random")
_PLAIN_REQUEST = "Can you recommend something"
_PLAIN_REVIEW = "It is good."
_SHORTLIST_LENGTH = 20


def answer_as_user(user: SimulatedUser, question: dict[str, Any]) -> Any:
    """Return a simulated user's answer: None after an unusable reply, and `NotImplemented` if it needs a model."""
    if question["task"] == "like":
        (verdict,) = user.judge_items(user.world.engine.rows([question["item"]]))
        if verdict is None:
            return None
        return verdict.takes if verdict.stars is None else verdict.stars > LIKE_THRESHOLD
    if isinstance(user.backend, HostedUserBackend):
        return _answer_with_model(user, user.backend, question)
    return _answer_without_model(user, question)


def _answer_with_model(user: SimulatedUser, backend: HostedUserBackend, question: dict[str, Any]) -> Any:
    engine = user.world.engine
    sections: PromptSections = {}
    if user.history_rows and user.world.has_users:
        sections |= user.profile_sections()
    if "request" in question:
        sections["request"] = question["request"]
    if "item" in question:
        sections["item"] = backend.describe_item(engine.catalog.rows[question["item"]])

    match question["task"]:
        case "name":
            return _write(backend, prompts.NAME_ITEM, sections, "title")
        case "review":
            sections["length"] = f"about {question['words']} words"
            return _write(backend, prompts.WRITE_REVIEW, sections, "review")
        case "request":
            sections["items_to_mention"] = user.world.join_titles(engine.rows(question["liked"]))
            return _write(backend, prompts.WRITE_REQUEST, sections, "request")
        case "accept":
            choice = backend.choose_option(prompts.ACCEPT, sections, ("accept", "reject"), "")
            return None if choice is None else choice == "accept"
    rows = engine.rows(question["candidates"])
    options = [f"{number}. {user.world.item_title(row)}" for number, row in enumerate(rows, 1)]
    sections["items"] = [f"{number}. {backend.describe_item(row)}" for number, row in enumerate(rows, 1)]
    choice = backend.choose_option(prompts.COMPARE, sections, options, "")
    return None if choice is None else question["candidates"][options.index(choice)]


def _write(backend: HostedUserBackend, system: str, sections: PromptSections, field: str) -> str | None:
    fields: dict[str, Any] = {field: _build_text_type(backend.limits.text)}
    reply = generate_structured(backend.run, system, sections, **fields)
    return reply[field] if reply else None


@lru_cache(maxsize=8)
def _build_text_type(max_length: int) -> Any:
    """Unlike `str`, it doesn't ask for one short sentence."""
    return Annotated[str, Field(min_length=1, max_length=max_length)]


def _answer_without_model(user: SimulatedUser, question: dict[str, Any]) -> Any:
    """Answer by the user's verdicts on items. One of whom nothing is known takes none, and prefers the first."""
    task = question["task"]
    world = user.world
    if task in ("review", "request") or not world.has_users:
        return NotImplemented
    if task == "name":
        unseen = np.delete(np.arange(len(world.engine)), user.history_rows)
        acceptance = world.preference_model.predict_acceptance(user.history_rows, unseen)
        rows = unseen[np.argsort(-acceptance, kind="stable")[:_SHORTLIST_LENGTH]].tolist()
    else:
        rows = world.engine.rows(question.get("candidates") or [question["item"]])
    verdicts = [Verdict(False, None)] * len(rows)
    if user.history_rows:
        verdicts = [verdict or Verdict(False, None) for verdict in user.judge_items(rows)]
    if task == "accept":
        return verdicts[0].takes
    best = max(range(len(rows)), key=lambda index: (verdicts[index].takes, verdicts[index].stars or 0))
    return world.engine.catalog.ids[rows[best]]


class RuleBaseline:
    """Answers by item-kNN, the rating biases, the user's last review, a template and BM25."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._scale = RatingScale.from_dataset(engine.dataset)
        self._biases = fit_baseline("biases", engine.dataset) if self._scale else None

    def __call__(self, question: dict[str, Any], context: Context) -> Reply:
        """Return the answer as a method's reply."""
        return {"answer": self._answer(question)}

    def _answer(self, question: dict[str, Any]) -> Any:
        engine = self._engine
        history = engine.dataset.interactions.history(question.get("user"))
        match question["task"]:
            case "name":
                scores = np.array(engine.item_knn.scores(history.rows), float)
                scores[history.rows] = -np.inf
                return engine.catalog.ids[int(scores.argmax())]
            case "like":
                assert self._scale and self._biases
                rating = self._biases.predict(question["user"], engine.catalog.rows[question["item"]])
                return rating > self._biases.mean  # most ratings are likes, so the middle would give yes to all
            case "review":
                return next(filter(None, reversed(history.reviews)), _PLAIN_REVIEW)
            case "request":
                titles = join_words(get_short_titles(engine, question["liked"]), "or")
                return f"{_PLAIN_REQUEST} like {titles}?" if titles else f"{_PLAIN_REQUEST}?"
        items = question.get("candidates") or [question["item"]]
        scores = engine.keyword_scores(question["request"], np.array(engine.rows(items)))
        return bool(scores[0] > 0) if question["task"] == "accept" else items[int(scores.argmax())]


class RandomBaseline:
    """Reads nothing of a question but its kind: it draws someone's item or review, or tosses a coin."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        frame = engine.dataset.interactions.frame
        self._rows = frame["row"]
        self._reviews = frame.filter(HAS_REVIEW)["text"]

    def __call__(self, question: dict[str, Any], context: Context) -> Reply:
        """Return the answer as a method's reply."""
        rng = keyed_rng("random answer", context.seed, sorted(question.items()))
        answer: Any = bool(rng.integers(2))
        match question["task"]:
            case "name":
                answer = self._engine.catalog.ids[self._rows[int(rng.integers(len(self._rows)))]]
            case "review":
                answer = self._reviews[int(rng.integers(len(self._reviews)))] if len(self._reviews) else _PLAIN_REVIEW
            case "request":
                answer = f"{_PLAIN_REQUEST}?"
            case "compare":
                answer = question["candidates"][int(answer)]
        return {"answer": answer}
