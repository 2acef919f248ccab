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

# What a user may do with a round.
VISIT = "visit the recommender"
CHAT = "chat with a friend"
POST = "post to all friends"
REST = "do nothing"

# What a user may do after a page.
NEXT = "see the next page"
SEARCH = "search for something"
LEAVE = "leave the recommender"

ACTIVITY_PROBABILITIES = (0.6, 0.8, 1.0)
"""By tier of activity, the probability that a user does anything in a round."""

# The rules' probabilities, for when there is no model.
_ACTION_PROBABILITIES = {VISIT: 0.6, CHAT: 0.2, POST: 0.1, REST: 0.1}
_NEXT_PAGE_PROBABILITY = {True: 0.7, False: 0.3}
"""By whether the last page had something that the user liked."""


class RecAgentUser(SimulatedUser):
    """A member of a `Community`, which sets their `friends` and plays their rounds."""

    def __init__(self, persona: Persona, world: SimulationWorld, backend: UserBackend) -> None:
        super().__init__(persona, world, backend)
        self.memories = RecAgentMemory(backend, world.make_rng("memories", persona.id))
        self.friends: list[RecAgentUser] = []
        self.hour = 0.0
        self._rng = world.make_rng("round", persona.id)
        self._query = ""
        """The search that led to the current page. Empty if the page is the recommender's."""
        self._liked_last_page = False

    @classmethod
    def warm_up(cls, world: SimulationWorld) -> None:
        """Build or load the BM25 index, which answers searches."""
        world.engine.bm25_index.has_any_term("")

    def begin_round(self, hour: float) -> str:
        """Move the clock to `hour`, and return what the user does: VISIT, CHAT, POST or REST."""
        self.hour = hour
        self._rng = self.world.make_rng("round", self.persona.id, hour)
        self.memories.forget(hour)
        if self._rng.random() >= ACTIVITY_PROBABILITIES[self.persona.traits["activity"]]:
            return REST

        actions = list(_ACTION_PROBABILITIES)
        (rule_choice,) = self._rng.choice(actions, 1, p=list(_ACTION_PROBABILITIES.values())).tolist()
        options = actions if self.friends else [VISIT, REST]
        if rule_choice not in options:
            rule_choice = VISIT
        sections = self._build_sections()
        return self.backend.choose_option(prompts.CHOOSE_ACTIVITY, sections, options, rule_choice) or REST

    def profile_sections(self) -> PromptSections:
        """Return the interests, the recalled memories and the history."""
        return self._build_sections() | self.history_sections()

    def judge_items(self, rows: Sequence[int]) -> list[Verdict | None]:
        """Judge the items from the interests, the recalled memories and the history.

        By rule, the recalled items count as the latest history, so what friends say changes the choice.
        """
        preference_model = self.world.preference_model
        recalled = self.memories.recall(preference_model.centroid(rows), self.hour)
        history = [*self.history_rows, *(memory.row for memory in recalled)]
        acceptance = preference_model.predict_acceptance(history, rows)
        rule_verdicts = [
            Verdict(bool(probability > 0.5), round_stars(stars))
            for probability, stars in zip(acceptance, self.expected_stars[rows], strict=True)
        ]
        sections = self._build_sections(recalled) | self.history_sections()
        return self.backend.judge_items(prompts.JUDGE_PAGE, sections, self.persona, rows, rule_verdicts)

    def react_to_page(self, rows: Sequence[int]) -> list[int]:
        """Take at most one item, the best rated. A search's results earn the recommender no reward."""
        verdicts = zip(rows, self.judge_items(rows), strict=True)
        wanted = [(row, verdict) for row, verdict in verdicts if verdict and verdict.takes]
        if not wanted:
            self._record_rewards(rows, liked_row=None)
            return []

        row, verdict = max(wanted, key=lambda pair: pair[1].stars or 0)
        stars = verdict.stars or 0
        self._record_rewards(rows, liked_row=row if stars > LIKE_THRESHOLD else None)
        self.add_to_history(row, stars)
        self.add_transcript_note("Felt", verdict.feeling)
        event = f"I took {self.describe_rating(row, stars)}. {verdict.feeling}".strip()
        self._observe(event, row, importance=stars / MAX_STARS)
        return [row]

    def say(self, offer: RecommenderTurn | None) -> str | None:
        """Return a query to search the catalogue, an empty string for the next page, or None to leave.

        A visit opens with the recommender's page, and an unusable reply ends it.
        """
        self._query = ""
        if offer is None or not offer.items:
            return super().say(offer)

        seen = {*self.history_rows, *self.shown}
        heard_of = [memory.row for memory in self.memories.short_term if memory.row not in seen]
        if heard_of:
            rule_choice = SEARCH
        elif self._rng.random() < _NEXT_PAGE_PROBABILITY[self._liked_last_page]:
            rule_choice = NEXT
        else:
            rule_choice = LEAVE
        page_summary = "something good" if self._liked_last_page else "nothing good"
        sections = self._build_sections() | {"the_page_had": page_summary}
        choice = self.backend.choose_option(prompts.BROWSE, sections, (NEXT, SEARCH, LEAVE), rule_choice)

        if choice == NEXT:
            return ""
        if choice == SEARCH:
            rule_query = self.world.join_titles(heard_of[-1:])
            self._query = self.backend.write_text(prompts.QUERY, self._build_sections(), "query", rule_query)
            return self._query or None
        return None

    def chat_with_friend(self) -> bool:
        """Swap messages about their latest likes with a random friend. Return whether either spoke."""
        friend = self.friends[self._rng.integers(len(self.friends))]
        sent = self._share_latest_like([friend])
        received = friend._share_latest_like([self])
        if sent:
            self.add_transcript_note("Chatted", f"to {friend.persona.id}: {sent}")
        self.add_transcript_note("Heard", received)
        return bool(sent or received)

    def post_to_friends(self) -> bool:
        """Tell all friends about the latest like. Return whether there was a usable message."""
        message = self._share_latest_like(self.friends)
        self.add_transcript_note("Posted", message)
        return bool(message)

    def receive_message(self, text: str, row: int) -> None:
        """Observe a friend's message about an item. By rule, it matters as much as the item appeals."""
        acceptance = self.world.preference_model.predict_acceptance(self.history_rows, [row])
        self._observe(f"A friend said: {text}", row, importance=float(acceptance[0]))

    def _record_rewards(self, rows: Sequence[int], liked_row: int | None) -> None:
        self._liked_last_page = liked_row is not None
        if not self._query:
            self.rewards += [float(row == liked_row) for row in rows]

    def _share_latest_like(self, listeners: Sequence["RecAgentUser"]) -> str:
        """Send a message and return it. Empty if the user has no like, or after an unusable reply."""
        likes = self.likes
        if not likes:
            return ""
        row = likes[-1]
        rule_message = f"I liked {self.world.item_title(row)}."
        sections = self._build_sections() | {"item": rule_message}
        message = self.backend.write_text(prompts.TELL_FRIENDS, sections, "message", rule_message)
        if message:
            for listener in listeners:
                listener.receive_message(message, row)
        return message

    def _observe(self, text: str, row: int, importance: float) -> None:
        vector = self.world.preference_model.vectors[row]
        self.memories.observe(MemoryRecord(text, row, vector, importance, self.hour))

    def _build_sections(self, recalled: Sequence[MemoryRecord] | None = None) -> PromptSections:
        """Return the interests and memories for a prompt. By default, the latest item cues the recall."""
        if recalled is None:
            cue = self.world.preference_model.centroid(self.history_rows[-1:])
            recalled = self.memories.recall(cue, self.hour)
        return {"interests": ", ".join(self.interests), "memories": [memory.text for memory in recalled]}
