"""What a request means."""

from itertools import pairwise

from typing_extensions import TypedDict

from ...core.notes import Note, note
from ..catalog.filters import Constraint, Op, constraint_values, make_constraint
from .chunks import chunk_tokens
from .clauses import split_clauses
from .constraints import ConstraintBuilder, term_group_key
from .free_text import FreeText
from .negation_scope import ScopeTracker
from .phrases import Phrase, Stance, Tokens
from .quantities.sort_preferences import SortPreference, build_comparative_bounds, build_sort_preference
from .resolve import resolve_stances
from .trailing_sentiment import apply_trailing_sentiment
from .value_aliases import ValueMatch
from .vocabulary import Vocabulary
from .word_senses import resolve_word_senses

_SOFT = (Stance.LIKED, Stance.HEDGED, Stance.ASIDE)
_DONE = (Stance.REJECTED, Stance.BACKGROUND)
_IDLE = (Stance.PLOT, Stance.ALLOWED, Stance.BACKGROUND)


class ParsedRequest(TypedDict):
    constraints: list[Constraint]
    """What it requires."""
    alternatives: list[list[Constraint]]
    """If there are any, all of one of these must hold too."""
    preferences: list[Constraint]
    """What it merely likes, where a column can tell."""
    moods: list[Constraint]
    """What its moods hint at, which is weaker still."""
    leanings: list[SortPreference]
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


def parse_request(request: str, vocabulary: Vocabulary, standing: bool = False, in_full: bool = False) -> ParsedRequest:
    """`standing` reads a rule for all requests, in which "I love westerns" must not rule out everything else.
    `in_full` gives a query even where the constraints say it all, for items that have text and nothing else."""
    tokens, catalog = Tokens(request), vocabulary.catalog
    phrases = chunk_tokens(tokens, vocabulary)
    for before, clause in pairwise([[], *split_clauses(phrases, tokens)]):
        ScopeTracker(tokens).assign_stances(clause)
        apply_trailing_sentiment(clause, before, tokens)
        resolve_word_senses(clause, tokens, vocabulary.has_prices)
    terms = [
        phrase for phrase in phrases if phrase.kind in ("value", "person", "quantity") and not phrase.is_unreliable
    ]
    resolve_stances(terms, phrases, tokens, standing)

    logic, wording = ConstraintBuilder(phrases, tokens, catalog), FreeText(phrases, tokens, catalog)
    exclusions, unchecked = wording.build_exclusions()
    required = [term for term in terms if term.stance is Stance.REQUIRED]
    branches = [] if standing else logic.split_alternatives(required)
    loose_ends = [
        t
        for side in branches
        for t in side
        if not all(term_group_key(t) in map(term_group_key, other) for other in branches)
    ]
    constraints = logic.build_required([term for term in required if term not in loose_ends])
    constraints += [c for term in terms if term.stance is Stance.REJECTED for c in logic.build_rejected(term)]
    titles = [phrase for phrase in phrases if phrase.kind == "title"]
    live = [phrase for phrase in phrases if phrase.stance not in _IDLE]
    leanings, query = [phrase for phrase in live if phrase.kind == "leaning"], wording.build_query(in_full)
    relative, incomparable = build_comparative_bounds(leanings, titles, tokens, catalog)
    return {
        "constraints": _merged(constraints + exclusions + relative),
        "alternatives": [logic.build_required(side) for side in branches],
        "preferences": [c for t in terms if t.stance in _SOFT for c in logic.build_required([t])],
        "moods": [hint for p in live if p.kind == "mood" for hint in _hints(p, tokens, vocabulary)],
        "leanings": [build_sort_preference(leaning, tokens, vocabulary, query) for leaning in leanings],
        "query": query,
        "free": wording.unparsed_words(),
        "avoid": wording.avoided_texts(),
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
    hints: dict[Op, ValueMatch | None] = {"any": towards, "none": away} if _sign(mood) > 0 else {"none": towards}
    source = tokens.quote(mood.first, mood.end)
    return [make_constraint(hint.fields, op, hint.values, source) for op, hint in hints.items() if hint]


def _merged(constraints: list[Constraint]) -> list[Constraint]:
    """One constraint for "no horror or war", and one for "a romantic comedy"."""
    merged = constraints[:1]
    for new in constraints[1:]:
        last = merged[-1]
        alike = (last["field"], last["op"]) == (new["field"], new["op"]) and new["op"] in ("all", "none")
        if alike and new["source"].startswith(last["source"]):
            merged[-1] = {**new, "value": list(dict.fromkeys(constraint_values(last) + constraint_values(new)))}
        else:
            merged.append(new)
    return merged


def _notes(titles: list[Phrase], phrases: list[Phrase], logic: ConstraintBuilder) -> list[Note]:
    unknown = [logic.quote_phrase(title) for title in titles if not title.values]
    notes = [note("unknown_item", f"“{title}” is not in the catalogue, so it guides nothing.") for title in unknown]
    for phrase in phrases:
        if phrase.kind == "unchecked":
            notes.append(note("not_checked", f"“{logic.quote_source([phrase])}” was not checked: {phrase.remark}."))
        elif phrase.kind == "quantity" and phrase.remark:
            applied = f"“{logic.quote_source([phrase])}” was applied to {phrase.fields[0]}"
            notes.append(note("assumed", f"{applied}: {phrase.remark}."))
    return notes
