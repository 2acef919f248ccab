"""LUSIM (Zhang et al., 2025): three votes on each item, by keywords, by meaning and by SASRec. Two make a like."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from statistics import fmean
from typing import NamedTuple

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
_MIN_VOTES_TO_LIKE = 2
_KEYWORD_CACHE_OWNER = "lusim's keywords"


@dataclass(frozen=True)
class OpinionFeatures:
    """Why people like an item, or why they dislike it, as keywords and as an embedding."""

    keywords: frozenset[str]
    vector: np.ndarray


class _Opinions(NamedTuple):
    pros: OpinionFeatures
    cons: OpinionFeatures


class _Votes(NamedTuple):
    keyword: bool
    meaning: bool
    sasrec: bool

    @property
    def is_like(self) -> bool:
        return sum(self) >= _MIN_VOTES_TO_LIKE


class LusimUser(SimulatedUser):
    """Likes or dislikes each item, and gives no rating in between."""

    def __init__(self, persona: Persona, world: SimulationWorld, backend: UserBackend) -> None:
        super().__init__(persona, world, backend)
        # All users share both. The cache lets one thread distil an item while the others wait for it.
        self._distillations: LRUCache = world.get_or_compute("distilling", lambda: LRUCache(len(world.engine)))
        self._opinions_by_row: dict[int, _Opinions] = world.get_or_compute("distilled", dict)
        self._unusable_rows: set[int] = set()
        self._votes: list[_Votes] = []

    @classmethod
    def warm_up(cls, world: SimulationWorld) -> None:
        """Embed the catalogue, and train or load SASRec."""
        world.engine.item_vectors([0])
        sasrec = world.engine.rankers.require_sequence_model("sasrec")
        sasrec.scores(world.population.sequences[0].tolist())

    def judge_items(self, rows: Sequence[int]) -> list[Verdict | None]:
        """Take each item that wins two of the three votes."""
        return [None if votes is None else Verdict(votes.is_like, None) for votes in self._vote(rows)]

    def react_to_page(self, rows: Sequence[int]) -> list[int]:
        """Add each item to the likes or the dislikes, unless it can't be judged. A like earns 1."""
        liked = []
        for row, votes in zip(rows, self._vote(rows), strict=True):
            if votes is None:
                self.rewards.append(0.0)
                continue
            self.rewards.append(float(votes.is_like))
            self._votes.append(votes)
            if votes.is_like:
                self.add_to_history(row, MAX_STARS)
                liked.append(row)
            else:
                self.add_to_history(row, 1)
            in_favor = ", ".join(name for name, vote in votes._asdict().items() if vote) or "none"
            self.add_transcript_note("Votes", f"for {self.world.item_title(row)}: {in_favor}")
        return liked

    def finish_episode(self) -> dict[str, float]:
        """Return the share of items that won each vote, and how many won both votes other than SASRec's."""
        metrics = {}
        if self._votes:
            for index, name in enumerate(VOTE_METRICS):
                metrics[name] = fmean(votes[index] for votes in self._votes)
        metrics["reward_without_sasrec"] = float(sum(votes.keyword and votes.meaning for votes in self._votes))
        return metrics

    def _vote(self, rows: Sequence[int]) -> list[_Votes | None]:
        """Return each item's votes, or None if its opinions are unusable.

        An item wins the keyword or the meaning vote if its pros are more similar to those of the
        user's likes than its cons are to those of their dislikes. Random unseen items make up for the
        dislikes that most users lack. SASRec votes for an item that is likelier than a uniform draw.
        """
        engine = self.world.engine
        max_history = self.backend.limits.history
        positives = self.likes[-max_history:]
        negatives = [*self._sampled_negatives, *self.dislikes][-max_history:]
        liked = _OpinionPool([opinions.pros for opinions in map(self._get_opinions, positives) if opinions])
        disliked = _OpinionPool([opinions.cons for opinions in map(self._get_opinions, negatives) if opinions])

        sasrec = engine.rankers.require_sequence_model("sasrec")
        log_probabilities = sasrec.scores(self.history_rows)[rows]
        sasrec_votes = (log_probabilities > -math.log(len(engine))).tolist()

        votes: list[_Votes | None] = []
        for row, sasrec_vote in zip(rows, sasrec_votes, strict=True):
            opinions = self._get_opinions(row)
            if opinions is None:
                votes.append(None)
                continue
            keyword_vote = liked.mean_overlap(opinions.pros) > disliked.mean_overlap(opinions.cons)
            meaning_vote = liked.mean_cosine(opinions.pros) > disliked.mean_cosine(opinions.cons)
            votes.append(_Votes(keyword_vote, meaning_vote, sasrec_vote))
        return votes

    @cached_property
    def _sampled_negatives(self) -> list[int]:
        count = self.backend.limits.history
        return self.world.sample_unseen_items(self.persona.id, self.persona.rows, count)

    def _get_opinions(self, row: int) -> _Opinions | None:
        """Return the item's pros and cons, or None after an unusable reply.

        An item is distilled once a run, when it is first needed. After an unusable reply, each user
        who needs it asks once more.
        """
        if row in self._unusable_rows:
            return None
        if row not in self._opinions_by_row:
            try:
                self._opinions_by_row[row] = self._distillations.get_or_create(row, lambda: self._distill(row))
            except UnusableReply:
                self._unusable_rows.add(row)
                return None
        return self._opinions_by_row[row]

    def _distill(self, row: int) -> _Opinions:
        """Have the model write the item's pros and cons. With no model, its attributes serve as both."""
        engine = self.world.engine
        if isinstance(self.backend, HostedUserBackend):
            pros, cons = (
                OpinionFeatures(frozenset(extract_terms(text)), engine.encoder.encode_one(text))
                for text in _generate_keywords(self.backend, row)
            )
            return _Opinions(pros, cons)

        item = engine.item(row)
        columns = (*engine.catalog.label_columns, *engine.catalog.people_columns)
        values = [value for column in columns for value in item.text_values(column)]
        keywords = frozenset(values or extract_terms(engine.format_passage(row)))
        features = OpinionFeatures(keywords, engine.dense_index.vectors[row])
        return _Opinions(features, features)


