"""From a case of the `dialogue` benchmark to an episode, and from that to an outcome."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...core.notes import Note
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources
from ...llm.cache import SqliteReplyCache
from ...llm.usage import sum_usage
from ...recsys.engine.base import Engine
from ...recsys.scoring.baselines import keyed_rng
from ..execution.invoke import invoke_on_case
from ..metrics.leakage import TitleLeakDetector
from ..metrics.scorer import CaseOutcome
from ..spec.cases import Case
from ..spec.episode import SCRIPTED_SIMULATORS, EpisodeConfig, TranscriptTurn
from .episode import run_episode
from .facts import FactExtractor, is_performer_field
from .recommenders import MethodSession
from .scripts.phrasebook import Phrasebook
from .scripts.script import ScriptWriter
from .templates import UtteranceTemplates
from .users.cshi import CshiUser
from .users.ievalm import IEvaLMUser
from .users.scripted import ScriptedUser
from .users.search import SearchUser
from .users.simple import SimpleUser, UserScenario

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_USER_CLASSES: dict[str, type[SimpleUser]] = {"cshi": CshiUser, "search": SearchUser}


class DialogueRunner:
    """Plays episodes between methods and simulated users, and keeps the users from naming their targets."""

    def __init__(self, config: EpisodeConfig, engine: Engine, k: int, seed: int) -> None:
        self._config = config
        self._seed = seed  # the run's, so that each of a method's own seeds meets the same users
        self._engine = engine
        self._catalog = engine.catalog
        self._fact_extractor = FactExtractor(engine.catalog)
        self._leak_detector = TitleLeakDetector(engine.catalog.titles)
        self._script_writer = ScriptWriter(engine, config, k, self._leak_detector)

    def run_dialogue(
        self, method: Any, case: Case, k: int, context: Context, replies: SqliteReplyCache
    ) -> tuple[CaseOutcome, Exception | None]:
        """Play one episode. The arguments and the result are as in `invoke_on_case`.

        The outcome's list is the last that was shown, and its usage covers the user's model too.
        """
        transcript: list[TranscriptTurn] = []

        def play_as_method(inputs: dict[str, Any], context: Context) -> dict[str, Any]:
            target_rows = self._engine.rows(case.targets)
            user = self._build_user(case, target_rows, replace(context, seed=self._seed))
            constant_inputs = {name: value for name, value in inputs.items() if name != "request"}
            session = MethodSession(method, constant_inputs, context, latest_only=user.uses_search_box)

            def hide_targets(text: str) -> str:
                is_opening = text == user.scenario.opening
                return self._remove_leaks(text, target_rows, titles_only=is_opening) or user.volunteer_fact()

            transcript.extend(run_episode(session, user, case.targets, self._config["turns"], hide_targets))
            usages: list[Any] = [outcome.usage for outcome in session.outcomes]
            notes = [note for outcome in session.outcomes for note in outcome.notes]
            if user_model := user.scenario.model:
                usages.append(user_model.usage)
                notes += map(_attribute_to_user, user_model.notes)
            total_usage = sum_usage(usages)
            return {"items": transcript[-1]["items"], "notes": notes, "usage": total_usage}

        outcome, error = invoke_on_case(play_as_method, case, k, context, replies)
        return replace(outcome, transcript=transcript), error

    def _build_user(self, case: Case, target_rows: list[int], context: Context) -> SimpleUser:
        """Its facts and their order depend on the seed and the case alone, so each method meets the same user."""
        simulator = self._config["simulator"]
        rng = keyed_rng("user", context.seed, case.id)
        facts = self._fact_extractor.sample_facts(target_rows[0], rng) if target_rows else []
        facts = [fact for fact in facts if not self._leak_detector.has_leak(fact.keywords, target_rows[0])]
        if simulator == "simple":  # it remembers one person: an actor, where the catalogue has those
            person_field = max(self._catalog.people_columns, key=is_performer_field, default=None)
            facts = [fact for fact in facts if fact.kind != "person" or fact.field == person_field]
        model = None
        liked_rows = []
        if self._config["user_model"] != "none":
            model = Resources(replace(context, model=self._config["user_model"])).model(owner="")
            liked_rows = self._list_mentionable_likes(case.user, target_rows)

        titles = " ".join(self._engine.get_titles(target_rows))
        scenario = UserScenario(
            facts=facts,
            is_true_of_target=lambda fact: bool(target_rows) and self._fact_extractor.is_true_of(fact, target_rows[0]),
            fact_extractor=self._fact_extractor,
            templates=UtteranceTemplates(rng, titles),
            rng=rng,
            opening=case.ask.get("request", "").strip(),
            liked_rows=liked_rows,
            model=model,
        )
        if simulator in SCRIPTED_SIMULATORS:
            script = self._script_writer.write_script(case, context.seed)
            return ScriptedUser(scenario, script, Phrasebook(script.kind, titles, rng))
        if simulator == "ievalm" and target_rows:
            return IEvaLMUser(scenario, self._catalog.item(target_rows[0]))
        return _USER_CLASSES.get(simulator, SimpleUser)(scenario)

    def _list_mentionable_likes(self, user: str, target_rows: Sequence[int]) -> list[int]:
        """Return the user's liked rows, but for those whose titles would give a target away."""
        history = self._engine.dataset.interactions.history(user)
        likes = [row for row, opinion in zip(history.rows, history.opinions, strict=True) if opinion > 0]
        return [row for row in likes if not self._leaks(self._catalog.titles[row], target_rows, titles_only=False)]

    def _remove_leaks(self, text: str, target_rows: Sequence[int], titles_only: bool) -> str:
        """Drop the sentences that give a target away. Return "" if the rest still does."""
        if not self._leaks(text, target_rows, titles_only):
            return text
        sentences = _SENTENCE_END.split(text)
        rest = " ".join(sentence for sentence in sentences if not self._leaks(sentence, target_rows, titles_only))
        if self._leaks(rest, target_rows, titles_only):
            return ""
        return rest

    def _leaks(self, text: str, target_rows: Sequence[int], titles_only: bool) -> bool:
        """Return whether the text gives a target away.

        `titles_only` is for a real opening: its writer did not know the target, so a word that it shares with the
        title is a fair clue.
        """
        if titles_only:
            return any(self._leak_detector.has_title(text, row) for row in target_rows)
        return any(self._leak_detector.has_leak(text, row) for row in target_rows)


def _attribute_to_user(note: Note) -> Note:
    """Recode an unusable reply of the user's model, so that the method is not blamed for it."""
    if note["code"] == "unusable_reply":
        return {**note, "code": "unusable_user_reply"}
    return note
