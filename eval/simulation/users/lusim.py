"""LUSIM (Zhang et al., 2025): three votes on each item, by keywords, by meaning and by SASRec. Two make a like."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from statistics import fmean

import numpy as np

from ....core.cache import LRUCache
from ....graphs.blocks.structured_output import generate_structured
from ....llm.backend import ModelReply
from ....llm.parsing import UnusableReply
from ....recsys.text.tokens import extract_terms
from .. import prompts
from ..personas import MAX_STARS, Persona
from ..user_backends import HostedUserBackend, UserBackend, Verdict
from ..world import SimulationWorld
from .base import SimulatedUser

VOTE_METRICS = ("keyword_vote", "meaning_vote", "sasrec_vote")
_EVERYONE = "lusim's keywords"


@dataclass(frozen=True)
class OpinionFeatures:
    """Why people like an item, or why they dislike it."""

    keywords: frozenset[str]
    vector: np.ndarray


class LusimUser(SimulatedUser):
    def __init__(self, person: Persona, world: SimulationWorld, mind: UserBackend) -> None:
        super().__init__(person, world, mind)
        self._distilling: LRUCache = world.get_or_compute("distilling", lambda: LRUCache(len(world.engine)))
        self._known: dict[int, tuple[OpinionFeatures, OpinionFeatures]] = world.get_or_compute("distilled", dict)
        self._unusable: set[int] = set()
        self._votes: list[tuple[bool, bool, bool]] = []

    @classmethod
    def warm_up(cls, world: SimulationWorld) -> None:
        world.engine.item_vectors([0])
        world.engine.rankers.require_sequence_model("sasrec").scores(world.population.sequences[0].tolist())

    def judge_items(self, rows: Sequence[int]) -> list[Verdict | None]:
        return [None if votes is None else Verdict(sum(votes) >= 2, None) for votes in self._ballot(rows)]

    def react_to_page(self, rows: Sequence[int]) -> list[int]:
        """Each item joins their likes or their dislikes, unless it could not be judged."""
        liked = []
        for row, votes in zip(rows, self._ballot(rows), strict=True):
            self.rewards.append(float(votes is not None and sum(votes) >= 2))
            if votes is not None:
                self._votes.append(votes)
                self.add_to_history(row, MAX_STARS if self.rewards[-1] else 1)
                ayes = [name.removesuffix("_vote") for name, aye in zip(VOTE_METRICS, votes, strict=True) if aye]
                self.add_transcript_note("Votes", f"for {self.world.item_title(row)}: {', '.join(ayes) or 'none'}")
            if self.rewards[-1]:
                liked.append(row)
        return liked

    def finish_episode(self) -> dict[str, float]:
        shares = dict(zip(VOTE_METRICS, map(fmean, zip(*self._votes, strict=True)), strict=False))
        return shares | {"reward_without_sasrec": float(sum(all(votes[:2]) for votes in self._votes))}

    def _ballot(self, rows: Sequence[int]) -> list[tuple[bool, bool, bool] | None]:
        """SASRec votes for an item that it finds likelier than a uniform draw. Strangers make up for the dislikes that
        most users lack."""
        most, engine = self.backend.limits.history, self.world.engine
        against = [*self._strangers, *self.dislikes][-most:]
        liked = _Side([found[0] for found in map(self._reasons, self.likes[-most:]) if found])
        disliked = _Side([found[1] for found in map(self._reasons, against) if found])
        likely = engine.rankers.require_sequence_model("sasrec").scores(self.history_rows)[rows] > -math.log(
            len(engine)
        )
        ballots: list[tuple[bool, bool, bool] | None] = []
        for row, is_likely in zip(rows, likely.tolist(), strict=True):
            if not (found := self._reasons(row)):
                ballots.append(None)
                continue
            ayes, noes = liked.nearness(found[0]), disliked.nearness(found[1])
            ballots.append((ayes[0] > noes[0], ayes[1] > noes[1], is_likely))
        return ballots

    @cached_property
    def _strangers(self) -> list[int]:
        return self.world.sample_unseen_items(self.persona.id, self.persona.rows, self.backend.limits.history)

    def _reasons(self, row: int) -> tuple[OpinionFeatures, OpinionFeatures] | None:
        """For and against. An item is distilled once a run, when it is first needed. After an unusable reply, each
        user who needs it asks once more."""
        if row not in self._known and row not in self._unusable:
            try:
                self._known[row] = self._distilling.get_or_create(row, lambda: self._distil(row))
            except UnusableReply:
                self._unusable.add(row)
        return None if row in self._unusable else self._known[row]

    def _distil(self, row: int) -> tuple[OpinionFeatures, OpinionFeatures]:
        engine = self.world.engine
        if isinstance(self.backend, HostedUserBackend):
            pros, cons = (
                OpinionFeatures(frozenset(extract_terms(own)), engine.encoder.encode_one(own))
                for own in _keywords(self.backend, row)
            )
            return pros, cons
        item, catalog = engine.item(row), engine.catalog
        values = [
            value for name in (*catalog.label_columns, *catalog.people_columns) for value in item.text_values(name)
        ]
        plain = OpinionFeatures(
            frozenset(values or extract_terms(engine.format_passage(row))), engine.dense_index.vectors[row]
        )
        return plain, plain


def _keywords(mind: HostedUserBackend, row: int) -> list[str]:
    """The episode that asks pays. Its replies go when it ends, so a copy is kept for a later sitting of the run."""
    replies, key = mind.run.resources.replies, [mind.model.backend.identity, prompts.KEYWORDS, mind.describe_item(row)]
    if mind.run.context.cache and (kept := replies.get(_EVERYONE, key)):
        return json.loads(kept.text)
    if not (
        reply := generate_structured(
            mind.run, prompts.KEYWORDS, {"item": mind.describe_item(row)}, likes=list, dislikes=list
        )
    ):
        raise UnusableReply("held no keywords")
    sides = [", ".join(reply[side]) for side in ("likes", "dislikes")]
    if mind.run.context.cache:
        replies.put(_EVERYONE, key, ModelReply(json.dumps(sides)))
    return sides


class _Side:
    """The reasons of a user's likes, or of their dislikes."""

    def __init__(self, reasons: Sequence[OpinionFeatures]) -> None:
        self._size = max(len(reasons), 1)
        self._keywords = Counter(chain.from_iterable(own.keywords for own in reasons))
        self._vector = np.sum([own.vector for own in reasons], axis=0)

    def nearness(self, reasons: OpinionFeatures) -> tuple[float, float]:
        """The mean number of shared keywords, and the mean cosine."""
        shared = sum(self._keywords[word] for word in reasons.keywords)
        return shared / self._size, float((self._vector * reasons.vector).sum()) / self._size
