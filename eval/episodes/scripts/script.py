"""A user's script: enough wishes to single the target out, spread over the turns that the user will stay."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ....recsys.engine.base import Engine
from ....recsys.scoring.baselines import keyed_rng
from ...metrics.leakage import TitleLeakDetector
from ...spec.cases import Case, seen_item_rows
from ...spec.episode import MIXED_SIMULATOR, USER_KINDS, EpisodeConfig
from .phrasebook import Phrasebook
from .wishes import CatalogSurvey, ItemWishes, Wish, match_meaning

PATIENCE_RANGE = 2, 3
"""The least and the most turns that an impatient user stays."""
_MAX_KEPT_SHARE = 0.9
"""A wish that keeps more of the remaining items than this is not worth saying."""
_DECOY_TRIES = 20
_DETOUR_TURNS = 3
"""It takes this many to state a wish, give it up, and return to it."""


@dataclass(frozen=True)
class Line:
    """A sentence of the user's, and the wish that it states."""

    text: str
    wish: Wish
    retracts: Wish | None = None
    """The earlier wish that no longer holds."""


@dataclass(frozen=True)
class Script:
    """What one user will say, whatever the method does."""

    kind: str
    turns: list[list[Line]]
    """The lines of each turn that the user stays. A real opening's turn has none, nor have those after the last."""
    spare_lines: list[Line]
    """What else the user knows, and tells only if asked about its column."""


class ScriptWriter:
    """Writes each case's script. It depends on the data, the settings, the seed and the case, and on no method."""

    def __init__(self, engine: Engine, config: EpisodeConfig, k: int, leak_detector: TitleLeakDetector) -> None:
        self._engine = engine
        self._catalog = engine.catalog
        self._config = config
        self._k = k
        self._survey = CatalogSurvey(engine.catalog)
        self._leak_detector = leak_detector

    def write_script(self, case: Case, seed: int) -> Script:
        """Return the script. Its wishes leave at most k items, unless the catalogue can't tell them apart."""
        kind = self._config["simulator"]
        if kind == MIXED_SIMULATOR:  # without the seed, so that a case is in the same group under every seed
            kind = USER_KINDS[keyed_rng("kind of user", case.id).integers(len(USER_KINDS))]
        rng = keyed_rng("script", seed, case.id)
        turn_count = self._config["turns"]
        if kind == "impatient":
            turn_count = min(turn_count, int(rng.integers(PATIENCE_RANGE[0], PATIENCE_RANGE[1] + 1)))
        turns: list[list[Line]] = [[] for _ in range(turn_count)]
        target_rows = self._engine.rows(case.targets)
        first_turn = 1 if case.ask.get("request", "").strip() else 0
        if not target_rows or first_turn == turn_count:
            return Script(kind, turns, [])

        row = target_rows[0]
        phrasebook = Phrasebook(kind, " ".join(self._engine.get_titles(target_rows)), rng)
        volunteered, on_request = _list_wishes(kind, ItemWishes(self._survey, row, phrasebook, rng))
        sayable = self._keep_sayable(volunteered, target_rows)
        wishes, fitting_count = self._choose_enough(sayable, self.find_available_items(case))
        spare_wishes = [wish for wish in self._keep_sayable(on_request, target_rows) if wish not in wishes]

        # If more items fit than a list holds, the user finishes early, so that there are turns to go through them.
        extra_lists = max(math.ceil(fitting_count / self._k) - 1, 0)
        free_turns = turn_count - first_turn
        speaker = _LineWriter(phrasebook, is_hedged=kind == "vague", has_begun=bool(first_turn))
        change = self._draw_change(wishes, target_rows, phrasebook, rng) if kind == "fickle" else None
        if change:
            speaking_turns = max(free_turns - extra_lists, min(free_turns, 2))
            spoken = speaker.write_changing_turns(wishes, *change, speaking_turns, rng)
        else:
            spoken = speaker.write_turns(wishes, max(free_turns - extra_lists, 1))
        turns[first_turn : first_turn + len(spoken)] = spoken
        return Script(kind, turns, [speaker.write_line(wish) for wish in spare_wishes])

    def find_available_items(self, case: Case) -> np.ndarray:
        """Return a boolean mask of the items that a method may show in this case."""
        available = np.ones(len(self._catalog), dtype=bool)
        available[seen_item_rows(case, self._engine)] = False
        available[self._catalog.hidden_rows] = False
        return available

    def _keep_sayable(self, wishes: Iterable[Wish], target_rows: Sequence[int]) -> list[Wish]:
        """Return the wishes that are true of the first target, and give no target away."""
        return [wish for wish in wishes if self._is_true(wish, target_rows[0]) and not self._leaks(wish, target_rows)]

    def _is_true(self, wish: Wish, row: int) -> bool:
        return bool(match_meaning(self._catalog, wish.meaning)[row])

    def _leaks(self, wish: Wish, target_rows: Sequence[int]) -> bool:
        return any(self._leak_detector.has_leak(f"for {wish.phrase}", row) for row in target_rows)

    def _choose_enough(self, wishes: Sequence[Wish], available: np.ndarray) -> tuple[list[Wish], int]:
        """Return the wishes that narrow the search, up to where one list holds all that fits; and how many fit."""
        chosen: list[Wish] = []
        fitting = available
        for wish in wishes:
            narrowed = fitting & match_meaning(self._catalog, wish.meaning)
            if narrowed.sum() <= max(_MAX_KEPT_SHARE * fitting.sum(), self._k):
                chosen.append(wish)
                fitting = narrowed
                if fitting.sum() <= self._k:
                    break
        return chosen, int(fitting.sum())

    def _draw_change(
        self, wishes: Sequence[Wish], target_rows: Sequence[int], phrasebook: Phrasebook, rng: np.random.Generator
    ) -> tuple[Wish, Wish] | None:
        """Return another item's wish that the target fails, and the true wish of that column that will replace it."""
        first_by_field: dict[str, Wish] = {}
        for wish in wishes:
            first_by_field.setdefault(wish.field, wish)
        for _ in range(_DECOY_TRIES):
            other = ItemWishes(self._survey, int(rng.integers(len(self._catalog))), phrasebook, rng)
            decoys: dict[str, Wish] = {}
            for decoy in (*other.list_plain(), *other.list_people()):
                if decoy.field in first_by_field and not self._leaks(decoy, target_rows):
                    decoys.setdefault(decoy.field, decoy)
            if false_decoys := [decoy for decoy in decoys.values() if not self._is_true(decoy, target_rows[0])]:
                decoy = false_decoys[rng.integers(len(false_decoys))]
                return decoy, first_by_field[decoy.field]
        return None


