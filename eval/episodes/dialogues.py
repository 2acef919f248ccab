"""From a case of the `dialogue` benchmark to an episode, and from that to an outcome."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...core.notes import Note
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources
from ...llm.cache import ReplyCache
from ...recsys.engine.base import Engine
from ...recsys.scoring.baselines import generator
from ..execution.invoke import SPENT, answer_case
from ..metrics.leakage import Titles
from ..metrics.scorer import Outcome
from ..spec.cases import Case
from ..spec.episode import Rules, Turn
from .episode import play
from .facts import Describer, performs
from .recommenders import Session
from .templates import Wording
from .users.cshi import Cshi
from .users.ievalm import IEvaLM
from .users.search import Searcher
from .users.simple import Role, Simple

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")


class Dialogues:
    def __init__(self, rules: Rules, engine: Engine) -> None:
        self._rules, self._engine, self._catalog = rules, engine, engine.catalog
        self._describer, self._titles = Describer(engine.catalog), Titles(engine.catalog.titles)

    def answer_case(
        self, method: Any, case: Case, k: int, context: Context, replies: ReplyCache
    ) -> tuple[Outcome, Exception | None]:
        """The outcome's list is the last that was shown, and its usage covers the user's model too."""
        transcript: list[Turn] = []

        def episode(ask: dict[str, Any], context: Context) -> dict[str, Any]:
            user, rows = self._user(case, context), self._engine.rows(case.targets)
            given = {name: value for name, value in ask.items() if name != "request"}
            session = Session(method, given, context, latest_only=user.searches)

            def hide(text: str) -> str:
                left = self._without_titles(text, rows, loosely=text != user.role.opening)
                return left or user.volunteer()

            transcript.extend(play(session, user, case.targets, self._rules["turns"], hide))
            models = [user.role.model] if user.role.model else []
            spent: list[Any] = [*(own.usage for own in session.outcomes), *(own.usage for own in models)]
            notes = [note for own in session.outcomes for note in own.notes]
            notes += [_as_users(note) for own in models for note in own.notes]
            usage = {name: sum(own[name] for own in spent) for name in SPENT}
            return {"items": transcript[-1]["items"], "notes": notes, "usage": usage}

        outcome, error = answer_case(episode, case, k, context, replies)
        return replace(outcome, transcript=transcript), error

    def _user(self, case: Case, context: Context) -> Simple:
        """Its facts and their order depend on the seed and the case alone, so each method meets the same user."""
        rules, rows = self._rules, self._engine.rows(case.targets)
        random = generator("user", context.seed, case.id)
        facts = self._describer.facts(rows[0], random) if rows else []
        if rules["simulator"] == "simple":  # it remembers one person: an actor, where the catalogue has those
            known = max(self._catalog.people, key=performs, default=None)
            facts = [fact for fact in facts if fact.kind != "person" or fact.field == known]
        history = self._engine.dataset.interactions.history(case.ask.get("user", "").strip())
        likes = [row for row, opinion in zip(history.rows, history.opinions, strict=True) if opinion > 0]
        speaks = rules["user_model"] != "none"
        role = Role(
            facts=[fact for fact in facts if not self._titles.leaked(fact.keywords, rows[0])],
            is_true=lambda fact: bool(rows) and self._describer.holds(fact, rows[0]),
            describer=self._describer,
            wording=Wording(random, " ".join(self._engine.titles_of(rows))),
            random=random,
            opening=case.ask.get("request", "").strip(),
            likes=[own for own in likes if speaks and not self._leaks(self._catalog.titles[own], rows, loosely=True)],
            model=Resources(replace(context, model=rules["user_model"])).model(owner="") if speaks else None,
        )
        if rules["simulator"] == "ievalm" and rows:
            return IEvaLM(role, self._catalog.item(rows[0]))
        return {"cshi": Cshi, "search": Searcher}.get(rules["simulator"], Simple)(role)

    def _without_titles(self, text: str, rows: Sequence[int], loosely: bool) -> str:
        """Less the sentences that give a target away; or empty, if it is still given away after that."""
        if not self._leaks(text, rows, loosely):
            return text
        left = " ".join(own for own in _SENTENCE_END.split(text) if not self._leaks(own, rows, loosely))
        return "" if self._leaks(left, rows, loosely) else left

    def _leaks(self, text: str, rows: Sequence[int], loosely: bool) -> bool:
        """A real opening leaks only by the title itself: its writer did not know the target, so a word that it shares
        with the title is a fair clue."""
        return any((self._titles.leaked if loosely else self._titles.named)(text, row) for row in rows)


def _as_users(note: Note) -> Note:
    """So that the method is not blamed for it."""
    return {**note, "code": "unusable_user_reply"} if note["code"] == "unusable_reply" else note
