"""The grammar's entry point, `parse_request`, and its result, `ParsedRequest`."""

from itertools import pairwise
from typing import NotRequired

from typing_extensions import TypedDict

from ...core.notes import Note, note
from ..catalog.catalog import Catalog
from ..catalog.filters import Constraint, constraint_values, make_constraint
from .assumptions import describe_assumptions
from .chunks import chunk_tokens
from .clauses import split_clauses
from .constraints import ConstraintBuilder
from .diets import extract_diets
from .entities.history import NO_HISTORY, History
from .entities.identifiers import collect_looked_up_ids
from .entities.similar_people import build_person_exclusions
from .free_text import FreeText, Wording
from .hesitations import mark_hesitations_as_filler
from .lists import join_lists
from .negation_scope import ScopeTracker
from .phrases import Phrase, Stance, Tokens
from .quantities.sort_orders import build_exact_preferences
from .quantities.sort_preferences import SortPreference, build_comparative_bounds, build_sort_preference
from .refusal_constraints import RefusalBuilder
from .refusals import find_refusals
from .remarks import PolarityJudge, find_remarks, judge_remarks
from .resolve import resolve_stances
from .revisions import resolve_quoted_wishes
from .trailing_sentiment import apply_trailing_sentiment
from .unread import find_unread
from .vocabulary import Vocabulary
from .word_senses import resolve_word_senses

_FILTERABLE_KINDS = ("value", "person", "quantity")
_PREFERRED_STANCES = (Stance.LIKED, Stance.HEDGED, Stance.ASIDE)
_INACTIVE_STANCES = (Stance.PLOT, Stance.ALLOWED, Stance.BACKGROUND)


class ParsedRequest(TypedDict):
    constraints: list[Constraint]
    """What the request requires: "a comedy", "no horror", "no comedies from the 90s"."""
    preferences: list[Constraint]
    """What it only prefers, where a column can tell: "preferably from the 90s"."""
    moods: list[Constraint]
    """What its moods hint at, which is weaker than a preference: thrillers for "tense"."""
    leanings: list[SortPreference]
    """Its sort preferences: "cheap", "the newest"."""
    query: str
    """What else it asks for, as text to search for. Empty if the other fields say it all."""
    wording: NotRequired[Wording]
    """The query in the user's own sentence, for the encoder."""
    free: list[str]
    """The words that the grammar gave no meaning to."""
    avoid: list[str]
    """What it would rather not have, as text: the "salty" of "not too salty"."""
    liked: list[str]
    """The ids of the items that it names without dislike."""
    disliked: list[str]
    """The ids of the items that it names with dislike."""
    known: list[str]
    """The ids of the items not to recommend: all that a request names, or those that a standing
    rule refuses or says were seen."""
    looked_up: list[str]
    """The ids of the items that it asks for by an id, a model number or a number for a title."""
    unread: list[str]
    """The words that ask for something which the grammar can't work out: "from the year I turned ten"."""
    notes: list[Note]
    """What was assumed, what could not be checked, and which named items are unknown."""
    languages: NotRequired[list[str]]
    """The codes of the languages besides English that `query` and `avoid` are in."""


