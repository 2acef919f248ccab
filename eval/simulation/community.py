"""RecAgent's social network: users who befriend each other and act in rounds.

A community is played in one thread, in a fixed order, and has no contact with any other. That makes
it the unit of parallel work, and the sampling unit of the confidence intervals.
"""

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

FRIENDS_PER_USER = 2
"""How many others each user befriends. Friendship is mutual, so a user may end up with more."""
HOURS_PER_ROUND = 5
MAX_PAGES_PER_VISIT = 5

_Recommend = Callable[[SimulatedUser], list[str]]


class Community:
    """A group of RecAgent users, each of whom befriends those with the most similar history."""

    def __init__(self, members: Sequence[RecAgentUser], world: SimulationWorld, k: int) -> None:
        """Fill in the members' `friends`. `k` is the number of results that a search returns."""
        self._members = members
        self._world = world
        self._k = k
        self._counts = Counter(dict.fromkeys(("visits", "searches", "chats", "posts"), 0))
        self._entropies_by_round: dict[int, list[float]] = {}

        centroids = np.array([world.preference_model.centroid(member.history_rows) for member in members])
        for index, similarities in enumerate(centroids @ centroids.T):
            member = members[index]
            most_similar_first = np.argsort(-similarities, kind="stable")
            others = [members[other] for other in most_similar_first if other != index]
            for friend in others[:FRIENDS_PER_USER]:
                if friend not in member.friends:
                    member.friends.append(friend)
                    friend.friends.append(member)

    def run_rounds(self, recommend: _Recommend, rounds: int) -> Iterator[TranscriptTurn]:
        """Play the rounds, and yield every member's turns. `recommend` returns a user's next page."""
        for round_number in range(1, rounds + 1):
            # Everyone chooses before anyone acts.
            activities = [member.begin_round(round_number * HOURS_PER_ROUND) for member in self._members]
            for member, activity in zip(self._members, activities, strict=True):
                if activity == VISIT:
                    turns = self._run_visit(member, recommend, round_number)
                else:
                    turns = self._run_social_activity(member, activity)
                for turn in turns:
                    turn["user"] = member.persona.id
                    turn["round"] = round_number
                    yield turn

    def compute_metrics(self) -> dict[str, float]:
        """Return each activity's count per user, and the category entropy by round and overall."""
        metrics = {name: count / len(self._members) for name, count in self._counts.items()}
        entropies = {f"entropy@round{number}": fmean(values) for number, values in self._entropies_by_round.items()}
        metrics |= entropies
        if entropies:
            metrics["entropy"] = fmean(entropies.values())
        return metrics

    def _run_visit(self, member: RecAgentUser, recommend: _Recommend, round_number: int) -> list[TranscriptTurn]:
        recommender = partial(self._recommend_or_search, member, recommend)
        visit = run_episode(recommender, member, (), MAX_PAGES_PER_VISIT, str)
        turns = [member.annotate_turn(turn) for turn in visit]
        self._counts.update(visits=1, searches=sum(bool(turn["said"]) for turn in turns))
        self._record_entropy(round_number, turns[0]["items"])
        return turns

    def _run_social_activity(self, member: RecAgentUser, activity: str) -> list[TranscriptTurn]:
        """Return one turn for a chat or a post, or none if the member rests or nothing is said."""
        if activity == CHAT and member.chat_with_friend():
            self._counts["chats"] += 1
        elif activity == POST and member.post_to_friends():
            self._counts["posts"] += 1
        else:
            return []
        return [member.annotate_turn(TranscriptTurn(said="", reply="", items=[]))]

    def _recommend_or_search(self, member: RecAgentUser, recommend: _Recommend, query: str) -> RecommenderTurn:
        """Return the next page. A black box can't search, so a query goes to the BM25 index."""
        if not query:
            return RecommenderTurn(recommend(member))
        engine = self._world.engine
        scores = engine.bm25_index.scores(query)
        allowed = scores > 0
        allowed[[*member.history_rows, *member.shown]] = False
        return RecommenderTurn(engine.ids(top_k_rows(scores, allowed, self._k)))

    def _record_entropy(self, round_number: int, first_page: list[str]) -> None:
        """Record the entropy of the page's categories, as a share of the greatest possible."""
        rows = self._world.engine.rows(first_page)
        counts = self._world.population.item_categories[rows].sum(axis=0)
        if len(counts) > 1 and counts.any():
            entropy = entr(counts / counts.sum()).sum() / np.log(len(counts))
            self._entropies_by_round.setdefault(round_number, []).append(float(entropy))
