"""RecAgent's social world. A community is played in one thread, in a fixed order, and knows no other: so it is the
unit of work, and of the intervals."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import fmean

import numpy as np
from scipy.special import entr

from ...recsys.retrieval.topk import top_k_rows
from ..episodes.episode import RecommenderTurn, run_episode
from ..spec.episode import TranscriptTurn
from .users.base import SimulatedUser
from .users.recagent import CHAT, POST, VISIT, RecAgentUser
from .world import SimulationWorld

FRIENDS_PER_USER, HOURS_PER_ROUND, MAX_PAGES_PER_VISIT = 2, 5, 5
"""Each user befriends so many; a round lasts so long; a visit has so many pages at most."""


class Community:
    def __init__(self, members: Sequence[RecAgentUser], world: SimulationWorld, k: int) -> None:
        self._members, self._world, self._k = members, world, k
        self._counts = Counter(dict.fromkeys(("visits", "searches", "chats", "posts"), 0))
        self._entropies: dict[int, list[float]] = {}
        tastes = np.array([world.preference_model.centroid(own.history_rows) for own in members])
        for at, likeness in enumerate(tastes @ tastes.T):
            for other in [own for own in np.argsort(-likeness, kind="stable") if own != at][:FRIENDS_PER_USER]:
                if members[other] not in members[at].friends:
                    members[at].friends.append(members[other])
                    members[other].friends.append(members[at])

    def run_rounds(self, page: Callable[[SimulatedUser], list[str]], rounds: int) -> Iterator[TranscriptTurn]:
        for number in range(1, rounds + 1):
            for member, pastime in [(own, own.begin_round(number * HOURS_PER_ROUND)) for own in self._members]:
                turns: list[TranscriptTurn] = []
                if pastime == VISIT:
                    visit = run_episode(partial(self._offer, member, page), member, (), MAX_PAGES_PER_VISIT, str)
                    turns = [member.annotate_turn(turn) for turn in visit]
                    self._counts.update(visits=1, searches=sum(bool(turn["said"]) for turn in turns))
                    self._measure(number, turns[0]["items"])
                elif (pastime == CHAT and member.chat_with_friend()) or (pastime == POST and member.post_to_friends()):
                    self._counts["chats" if pastime == CHAT else "posts"] += 1
                    turns = [member.annotate_turn(TranscriptTurn(said="", reply="", items=[]))]
                for turn in turns:
                    turn["user"], turn["round"] = member.persona.id, number
                    yield turn

    def compute_metrics(self) -> dict[str, float]:
        """The counts are for each user."""
        measures = {name: count / len(self._members) for name, count in self._counts.items()}
        each = {f"entropy@round{number}": fmean(own) for number, own in self._entropies.items()}
        return measures | each | ({"entropy": fmean(each.values())} if each else {})

    def _offer(self, member: RecAgentUser, page: Callable[[SimulatedUser], list[str]], query: str) -> RecommenderTurn:
        """A black box can't search, so a query goes to the catalogue's keyword index."""
        if not query:
            return RecommenderTurn(page(member))
        engine = self._world.engine
        scores = engine.bm25_index.scores(query)
        allowed = scores > 0
        allowed[[*member.history_rows, *member.shown]] = False
        return RecommenderTurn(engine.ids(top_k_rows(scores, allowed, self._k)))

    def _measure(self, number: int, items: list[str]) -> None:
        """The entropy of the kinds on a visit's first page, as a share of the most that there could be."""
        counts = self._world.population.item_categories[self._world.engine.rows(items)].sum(axis=0)
        if len(counts) > 1 and counts.any():
            self._entropies.setdefault(number, []).append(
                float(entr(counts / counts.sum()).sum() / np.log(len(counts)))
            )
