"""RecAgent (Wang et al., 2025): a user who browses, searches, chats with a friend and posts to all of them."""

from collections.abc import Sequence

from ....graphs.blocks.candidates import Facts
from ...episodes.episode import Offer
from .. import prompts
from ..personas import LIKE, TOP, Person
from ..user_backends import Mind, Verdict, rounded
from ..world import World
from .base import Visitor
from .recagent_memory import Memories, Memory

VISIT, CHAT, POST, REST = "visit the recommender", "chat with a friend", "post to all friends", "do nothing"
NEXT, SEARCH, LEAVE = "see the next page", "search for something", "leave the recommender"
ACTIVE = (0.6, 0.8, 1.0)
"""By their tier of activity, the chance that they do anything in a round."""

# With no model.
_PASTIMES = {VISIT: 0.6, CHAT: 0.2, POST: 0.1, REST: 0.1}
_GO_ON = {True: 0.7, False: 0.3}
"""The chance of one more page, after one with something that they liked, and after one without."""


class RecAgent(Visitor):
    def __init__(self, person: Person, world: World, mind: Mind) -> None:
        super().__init__(person, world, mind)
        self.memories = Memories(mind, world.random("memories", person.id))
        self.friends: list[RecAgent] = []
        self.hour = 0.0
        self._random = world.random("round", person.id)
        self._query, self._pleased = "", False

    @classmethod
    def prepare(cls, world: World) -> None:
        world.engine.lexical.knows("")

    def begin_round(self, hour: float) -> str:
        """What they do in it."""
        self.hour, self._random = hour, self.world.random("round", self.person.id, hour)
        self.memories.forget(hour)
        if self._random.random() >= ACTIVE[self.person.traits["activity"]]:
            return REST
        options = list(_PASTIMES) if self.friends else [VISIT, REST]
        (rule,) = self._random.choice(list(_PASTIMES), 1, p=list(_PASTIMES.values())).tolist()
        return self.mind.choose(prompts.PASTIME, self._facts(), options, rule if rule in options else VISIT) or REST

    def judge(self, rows: Sequence[int]) -> list[Verdict | None]:
        """By rule, what is on their mind counts as their latest history, so what friends say changes their choice."""
        recalled = self.memories.recall(self.world.tastes.centre(rows), self.hour)
        appeal = self.world.tastes.appeal([*self.rows, *(own.row for own in recalled)], rows)
        rule = [Verdict(bool(p > 0.5), rounded(own)) for p, own in zip(appeal, self.expected[rows], strict=True)]
        return self.mind.judge(prompts.PAGE, self._facts(recalled) | self.past(), self.person, rows, rule)

    def react(self, rows: Sequence[int]) -> list[int]:
        """They take one item of a page at most. What a search found is no reward of the recommender's."""
        wanted = [(row, own) for row, own in zip(rows, self.judge(rows), strict=True) if own and own.takes]
        best = max(wanted, key=lambda pair: pair[1].stars or 0, default=None)
        self._pleased = best is not None and (best[1].stars or 0) > LIKE
        if not self._query:
            self.rewards += [float(self._pleased and best is not None and row == best[0]) for row in rows]
        if best is None:
            return []
        row, stars, feeling = best[0], best[1].stars or 0, best[1].feeling
        self.have(row, stars)
        self.aside("Felt", feeling)
        self._observe(f"I took {self.rated(row, stars)}. {feeling}".strip(), row, stars / TOP)
        return [row]

    def say(self, offer: Offer | None) -> str | None:
        """A query searches the catalogue. A visit opens with the recommender's page, and an unusable reply ends it."""
        self._query = ""
        if offer is None or not offer.items:
            return super().say(offer)
        met = {*self.rows, *self.shown}
        heard = [own.row for own in self.memories.short_term if own.row not in met]
        rule = SEARCH if heard else NEXT if self._random.random() < _GO_ON[self._pleased] else LEAVE
        facts = self._facts() | {"the_page_had": "something good" if self._pleased else "nothing good"}
        choice = self.mind.choose(prompts.BROWSE, facts, (NEXT, SEARCH, LEAVE), rule)
        if choice == SEARCH:
            self._query = self.mind.write(prompts.QUERY, self._facts(), "query", self.world.titles(heard[-1:]))
            return self._query or None
        return "" if choice == NEXT else None

    def chat(self) -> bool:
        """Each of the two tells the other of something. False if no usable word was said."""
        friend = self.friends[self._random.integers(len(self.friends))]
        said, heard = self._tell([friend]), friend._tell([self])
        self.aside("Chatted", said and f"to {friend.person.id}: {said}")
        self.aside("Heard", heard)
        return bool(said or heard)

    def post(self) -> bool:
        self.aside("Posted", said := self._tell(self.friends))
        return bool(said)

    def hear(self, text: str, row: int) -> None:
        self._observe(f"A friend said: {text}", row, float(self.world.tastes.appeal(self.rows, [row])[0]))

    def _tell(self, listeners: Sequence["RecAgent"]) -> str:
        """Of their latest like."""
        if not (likes := self.likes):
            return ""
        plain = f"I liked {self.world.title(likes[-1])}."
        text = self.mind.write(prompts.TELL, self._facts() | {"item": plain}, "message", plain)
        for listener in listeners if text else ():
            listener.hear(text, likes[-1])
        return text

    def _observe(self, text: str, row: int, importance: float) -> None:
        self.memories.observe(Memory(text, row, self.world.tastes.vectors[row], importance, self.hour))

    def _facts(self, recalled: Sequence[Memory] | None = None) -> Facts:
        if recalled is None:
            recalled = self.memories.recall(self.world.tastes.centre(self.rows[-1:]), self.hour)
        return {"interests": ", ".join(self.interests), "memories": [own.text for own in recalled]}
