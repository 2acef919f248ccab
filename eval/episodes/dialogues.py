"""From a case of the `dialogue` benchmark to an episode, and from that to an outcome."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...core.notes import Note
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources
from ...llm.cache import SqliteReplyCache
from ...recsys.engine.base import Engine
from ...recsys.scoring.baselines import keyed_rng
from ..execution.invoke import USAGE_KEYS, invoke_on_case
from ..metrics.leakage import TitleLeakDetector
from ..metrics.scorer import CaseOutcome
from ..spec.cases import Case
from ..spec.episode import EpisodeConfig, TranscriptTurn
from .episode import run_episode
from .facts import FactExtractor, is_performer_field
from .recommenders import MethodSession
from .templates import UtteranceTemplates
from .users.cshi import CshiUser
from .users.ievalm import IEvaLMUser
from .users.search import SearchUser
from .users.simple import SimpleUser, UserScenario

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")


class DialogueRunner:
    def __init__(self, rules: EpisodeConfig, engine: Engine) -> None:
        self._rules, self._engine, self._catalog = rules, engine, engine.catalog
        self._describer, self._titles = FactExtractor(engine.catalog), TitleLeakDetector(engine.catalog.titles)

    def run_dialogue(
        self, method: Any, case: Case, k: int, context: Context, replies: SqliteReplyCache
    ) -> tuple[CaseOutcome, Exception | None]:
        """The outcome's list is the last that was shown, and its usage covers the user's model too."""
        transcript: list[TranscriptTurn] = []

        def episode(ask: dict[str, Any], context: Context) -> dict[str, Any]:
            user, rows = self._user(case, context), self._engine.rows(case.targets)
            given = {name: value for name, value in ask.items() if name != "request"}
            session = MethodSession(method, given, context, latest_only=user.uses_search_box)

            def hide(text: str) -> str:
                left = self._without_titles(text, rows, loosely=text != user.scenario.opening)
                return left or user.volunteer_fact()

            transcript.extend(run_episode(session, user, case.targets, self._rules["turns"], hide))
            models = [user.scenario.model] if user.scenario.model else []
            spent: list[Any] = [*(own.usage for own in session.outcomes), *(own.usage for own in models)]
            notes = [note for own in session.outcomes for note in own.notes]
            notes += [_as_users(note) for own in models for note in own.notes]
            usage = {name: sum(own[name] for own in spent) for name in USAGE_KEYS}
            return {"items": transcript[-1]["items"], "notes": notes, "usage": usage}

        outcome, error = invoke_on_case(episode, case, k, context, replies)
        return replace(outcome, transcript=transcript), error

    def _user(self, case: Case, context: Context) -> SimpleUser:
        """Its facts and their order depend on the seed and the case alone, so each method meets the same user."""
        rules, rows = self._rules, self._engine.rows(case.targets)
        random = keyed_rng("user", context.seed, case.id)
        facts = self._describer.sample_facts(rows[0], random) if rows else []
        if rules["simulator"] == "simple":  # it remembers one person: an actor, where the catalogue has those
            known = max(self._catalog.people_columns, key=is_performer_field, default=None)
            facts = [fact for fact in facts if fact.kind != "person" or fact.field == known]
        history = self._engine.dataset.interactions.history(case.ask.get("user", "").strip())
        likes = [row for row, opinion in zip(history.rows, history.opinions, strict=True) if opinion > 0]
        speaks = rules["user_model"] != "none"
        role = UserScenario(
            facts=[fact for fact in facts if not self._titles.has_leak(fact.keywords, rows[0])],
            is_true_of_target=lambda fact: bool(rows) and self._describer.is_true_of(fact, rows[0]),
            fact_extractor=self._describer,
            templates=UtteranceTemplates(random, " ".join(self._engine.get_titles(rows))),
            random=random,
            opening=case.ask.get("request", "").strip(),
            liked_rows=[
                own for own in likes if speaks and not self._leaks(self._catalog.titles[own], rows, loosely=True)
            ],
            model=Resources(replace(context, model=rules["user_model"])).model(owner="") if speaks else None,
        )
        if rules["simulator"] == "ievalm" and rows:
            return IEvaLMUser(role, self._catalog.item(rows[0]))
        return {"cshi": CshiUser, "search": SearchUser}.get(rules["simulator"], SimpleUser)(role)

    def _without_titles(self, text: str, rows: Sequence[int], loosely: bool) -> str:
        """Less the sentences that give a target away; or empty, if it is still given away after that."""
        if not self._leaks(text, rows, loosely):
            return text
        left = " ".join(own for own in _SENTENCE_END.split(text) if not self._leaks(own, rows, loosely))
        return "" if self._leaks(left, rows, loosely) else left

    def _leaks(self, text: str, rows: Sequence[int], loosely: bool) -> bool:
        """A real opening leaks only by the title itself: its writer did not know the target, so a word that it shares
        with the title is a fair clue."""
        return any((self._titles.has_leak if loosely else self._titles.has_title)(text, row) for row in rows)


def _as_users(note: Note) -> Note:
    """So that the method is not blamed for it."""
    return {**note, "code": "unusable_user_reply"} if note["code"] == "unusable_reply" else note
