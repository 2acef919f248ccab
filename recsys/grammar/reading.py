"""What a request means."""

from itertools import groupby, pairwise

from typing_extensions import TypedDict

from ...core.notes import Note, note
from ..filters import Constraint, constraint_on, having
from ..words import STOP_WORDS, listed
from .chunks import chunk
from .clauses import split_clauses
from .lexicon import SETS
from .logic import Logic
from .phrases import Phrase, Stance, Tokens
from .scope import Scope
from .senses import settle_senses
from .verdicts import apply_verdict
from .vocabulary import Vocabulary
from .weighing import weigh

_COMPARATIVES = {"newer", "older", "cheaper", "shorter", "longer", "more", "less"}


class Leaning(TypedDict):
    field: str | None
    """A number column, or None for popularity."""
    sign: int


class Reading(TypedDict):
    constraints: list[Constraint]
    """What it requires."""
    preferences: list[Constraint]
    """What it merely likes, where a column can tell."""
    leanings: list[Leaning]
    query: str
    """What else it likes, as text to search for; empty if the rest says it all."""
    free: list[str]
    """The words that the grammar gave no meaning to."""
    avoid: list[str]
    """What it would rather not have, as text."""
    liked: list[str]
    """The ids of the items that it names, and of those that it names with dislike."""
    disliked: list[str]
    notes: list[Note]


def read(request: str, vocabulary: Vocabulary, standing: bool = False, in_full: bool = False) -> Reading:
    """`standing` reads a rule for all requests, in which "I love westerns" must not rule out everything else.
    `in_full` gives a query even where the constraints say it all, for items that have text and nothing else."""
    tokens = Tokens(request)
    phrases = chunk(tokens, vocabulary)
    for before, clause in pairwise([[], *split_clauses(phrases, tokens)]):
        Scope(tokens).read(clause)
        apply_verdict(clause, before, tokens)
        settle_senses(clause, tokens)
    logic = Logic(phrases, tokens, vocabulary.catalog)
    terms = [phrase for phrase in phrases if phrase.kind in ("value", "person", "quantity")]
    weigh(terms, phrases, tokens, standing)
    required = [term for term in terms if term.stance is Stance.REQUIRED and not term.loose]
    constraints = logic.required(required)
    constraints += [c for term in terms if term.stance is Stance.REJECTED for c in logic.rejected(term)]
    preferred = [t for t in terms if t.stance in (Stance.LIKED, Stance.HEDGED) and not t.loose]
    unwanted = _unwanted(phrases, tokens)
    titles = [phrase for phrase in phrases if phrase.kind == "title"]
    ids = vocabulary.catalog.ids
    wording = [p for p in phrases if p.stance not in (Stance.REJECTED, Stance.ALLOWED, Stance.BACKGROUND)]
    return {
        "constraints": _merged(
            constraints + _text_exclusions(unwanted, tokens, vocabulary) + _relative(phrases, tokens, vocabulary)
        ),
        "preferences": [constraint for term in preferred for constraint in logic.required([term])],
        "leanings": [
            {"field": next(iter(p.fields), None), "sign": p.values[0] * (-1 if p.stance is Stance.REJECTED else 1)}
            for p in phrases
            if p.kind == "leaning" and p.stance not in (Stance.PLOT, Stance.ALLOWED, Stance.BACKGROUND)
        ],
        "query": _query(wording, tokens) if in_full or any(_is_telling(p, tokens) for p in wording) else "",
        "free": _free(wording, tokens),
        "avoid": [tokens.quote(run[0].first, run[-1].end) for run in unwanted],
        "liked": [ids[row] for p in titles if p.stance is not Stance.REJECTED for row in p.values],
        "disliked": [ids[row] for p in titles if p.stance is Stance.REJECTED for row in p.values],
        "notes": _notes(phrases, unwanted, tokens, vocabulary),
    }


def _unwanted(phrases: list[Phrase], tokens: Tokens) -> list[list[Phrase]]:
    """The runs of rejected words that no column has a value for."""
    runs = groupby(
        phrases, lambda p: p.kind == "word" and p.stance is Stance.REJECTED and tokens.word(p.first) not in STOP_WORDS
    )
    return [list(run) for is_unwanted, run in runs if is_unwanted]


def _is_plain_refusal(run: list[Phrase], tokens: Tokens) -> bool:
    """ "No clowns" and "I don't like olives" are; "not too long" and "doesn't take effort" are matters of degree."""
    cue = run[0].cue
    assert cue
    lead = set(tokens.words[cue.first : run[0].first])
    return len(run) <= 2 and not lead & SETS.degrees and (cue.kind != "dont" or bool(lead & SETS.refusing_verbs))