def _list_wishes(kind: str, item: ItemWishes) -> tuple[list[Wish], list[Wish]]:
    """Return what this kind of user may volunteer, in order, and what it tells if asked.

    It keeps to its own manner while that lasts, and then grows more exact, so that it can always say enough.
    """
    plain = item.list_plain()
    if kind == "vague":
        own = item.list_vague()
        return [*own, *plain, *item.list_surnames(), *item.list_people(), *item.list_last_resorts()], own
    if kind == "paraphrasing":
        own = item.list_paraphrased()
        return [*own, *plain, *item.list_people(reword=True), *item.list_last_resorts()], own
    own = [*plain, *item.list_people()]
    return [*own, *item.list_last_resorts()], own


class _LineWriter:
    """Puts wishes into sentences, in the order in which they will be said."""

    def __init__(self, phrasebook: Phrasebook, is_hedged: bool, has_begun: bool) -> None:
        self._phrasebook = phrasebook
        self._is_hedged = is_hedged
        self._has_begun = has_begun

    def write_line(self, wish: Wish) -> Line:
        sentences = self._phrasebook.list_sentences("next" if self._has_begun else "first", wish.phrase)
        if self._has_begun and wish.statements and not self._is_hedged:
            sentences = list(wish.statements)
        self._has_begun = True
        return Line(self._phrasebook.choose(sentences), wish)

    def write_turns(self, wishes: Sequence[Wish], turn_count: int) -> list[list[Line]]:
        """Return a turn for each wish. If they are too many for that, the first turns get more."""
        if not wishes:
            return []
        shares = np.array_split(np.arange(len(wishes)), min(turn_count, len(wishes)))
        return [[self.write_line(wishes[index]) for index in share] for share in shares]

    def write_changing_turns(
        self, wishes: Sequence[Wish], decoy: Wish, true_wish: Wish, turn_count: int, rng: np.random.Generator
    ) -> list[list[Line]]:
        """Return turns that go from the decoy to the true wish, or from that to the decoy and back."""
        if turn_count >= _DETOUR_TURNS and rng.random() < 0.5:
            first, *later = self._write_turns_with(true_wish, true_wish, wishes, turn_count - 2)
            away = self._write_change(true_wish, decoy, [first])
            sentences = self._phrasebook.list_sentences("change_back", old=decoy.phrase, new=true_wish.phrase)
            back = Line(self._phrasebook.choose(sentences), true_wish, retracts=decoy)
            return [first, [away], [back], *later]

        turns = self._write_turns_with(decoy, true_wish, wishes, max(turn_count - 1, 1))
        position = min(int(rng.integers(1, 3)), len(turns))
        if position == 2 and any(line.wish.field == decoy.field for line in turns[1]):
            position = 1  # a further wish of that column might make no sense beside the decoy
        change = self._write_change(decoy, true_wish, turns[:position])
        if turn_count == 1:
            return [[*turns[0], change]]
        return [*turns[:position], [change], *turns[position:]]

    def _write_turns_with(
        self, early: Wish, replaced: Wish, wishes: Sequence[Wish], turn_count: int
    ) -> list[list[Line]]:
        """Return the turns of `wishes` without `replaced`, and with `early` in the first."""
        others = [wish for wish in wishes if wish is not replaced]
        if wishes[0] is replaced:
            return self.write_turns([early, *others], turn_count)
        turns = self.write_turns(others, turn_count)
        turns[0].append(self.write_line(early))
        return turns

    def _write_change(self, old: Wish, new: Wish, earlier_turns: Sequence[list[Line]]) -> Line:
        sentences = self._phrasebook.list_sentences("change", old=old.phrase, new=new.phrase)
        if sum(line.wish.field == old.field for turn in earlier_turns for line in turn) == 1:
            sentences += self._phrasebook.list_sentences("implicit_change", new=new.phrase)
        return Line(self._phrasebook.choose(sentences), new, retracts=old)
