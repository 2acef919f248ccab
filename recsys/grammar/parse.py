"""What a request means."""

from itertools import pairwise

from typing_extensions import TypedDict

from ...core.notes import Note, note
from ..catalog.filters import Constraint, Op, constraint_on, values_of
from .chunks import chunk
from .clauses import split_clauses
from .constraints import Logic, kind_of
from .free_text import Wording
from .negation_scope import Scope
from .phrases import Phrase, Stance, Tokens
from .quantities.sort_preferences import Leaning, compared, weighed
from .resolve import weigh
from .trailing_sentiment import apply_verdict
from .value_aliases import Value
from .vocabulary import Vocabulary
from .word_senses import settle_senses

_SOFT = (Stance.LIKED, Stance.HEDGED, Stance.ASIDE)
_DONE = (Stance.REJECTED, Stance.BACKGROUND)
_IDLE = (Stance.PLOT, Stance.ALLOWED, Stance.BACKGROUND)


class Reading(TypedDict):
    constraints: list[Constraint]
    """What it requires."""
    alternatives: list[list[Constraint]]
    """If there are any, all of one of these must hold too."""
    preferences: list[Constraint]
    """What it merely likes, where a column can tell."""
    moods: list[Constraint]
    """What its moods hint at, which is weaker still."""
    leanings: list[Leaning]
    query: str
    """What else it likes, as text to search for; empty if the rest says it all."""
    free: list[str]
    """The words that the grammar gave no meaning to."""
    avoid: list[str]
    """What it would rather not have, as text."""
    liked: list[str]
    """The ids of the items that it names."""
    disliked: list[str]
    """The ids of those that it names with dislike."""
    known: list[str]
    """Those not to recommend: all that a request names, and those that a rule refuses or has seen."""
    notes: list[Note]


def read(request: str, vocabulary: Vocabulary, standing: bool = False, in_full: bool = False) -> Reading:
    """`standing` reads a rule for all requests, in which "I love westerns" must not rule out everything else.
    `in_full` gives a query even where the constraints say it all, for items that have text and nothing else."""
    tokens, catalog = Tokens(request), vocabulary.catalog
    phrases = chunk(tokens, vocabulary)
    for before, clause in pairwise([[], *split_clauses(phrases, tokens)]):
        Scope(tokens).read(clause)
        apply_verdict(clause, before, tokens)
        settle_senses(clause, tokens, vocabulary.sells)
    terms = [phrase for phrase in phrases if phrase.kind in ("value", "person", "quantity") and not phrase.loose]
    weigh(terms, phrases, tokens, standing)

    logic, wording = Logic(phrases, tokens, catalog), Wording(phrases, tokens, catalog)
    exclusions, unchecked = wording.exclusions()
    required = [term for term in terms if term.stance is Stance.REQUIRED]
    branches = [] if standing else logic.branches(required)
    loose_ends = [
        t for side in branches for t in side if not all(kind_of(t) in map(kind_of, other) for other in branches)
    ]
    constraints = logic.required([term for term in required if term not in loose_ends])
    constraints += [c for term in terms if term.stance is Stance.REJECTED for c in logic.rejected(term)]
    titles = [phrase for phrase in phrases if phrase.kind == "title"]
    live = [phrase for phrase in phrases if phrase.stance not in _IDLE]
    leanings, query = [phrase for phrase in live if phrase.kind == "leaning"], wording.query(in_full)
    relative, incomparable = compared(leanings, titles, tokens, catalog)
    return {
        "constraints": _merged(constraints + exclusions + relative),
        "alternatives": [logic.required(side) for side in branches],
        "preferences": [c for t in terms if t.stance in _SOFT for c in logic.required([t])],
        "moods": [hint for p in live if p.kind == "mood" for hint in _hints(p, tokens, vocabulary)],
        "leanings": [weighed(leaning, tokens, vocabulary, query) for leaning in leanings],
        "query": query,
        "free": wording.free(),
        "avoid": wording.avoided(),
        "liked": [catalog.ids[row] for title in titles if _sign(title) > 0 for row in title.values],
        "disliked": [catalog.ids[row] for title in titles if _sign(title) < 0 for row in title.values],
        "known": [
            catalog.ids[row] for title in titles if not standing or title.stance in _DONE for row in title.values
        ],
        "notes": _notes(titles, live, logic) + incomparable + unchecked,
    }


def _sign(phrase: Phrase) -> int:
    return -1 if phrase.stance is Stance.REJECTED else 1


def _hints(mood: Phrase, tokens: Tokens, vocabulary: Vocabulary) -> list[Constraint]:
    towards, away = vocabulary.moods[tuple(tokens.words[mood.first : mood.end])]
    hints: dict[Op, Value | None] = {"any": towards, "none": away} if _sign(mood) > 0 else {"none": towards}
    source = tokens.quote(mood.first, mood.end)
    return [constraint_on(hint.fields, op, hint.values, source) for op, hint in hints.items() if hint]


def _merged(constraints: list[Constraint]) -> list[Constraint]:
    """One constraint for "no horror or war", and one for "a romantic comedy"."""
    merged = constraints[:1]
    for new in constraints[1:]:
        last = merged[-1]
        alike = (last["field"], last["op"]) == (new["field"], new["op"]) and new["op"] in ("all", "none")
        if alike and new["source"].startswith(last["source"]):
            merged[-1] = {**new, "value": list(dict.fromkeys(values_of(last) + values_of(new)))}
        else:
            merged.append(new)
    return merged


def _notes(titles: list[Phrase], phrases: list[Phrase], logic: Logic) -> list[Note]:
    unknown = [logic.words_of(title) for title in titles if not title.values]
    notes = [note("unknown_item", f"“{title}” is not in the catalogue, so it guides nothing.") for title in unknown]
    for phrase in phrases:
        if phrase.kind == "unchecked":
            notes.append(note("not_checked", f"“{logic.source([phrase])}” was not checked: {phrase.remark}."))
        elif phrase.kind == "quantity" and phrase.remark:
            applied = f"“{logic.source([phrase])}” was applied to {phrase.fields[0]}"
            notes.append(note("assumed", f"{applied}: {phrase.remark}."))
    return notes