def parse_request(
    request: str,
    vocabulary: Vocabulary,
    standing: bool = False,
    in_full: bool = False,
    history: History = NO_HISTORY,
    judge: PolarityJudge | None = None,
) -> ParsedRequest:
    """Parse an English request into constraints, preferences, named items and a search query.

    Args:
        request: The user's words.
        vocabulary: The values, people, titles and numeric columns of the catalogue.
        standing: Read the text as a rule for all requests, in which "I love westerns" must not
            rule out everything else.
        in_full: Give a query even where the constraints say it all, for external items, which have
            text and no other columns.
        history: The user's items, which "the one I bought" refers to.
        judge: Says whether a mention in an idiom is wanted. Without it, the grammar's guess stands.

    Returns:
        What the request means, as plain data that can be written as JSON.
    """
    catalog = vocabulary.catalog
    diets = extract_diets(request, catalog, standing)
    tokens = Tokens(diets.rest)
    phrases = chunk_tokens(tokens, vocabulary, history)
    join_lists(phrases, tokens)
    clauses = split_clauses(phrases, tokens)
    mark_hesitations_as_filler(clauses, tokens)
    remarks = find_remarks(clauses, tokens, vocabulary)
    unread = find_unread(clauses, tokens, vocabulary)
    for previous_clause, clause in pairwise([[], *clauses]):
        ScopeTracker(tokens).assign_stances(clause)
        apply_trailing_sentiment(clause, previous_clause, tokens)
        resolve_word_senses(clause, tokens, vocabulary.has_prices)
    settled = resolve_quoted_wishes(clauses, tokens)
    remarks = [remark for remark in remarks if remark.terms[0] not in settled]
    notes = judge_remarks(remarks, tokens, judge) if judge else []
    filterable = [phrase for phrase in phrases if phrase.kind in _FILTERABLE_KINDS]
    terms = [phrase for phrase in filterable if not phrase.is_unreliable]
    refusals = find_refusals(phrases, tokens, catalog)
    resolve_stances(terms, phrases, refusals, standing)

    builder = ConstraintBuilder(phrases, tokens, catalog)
    constraints = builder.build_required([term for term in terms if term.stance is Stance.REQUIRED])
    refusal_builder = RefusalBuilder(builder, phrases, tokens, vocabulary, constraints)
    for refusal in refusals:
        constraints = constraints + refusal_builder.build(refusal)
    preferences = []
    for term in terms:
        if term.stance in _PREFERRED_STANCES:
            preferences += builder.build_required([term])

    free_text = FreeText(phrases, tokens, vocabulary)
    query = free_text.build_query(in_full)
    exclusions, exclusion_notes = free_text.build_exclusions()

    titles = [phrase for phrase in phrases if phrase.kind == "title"]
    liked, disliked, known = _collect_named_items(titles, catalog, standing)

    active = [phrase for phrase in phrases if phrase.stance not in _INACTIVE_STANCES]
    moods = [phrase for phrase in active if phrase.kind == "mood"]
    sort_phrases = [phrase for phrase in active if phrase.kind == "sort"]
    comparisons, comparison_notes = build_comparative_bounds(sort_phrases, titles, tokens, catalog)
    exclusions += build_person_exclusions(phrases)
    leanings = build_exact_preferences(phrases)
    leanings += [build_sort_preference(phrase, tokens, vocabulary, query) for phrase in sort_phrases]
    comparison_notes += describe_assumptions(phrases, tokens)
    notes += _build_notes(titles, active, builder) + refusal_builder.notes + comparison_notes + exclusion_notes
    for words in unread:
        notes.append(note("not_checked", f"“{words}” was not worked out. Give the year or the name itself."))
    return {
        "constraints": _merge_constraints(constraints + exclusions + comparisons) + diets.constraints,
        "preferences": preferences,
        "moods": _build_mood_hints(moods, tokens, vocabulary),
        "leanings": leanings,
        "query": query,
        "wording": free_text.build_wording(query),
        "free": free_text.unparsed_words(),
        "avoid": free_text.avoided_texts(),
        "liked": liked,
        "disliked": disliked,
        "known": known,
        "looked_up": collect_looked_up_ids(phrases, query, vocabulary),
        "unread": unread,
        "notes": notes + diets.notes,
    }


def _collect_named_items(
    titles: list[Phrase], catalog: Catalog, standing: bool
) -> tuple[list[str], list[str], list[str]]:
    """Return the ids that are liked, disliked and known: "Jaws was great. I hated Titanic"."""
    liked, disliked, known = [], [], []
    for title in titles:
        item_ids = [catalog.ids[row] for row in title.values]
        if title.stance is Stance.REJECTED:
            disliked += item_ids
        else:
            liked += item_ids
        if not standing or title.stance in (Stance.REJECTED, Stance.BACKGROUND):
            known += item_ids
    return liked, disliked, known


def _build_mood_hints(moods: list[Phrase], tokens: Tokens, vocabulary: Vocabulary) -> list[Constraint]:
    """Return what moods hint at. "tense" is for thrillers and against comedies, and "nothing tense"
    is only against thrillers."""
    hints = []
    for mood in moods:
        towards, away = vocabulary.moods[tuple(tokens.words[mood.first : mood.end])]
        source = tokens.quote(mood.first, mood.end)
        if mood.stance is Stance.REJECTED:
            hints.append(make_constraint(towards.fields, "none", towards.values, source))
        else:
            hints.append(make_constraint(towards.fields, "any", towards.values, source))
            if away:
                hints.append(make_constraint(away.fields, "none", away.values, source))
    return hints


def _merge_constraints(constraints: list[Constraint]) -> list[Constraint]:
    """Merge neighbours that come from the same words: "no horror or war", "a romantic comedy"."""
    merged = constraints[:1]
    for constraint in constraints[1:]:
        last = merged[-1]
        can_merge = (
            constraint["field"] == last["field"]
            and constraint["op"] == last["op"]
            and constraint["op"] in ("all", "none")
            and constraint["source"].startswith(last["source"])
        )
        if can_merge:
            values = constraint_values(last) + constraint_values(constraint)
            merged[-1] = {**constraint, "value": list(dict.fromkeys(values))}
        else:
            merged.append(constraint)
    return merged


def _build_notes(titles: list[Phrase], phrases: list[Phrase], builder: ConstraintBuilder) -> list[Note]:
    """Return notes on unknown titles, unchecked phrases, and terms that needed an assumption."""
    notes = []
    for title in titles:
        if not title.values:
            name = builder.quote_phrase(title)
            notes.append(note("unknown_item", f"“{name}” is not in the catalogue, so it guides nothing."))
    for phrase in phrases:
        if phrase.kind == "unchecked":
            source = builder.quote_source([phrase])
            notes.append(note("not_checked", f"“{source}” was not checked: {phrase.remark}."))
        elif phrase.kind in ("quantity", "value") and phrase.remark:
            applied = f"“{builder.quote_source([phrase])}” was applied to {phrase.fields[0]}"
            notes.append(note("assumed", f"{applied}: {phrase.remark}."))
    return notes
