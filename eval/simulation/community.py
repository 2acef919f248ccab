"""RecAgent's social world. A community is played in one thread, in a fixed order, and knows no other: so it is the
unit of work, and of the intervals."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import fmean

import numpy as np
from scipy.special import entr

from ...recsys.retrieval.topk import best
from ..episodes.episode import Offer, play
from ..spec.episode import Turn
from .users.base import Visitor
from .users.recagent import CHAT, POST, VISIT, RecAgent
from .world import World

FRIENDS, HOURS, PAGES = 2, 5, 5
"""Each user befriends so many; a round lasts so long; a visit has so many pages at most."""


class Community:
    def __init__(self, members: Sequence[RecAgent], world: World, k: int) -> None:
        self._members, self._world, self._k = members, world, k
        self._counts = Counter(dict.fromkeys(("visits", "searches", "chats", "posts"), 0))
        self._entropies: dict[int, list[float]] = {}
        tastes = np.array([world.tastes.centre(own.rows) for own in members])
        for at, likeness in enumerate(tastes @ tastes.T):
            for other in [own for own in np.argsort(-likeness, kind="stable") if own != at][:FRIENDS]:
                if members[other] not in members[at].friends:
                    members[at].friends.append(members[other])
                    members[other].friends.append(members[at])

    def live(self, page: Callable[[Visitor], list[str]], rounds: int) -> Iterator[Turn]:
        for number in range(1, rounds + 1):
            for member, pastime in [(own, own.begin_round(number * HOURS)) for own in self._members]:
                turns: list[Turn] = []
                if pastime == VISIT:
                    visit = play(partial(self._offer, member, page), member, (), PAGES, str)
                    turns = [member.annotate(turn) for turn in visit]
                    self._counts.update(visits=1, searches=sum(bool(turn["said"]) for turn in turns))
                    self._measure(number, turns[0]["items"])
                elif (pastime == CHAT and member.chat()) or (pastime == POST and member.post()):
                    self._counts["chats" if pastime == CHAT else "posts"] += 1
                    turns = [member.annotate(Turn(said="", reply="", items=[]))]
                for turn in turns:
                    turn["user"], turn["round"] = member.person.id, number
                    yield turn

    def measures(self) -> dict[str, float]:
        """The counts are for each user."""
        measures = {name: count / len(self._members) for name, count in self._counts.items()}
        each = {f"entropy@round{number}": fmean(own) for number, own in self._entropies.items()}
        return measures | each | ({"entropy": fmean(each.values())} if each else {})

    def _offer(self, member: RecAgent, page: Callable[[Visitor], list[str]], query: str) -> Offer:
        """A black box can't search, so a query goes to the catalogue's keyword index."""
        if not query:
            return Offer(page(member))
        engine = self._world.engine
        scores = engine.lexical.scores(query)
        allowed = scores > 0
        allowed[[*member.rows, *member.shown]] = False
        return Offer(engine.ids(best(scores, allowed, self._k)))

    def _measure(self, number: int, items: list[str]) -> None:
        """The entropy of the kinds on a visit's first page, as a share of the most that there could be."""
        counts = self._world.people.kinds[self._world.engine.rows(items)].sum(axis=0)
        if len(counts) > 1 and counts.any():
            self._entropies.setdefault(number, []).append(
                float(entr(counts / counts.sum()).sum() / np.log(len(counts)))
            )