def _generate_keywords(backend: HostedUserBackend, row: int) -> list[str]:
    """Return two texts: the keywords for the item, and those against it.

    The episode that asks pays. Its cached replies are deleted when it ends, so a copy is stored
    under a shared owner, for when the run is resumed.

    Raises:
        UnusableReply: If the model's reply is unusable.
    """
    run = backend.run
    replies = run.resources.replies
    description = backend.describe_item(row)
    key = [backend.model.backend.identity, prompts.KEYWORDS, description]
    if run.context.cache:
        cached = replies.get(_KEYWORD_CACHE_OWNER, key)
        if cached:
            return json.loads(cached.text)

    reply = generate_structured(run, prompts.KEYWORDS, {"item": description}, likes=list, dislikes=list)
    if not reply:
        raise UnusableReply("held no keywords")
    texts = [", ".join(reply["likes"]), ", ".join(reply["dislikes"])]
    if run.context.cache:
        replies.put(_KEYWORD_CACHE_OWNER, key, ModelReply(json.dumps(texts)))
    return texts


class _OpinionPool:
    """The pros of a user's likes, or the cons of their dislikes."""

    def __init__(self, members: Sequence[OpinionFeatures]) -> None:
        self._size = max(len(members), 1)
        self._keyword_counts = Counter(chain.from_iterable(member.keywords for member in members))
        self._vector_sum = np.sum([member.vector for member in members], axis=0)

    def mean_overlap(self, features: OpinionFeatures) -> float:
        """Return the mean number of keywords that `features` shares with a member."""
        return sum(self._keyword_counts[word] for word in features.keywords) / self._size

    def mean_cosine(self, features: OpinionFeatures) -> float:
        """Return the mean cosine between `features` and a member."""
        return float((self._vector_sum * features.vector).sum()) / self._size