def _text_exclusions(unwanted: list[list[Phrase]], tokens: Tokens, vocabulary: Vocabulary) -> list[Constraint]:
    fields = ["title", *vocabulary.catalog.prose]
    constraints = []
    for run in unwanted:
        said = tokens.quote(run[0].first, run[-1].end)
        if run[0].cue and _is_plain_refusal(run, tokens) and having(vocabulary.catalog, fields, said).any():
            constraints.append(constraint_on(fields, "none", [said], tokens.quote(run[0].cue.first, run[-1].end)))
    return constraints


def _relative(phrases: list[Phrase], tokens: Tokens, vocabulary: Vocabulary) -> list[Constraint]:
    """ "Like Alien but newer" bounds the year by Alien's."""
    rows = [phrase.values[0] for phrase in phrases if phrase.kind == "title" and phrase.values]
    constraints = []
    for phrase in phrases:
        if rows and phrase.kind == "leaning" and phrase.fields and phrase.stance is Stance.REQUIRED:
            known = [value for value in vocabulary.catalog.numbers[phrase.fields[0]][rows].tolist() if value == value]
            if known and tokens.word(phrase.first) in _COMPARATIVES:
                up, source = phrase.values[0] > 0, tokens.quote(phrase.first, phrase.end)
                constraints.append(
                    constraint_on(phrase.fields, "above" if up else "below", max(known) if up else min(known), source)
                )
    return constraints


def _merged(constraints: list[Constraint]) -> list[Constraint]:
    """One constraint for "no horror or war", and one for "a romantic comedy"."""
    merged: list[Constraint] = []
    for new in constraints:
        last = merged[-1] if merged else None
        if last and (last["field"], last["op"]) == (new["field"], new["op"]) and new["op"] in ("all", "none"):
            if new["source"].startswith(last["source"]):
                assert isinstance(last["value"], list) and isinstance(new["value"], list)
                last["value"], last["source"] = list(dict.fromkeys(last["value"] + new["value"])), new["source"]
                continue
        merged.append(new)
    return merged


def _query(phrases: list[Phrase], tokens: Tokens) -> str:
    """Each clause from its first descriptive word to its last, less the people, years and titles in between."""
    parts = []
    for _, members in groupby(phrases, lambda phrase: phrase.clause):
        clause = list(members)
        telling = [
            at for at, p in enumerate(clause) if p.kind == "value" or p.stance is Stance.PLOT or _is_telling(p, tokens)
        ]
        for phrase in clause[telling[0] : telling[-1] + 1] if telling else ():
            if (
                phrase.kind not in ("person", "quantity", "title", "unchecked", "medium", "not")
                or phrase.stance is Stance.PLOT
            ):
                parts.append((phrase.first, phrase.end))
    return " ".join(tokens.quote(*span) for span in dict.fromkeys(parts)).replace(" ,", ",")


def _free(phrases: list[Phrase], tokens: Tokens) -> list[str]:
    """Plain words that might still ask for a value. A plot's words don't, nor do those of a title."""
    asking = [p for p in phrases if p.kind == "word" and p.stance is not Stance.PLOT and p.end == p.first + 1]
    return [tokens.word(phrase.first) for phrase in asking if _is_telling(phrase, tokens)]


def _is_telling(phrase: Phrase, tokens: Tokens) -> bool:
    """Whether it says something that no constraint does."""
    if phrase.kind == "value":
        return phrase.loose or phrase.stance is Stance.PLOT or tokens.singulars[phrase.end - 1] in SETS.narrower
    return phrase.kind == "word" and (phrase.end > phrase.first + 1 or tokens.word(phrase.first) not in STOP_WORDS)


def _notes(phrases: list[Phrase], unwanted: list[list[Phrase]], tokens: Tokens, vocabulary: Vocabulary) -> list[Note]:
    notes = []
    for phrase in phrases:
        said = tokens.quote(phrase.first, phrase.end)
        if phrase.kind == "title" and not phrase.values:
            notes.append(note("unknown_item", f"{said!r} is not in the catalogue, so it guides nothing."))
        elif phrase.kind == "unchecked" and phrase.stance not in (Stance.ALLOWED, Stance.BACKGROUND, Stance.PLOT):
            people = vocabulary.catalog.people if phrase.values == ["people"] else []
            lack = f"nobody of that name in {listed(people, 'or')}" if people else f"no column for {phrase.values[0]}"
            notes.append(note("not_checked", f"{said!r} was not checked: the catalogue has {lack}."))
    for run in unwanted:
        if run[0].cue and not _text_exclusions([run], tokens, vocabulary):
            said = tokens.quote(run[0].cue.first, run[-1].end)
            notes.append(
                note("not_checked", f"{said!r} was not checked: no column tells. Items that sound like it rank lower.")
            )
    return notes
