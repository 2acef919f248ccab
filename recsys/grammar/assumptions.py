"""Notes on what an exact order or a reference to the history was taken to mean."""

from ...core.notes import Note, note
from .entities.history import HistoryReference
from .phrases import Phrase, Tokens
from .quantities.sort_orders import SortOrder


def describe_assumptions(phrases: list[Phrase], tokens: Tokens) -> list[Note]:
    """Return an `assumed` note for each order with a guessed column or direction, and for each reference."""
    notes = []
    for phrase in phrases:
        source = tokens.quote(phrase.first, phrase.end)
        if isinstance(phrase, SortOrder) and phrase.remark:
            notes.append(note("assumed", f"“{source}” was applied to {phrase.fields[0]}: {phrase.remark}."))
        elif isinstance(phrase, HistoryReference):
            notes.append(note("assumed", f"“{source}” was read as “{phrase.remark}”, from the history."))
    return notes
