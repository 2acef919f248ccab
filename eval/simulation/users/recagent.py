"""RecAgent (Wang et al., 2025): a user who browses, searches, chats with a friend and posts to all of them."""

from collections.abc import Sequence

from ....graphs.blocks.candidates import PromptSections
from ...episodes.episode import RecommenderTurn
from .. import prompts
from ..personas import LIKE_THRESHOLD, MAX_STARS, Persona
from ..user_backends import UserBackend, Verdict, round_stars
from ..world import SimulationWorld
from .base import SimulatedUser
from .recagent_memory import MemoryRecord, RecAgentMemory

VISIT, CHAT, POST, REST = "visit the recommender", "chat with a friend", "post to all friends", "do nothing"
NEXT, SEARCH, LEAVE = "see the next page", "search for something", "leave the recommender"
ACTIVITY_PROBABILITIES = (0.6, 0.8, 1.0)
"""By their tier of activity, the chance that they do anything in a round."""

# With no model.
_PASTIMES = {VISIT: 0.6, CHAT: 0.2, POST: 0.1, REST: 0.1}
_GO_ON = {True: 0.7, False: 0.3}
"""The chance of one more page, after one with something that they liked, and after one without."""


class RecAgentUser(SimulatedUser):
    def __init__(self, person: Persona, world: SimulationWorld, mind: UserBackend) -> None:
        super().__init__(person, world, mind)
        self.memories = RecAgentMemory(mind, world.make_rng("memories", person.id))
        self.friends: list[RecAgentUser] = []
        self.hour = 0.0
        self._random = world.make_rng("round", person.id)
        self._query, self._pleased = "", False

    @classmethod
    def warm_up(cls, world: SimulationWorld) -> None:
        world.engine.bm25_index.has_any_term("")

    def begin_round(self, hour: float) -> str:
        """What they do in it."""
        self.hour, self._random = hour, self.world.make_rng("round", self.persona.id, hour)
        self.memories.forget(hour)
        if self._random.random() >= ACTIVITY_PROBABILITIES[self.persona.traits["activity"]]:
            return REST
        options = list(_PASTIMES) if self.friends else [VISIT, REST]
        (rule,) = self._random.choice(list(_PASTIMES), 1, p=list(_PASTIMES.values())).tolist()
        return (
            self.backend.choose_option(
                prompts.CHOOSE_ACTIVITY, self._facts(), options, rule if rule in options else VISIT
            )
            or REST
        )

    def judge_items(self, rows: Sequence[int]) -> list[Verdict | None]:
        """By rule, what is on their mind counts as their latest history, so what friends say changes their choice."""
        recalled = self.memories.recall(self.world.preference_model.centroid(rows), self.hour)
        appeal = self.world.preference_model.predict_acceptance(
            [*self.history_rows, *(own.row for own in recalled)], rows
        )
        rule = [
            Verdict(bool(p > 0.5), round_stars(own)) for p, own in zip(appeal, self.expected_stars[rows], strict=True)
        ]
        return self.backend.judge_items(
            prompts.JUDGE_PAGE, self._facts(recalled) | self.history_sections(), self.persona, rows, rule
        )

    def react_to_page(self, rows: Sequence[int]) -> list[int]:
        """They take one item of a page at most. What a search found is no reward of the recommender's."""
        wanted = [(row, own) for row, own in zip(rows, self.judge_items(rows), strict=True) if own and own.takes]
        best = max(wanted, key=lambda pair: pair[1].stars or 0, default=None)
        self._pleased = best is not None and (best[1].stars or 0) > LIKE_THRESHOLD
        if not self._query:
            self.rewards += [float(self._pleased and best is not None and row == best[0]) for row in rows]
        if best is None:
            return []
        row, stars, feeling = best[0], best[1].stars or 0, best[1].feeling
        self.add_to_history(row, stars)
        self.add_transcript_note("Felt", feeling)
        self._observe(f"I took {self.describe_rating(row, stars)}. {feeling}".strip(), row, stars / MAX_STARS)
        return [row]

    def say(self, offer: RecommenderTurn | None) -> str | None:
        """A query searches the catalogue. A visit opens with the recommender's page, and an unusable reply ends it."""
        self._query = ""
        if offer is None or not offer.items:
            return super().say(offer)
        met = {*self.history_rows, *self.shown}
        heard = [own.row for own in self.memories.short_term if own.row not in met]
        rule = SEARCH if heard else NEXT if self._random.random() < _GO_ON[self._pleased] else LEAVE
        facts = self._facts() | {"the_page_had": "something good" if self._pleased else "nothing good"}
        choice = self.backend.choose_option(prompts.BROWSE, facts, (NEXT, SEARCH, LEAVE), rule)
        if choice == SEARCH:
            self._query = self.backend.write_text(
                prompts.QUERY, self._facts(), "query", self.world.join_titles(heard[-1:])
            )
            return self._query or None
        return "" if choice == NEXT else None

    def chat_with_friend(self) -> bool:
        """Each of the two tells the other of something. False if no usable word was said."""
        friend = self.friends[self._random.integers(len(self.friends))]
        said, heard = self._tell([friend]), friend._tell([self])
        self.add_transcript_note("Chatted", said and f"to {friend.persona.id}: {said}")
        self.add_transcript_note("Heard", heard)
        return bool(said or heard)

    def post_to_friends(self) -> bool:
        self.add_transcript_note("Posted", said := self._tell(self.friends))
        return bool(said)

    def receive_message(self, text: str, row: int) -> None:
        self._observe(
            f"A friend said: {text}",
            row,
            float(self.world.preference_model.predict_acceptance(self.history_rows, [row])[0]),
        )

    def _tell(self, listeners: Sequence["RecAgentUser"]) -> str:
        """Of their latest like."""
        if not (likes := self.likes):
            return ""
        plain = f"I liked {self.world.item_title(likes[-1])}."
        text = self.backend.write_text(prompts.TELL_FRIENDS, self._facts() | {"item": plain}, "message", plain)
        for listener in listeners if text else ():
            listener.receive_message(text, likes[-1])
        return text

    def _observe(self, text: str, row: int, importance: float) -> None:
        self.memories.observe(MemoryRecord(text, row, self.world.preference_model.vectors[row], importance, self.hour))

    def _facts(self, recalled: Sequence[MemoryRecord] | None = None) -> PromptSections:
        if recalled is None:
            recalled = self.memories.recall(self.world.preference_model.centroid(self.history_rows[-1:]), self.hour)
        return {"interests": ", ".join(self.interests), "memories": [own.text for own in recalled]}
