"""Taking out of a method's seconds the loading that its own code does when it is first called.

No stopwatch can see that loading, and a call to warm the method up could cost money or show it a case twice.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ...core.notes import Note, note
from ..store.run_folder import ResultRow

_MIN_SLOWDOWN = 2
_MIN_LOADING_SECONDS = 0.1
_MIN_NOTED_SECONDS = 1.0


class FirstCallTimer:
    """Compares each variant's first calls with its later ones.

    A first call is one that began before the variant had answered in that process, so there are several if cases run
    side by side or on a cluster. One that took far longer than the later calls' mean is given that mean.
    """

    def __init__(self) -> None:
        self._first_seconds: dict[tuple[str, str], float] = {}
        self._later_seconds: defaultdict[str, float] = defaultdict(float)
        self._later_counts: Counter[str] = Counter()

    def record(self, row: ResultRow, is_first_call: bool) -> None:
        """Count the row of an answer."""
        label = row["method"]
        seconds = row["usage"].get("seconds", 0.0)
        if is_first_call:
            self._first_seconds[label, row["case"]] = seconds
        else:
            self._later_seconds[label] += seconds
            self._later_counts[label] += 1

    def find_loading(self) -> dict[tuple[str, str], float]:
        """Return, by label and case, the seconds of each first call that are taken for loading."""
        loading = {}
        for (label, case_id), seconds in self._first_seconds.items():
            if count := self._later_counts[label]:
                usual = self._later_seconds[label] / count
                if seconds > _MIN_SLOWDOWN * usual + _MIN_LOADING_SECONDS:
                    loading[label, case_id] = seconds - usual
        return loading

    def subtract_loading(self, rows: Iterable[ResultRow]) -> Iterator[ResultRow]:
        """Yield the rows, with the loading taken out of their seconds."""
        loading = self.find_loading()
        for row in rows:
            if seconds := loading.get((row["method"], row["case"])):
                row["usage"]["seconds"] -= seconds
            yield row

    def list_notes(self) -> list[Note]:
        """Return a note for each variant whose loading was long enough to notice."""
        longest: dict[str, float] = {}
        for (label, _), seconds in self.find_loading().items():
            if seconds >= longest.get(label, _MIN_NOTED_SECONDS):
                longest[label] = seconds
        notes = []
        for label, seconds in longest.items():
            message = (
                f"{label} took {seconds:.1f} s longer on its first call than on later ones. "
                "That is taken for loading, and left out of its seconds."
            )
            notes.append(note("loading", message))
        return notes
