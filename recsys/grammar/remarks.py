"""Mentions in remarks that the grammar can't parse: "one more minute of Tom Cruise and I'm leaving".

Idioms are endless, so the grammar only finds such mentions. A model says whether each is wanted or refused.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import dropwhile, takewhile

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ..text.tokens import STOP_WORDS
from .constraints import term_group_key
from .lexicon import WORD_SETS
from .noun_phrases import are_linking_words, is_plural
from .phrases import FILLER_KINDS, NEGATOR_KINDS, TERM_KINDS, Phrase, Stance, Tokens
from .vocabulary import Vocabulary

PolarityJudge = Callable[[str, str], float]
"""Given a message and a mention in it, returns the probability that it is wanted. It may raise `RecgraphError`."""

MAX_JUDGED_REMARKS = 4
MIN_TO_OVERRULE = 0.6
"""With a lower probability for the opposite, the grammar's guess stands."""
MIN_CONFIDENCE = 2 / 3
"""A verdict with a lower probability has a note."""
_CONTEXT_CHARACTERS = 200
"""How much of the request the model sees on either side of a mention."""
_FIRST_PERSON = frozenset("i im ive id ill me my mine myself we weve wed us our".split())
_INDEFINITE_ARTICLES = frozenset(("a", "an", "some"))
_DETERMINERS = frozenset("a an the your".split())
_COPULAS = frozenset("is are was were its theres".split())
_TIME_WORDS = frozenset(("now", "today", "tonight"))
_PREPOSITIONS = frozenset("to for of about at on without".split())
_EMBEDDING_WORDS = ("if", "said", "say", "thought", "that")
_PLACING_WORDS = frozenset("in as behind from on at of by".split())
"""What follows these says where a mention stands, and doesn't judge it: "Wes Craven behind the camera"."""
_ASKING_KINDS = ("want", "only", "like", "loved", "hedge", "allow", "similar", "choice")
_POSITIVE_STANCES = (Stance.REQUIRED, Stance.LIKED, Stance.HEDGED, Stance.MENTIONED)


@dataclass
class Remark:
    """A mention whose stance is in doubt."""

    terms: list[Phrase]
    """The noun phrase that is mentioned: "80s horror"."""
    clause: list[Phrase]
    comments: list[Phrase]
    """The phrases of the next clause, if it only comments on this one: "... and I'm leaving"."""


def find_remarks(clauses: list[list[Phrase]], tokens: Tokens, vocabulary: Vocabulary) -> list[Remark]:
    """Return the mentions that are neither plainly asked for nor plainly refused. No stance need be set yet."""
    remarks = []
    for index, clause in enumerate(clauses):
        comments = _find_comments(clauses[index + 1 : index + 3], tokens)
        for terms in _group_noun_phrases(clause, tokens):
            if any(_is_matter_of_taste(term, tokens, vocabulary) for term in terms):
                remark = Remark(terms, clause, comments)
                if _is_in_doubt(remark, tokens):
                    remarks.append(remark)
    return remarks


def _group_noun_phrases(clause: list[Phrase], tokens: Tokens) -> list[list[Phrase]]:
    """Return the clause's values, people and quantities, grouped where they modify or are listed with each other."""
    groups: list[list[Phrase]] = []
    for phrase in clause:
        if phrase.kind not in ("value", "person", "quantity") or phrase.is_unreliable:
            continue
        if groups and _are_joined(groups[-1][-1], phrase, tokens):
            groups[-1].append(phrase)
        else:
            groups.append([phrase])
    return groups


def _are_joined(left: Phrase, right: Phrase, tokens: Tokens) -> bool:
    between = tokens.words[left.end : right.first]
    is_listed = term_group_key(left) == term_group_key(right) and set(between) <= {",", "or", "else", "and", "/"}
    starts_relative_clause = right.kind == "person" and set(between) <= {"that", "films", "movies"}
    return is_listed or (are_linking_words(between) and not starts_relative_clause)


def _is_matter_of_taste(term: Phrase, tokens: Tokens, vocabulary: Vocabulary) -> bool:
    """Tell people, genres and brands from kinds of goods: whoever complains of their jacket wants a jacket."""
    field = term.fields[0]
    if term.kind == "person" or field in vocabulary.brand_fields:
        return True
    if tokens.singulars[term.end - 1] in (*WORD_SETS.audiences, "old"):  # "the kids", "my 6 year old"
        return False
    catalog = vocabulary.catalog
    is_facet = field in catalog.facet_columns and field not in catalog.flag_columns
    return term.kind == "value" and is_facet and (not vocabulary.has_prices or "genre" in field)


def _find_comments(following: list[list[Phrase]], tokens: Tokens) -> list[Phrase]:
    """Return the phrases of the next clauses, if they pass a remark, and name and ask for nothing."""

    def is_comment(clause: list[Phrase]) -> bool:
        asks = any(phrase.kind == "want" and tokens.word(phrase.first) not in _TIME_WORDS for phrase in clause)
        return not asks and not any(phrase.fields or phrase.kind in ("title", "about") for phrase in clause)

    phrases = [phrase for clause in takewhile(is_comment, following) for phrase in clause]
    if not _has_kind(phrases, "word", "like", "loved"):
        return []
    is_retort = tokens.quote(phrases[0].first - 1, phrases[0].first) in ("?", "but")
    return phrases if is_retort or _has_word(phrases, _FIRST_PERSON | {"they", "it", "its"}, tokens) else []


def _has_kind(phrases: list[Phrase], *kinds: str) -> bool:
    return any(phrase.kind in kinds for phrase in phrases)


def _has_word(phrases: list[Phrase], words: frozenset[str], tokens: Tokens) -> bool:
    return any(not words.isdisjoint(tokens.words[phrase.first : phrase.end]) for phrase in phrases)


def _is_in_doubt(remark: Remark, tokens: Tokens) -> bool:
    """Return whether words that the grammar doesn't know stand where they could change a mention's stance.

    They don't as its adjectives, as in "a slow-burning western", or in what describes it: "... about a duel".
    """
    clause = remark.clause
    before = clause[: clause.index(remark.terms[0])]
    if _has_kind(before[:-1], "about") and not _has_word(clause, _FIRST_PERSON, tokens):
        return False  # a plot
    predicate = _find_predicate(clause[clause.index(remark.terms[-1]) + 1 :], tokens)
    if _has_kind(before, *NEGATOR_KINDS):
        is_judged = _has_kind(predicate, "is") and _has_kind(predicate, "word")  # "a day without him is wasted"
        return is_judged or not _is_plainly_refused(remark, before, tokens)
    if _is_plainly_asked(remark, before, tokens):
        # An order may be ironic: "give him a rest", "suggest horror and I'm leaving".
        goes_on = _has_kind([*remark.comments[:1], *predicate[:1]], "and") or _has_word(predicate, _DETERMINERS, tokens)
        return goes_on and _has_kind(predicate + remark.comments, "word") and not _has_kind(before, "subject")
    if _has_kind(before, "either") and not predicate and not _has_kind(remark.comments[:1], "and"):
        return False  # a choice is offered
    lead = _drop_adjectives(before, tokens)
    if _has_word(lead[-1:], _INDEFINITE_ARTICLES, tokens):  # who says "a western" means to have one
        return False
    if remark.comments or _has_kind(before, "bad") or _has_predicate(remark.terms[-1], predicate, tokens):
        return True
    is_statement = _has_word(before, _FIRST_PERSON, tokens)
    if is_statement:
        lead = before
    modifies_item = _has_kind(lead, "medium", *TERM_KINDS) and not is_statement  # "heist film with George Clooney"
    return _has_kind(lead, "word", "unchecked") and not modifies_item


def _find_predicate(after: list[Phrase], tokens: Tokens) -> list[Phrase]:
    """Return the phrases after a mention, up to where they start to describe it: "about ...", "that ..."."""
    for index, phrase in enumerate(after):
        if phrase.kind == "is" and tokens.word(phrase.first) != "thats":
            break
        if phrase.kind == "about" or tokens.word(phrase.first) in ("that", "thats", "which", "for", "with"):
            return after[:index]
    return after


def _drop_adjectives(before: list[Phrase], tokens: Tokens) -> list[Phrase]:
    """Return the phrases before a mention, without the run of plain words and terms that is right beside it."""

    def is_adjective(phrase: Phrase) -> bool:
        is_plain = phrase.kind in ("word", "filler") and tokens.word(phrase.first) not in STOP_WORDS
        return is_plain or phrase.kind in (",", "and", *TERM_KINDS)

    return list(dropwhile(is_adjective, reversed(before)))[::-1]


def _has_predicate(mention: Phrase, predicate: list[Phrase], tokens: Tokens) -> bool:
    """Tell "Ben Affleck ruins everything" from "comedy heist", and from "horror isn't my thing", which is parsed."""
    from_negator = dropwhile(lambda phrase: phrase.kind not in NEGATOR_KINDS, predicate)
    if sum(phrase.kind not in (*FILLER_KINDS, *TERM_KINDS) for phrase in from_negator) > 1:
        return True
    if not _has_kind(predicate, "word", "unchecked") or tokens.word(predicate[0].first) in _PLACING_WORDS:
        return False
    is_run_of_nouns = all(phrase.kind in ("word", "medium", *TERM_KINDS) for phrase in predicate)
    return not is_run_of_nouns or (mention.kind == "person" and len(predicate) > 1) or is_plural(mention, tokens)


def _find_last(phrases: list[Phrase], kinds: tuple[str, ...]) -> int:
    """Return the index of the last phrase of one of the kinds, or -1."""
    return max((index for index, phrase in enumerate(phrases) if phrase.kind in kinds), default=-1)


def _has_only_adjectives(negator: Phrase, governed: list[Phrase], tokens: Tokens) -> bool:
    """Tell "no cheesy romance" from "I can't resist romance" and "I'm in no hurry to see a romance"."""
    if negator.kind == "dont" and _has_kind(governed[:1], "word"):  # an unknown verb
        return False
    return not _has_kind(_drop_adjectives(governed, tokens), "word", "subject", "similar", "like", "fine")


def _is_plainly_asked(remark: Remark, before: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a mention belongs to "I want ...", or to a clause that starts "a ..." or "something ..."."""
    if _has_kind(before, "past", "seen"):
        return False
    index = _find_last(before, _ASKING_KINDS)
    if index < 0:
        return bool(before) and tokens.word(before[0].first) in ("a", "an", "any", "some", "something", "anything")
    is_taken_back = before[index].kind == "loved" and bool(remark.comments)  # "I once loved him, I've moved on"
    # Words may name who asks, as in "Dave wants", but not lead into the cue, as in "I've fallen out of love with".
    word_count = sum(phrase.kind == "word" for phrase in before[:index])
    is_part_of_idiom = word_count > 1 or (word_count == 1 and tokens.word(before[index].first - 1) in _PREPOSITIONS)
    return not (
        is_taken_back or is_part_of_idiom or _has_kind(_drop_adjectives(before[index:], tokens), "subject", "word")
    )


def _is_plainly_refused(remark: Remark, before: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a negator governs a mention, or has had its object, and nothing takes it back."""
    index = _find_last(before, NEGATOR_KINDS)
    lead = before[:index]
    governed = before[index + 1 :]
    if _has_kind(governed, *TERM_KINDS):
        return True
    first = remark.clause[0]
    # "if it hasn't got him", "I'd be lying if I said I didn't want it"
    is_embedded = tokens.word(first.first - 1) in _EMBEDDING_WORDS or tokens.word(first.first) == "what"
    is_taken_back = _has_kind(remark.comments, "like", "loved", "want")
    if is_embedded or is_taken_back or not _has_only_adjectives(before[index], governed, tokens):
        return False
    since_last_term = lead[_find_last(lead, TERM_KINDS) + 1 :]
    is_doubled = _has_kind(since_last_term, *NEGATOR_KINDS)
    if is_doubled:  # the grammar reads "nothing that isn't a comedy"
        return not _has_kind(since_last_term[1:], "word", "subject", "occasion")
    has_unknown_words = _has_kind(since_last_term, "word")
    if not has_unknown_words or _is_plainly_asked(remark, lead, tokens):
        return True
    # "heist film without horror" has no verb.
    return before[index].kind == "not" and not _has_word(lead, _FIRST_PERSON | _COPULAS, tokens)


def judge_remarks(remarks: list[Remark], tokens: Tokens, judge: PolarityJudge) -> list[Note]:
    """Set the stances of the remarks' terms, which the grammar has guessed, and return notes on the doubtful ones.

    Where the model can't be asked, what seemed wanted is only preferred.
    """
    notes = []
    for index, remark in enumerate(remark for remark in remarks if not _tells_plot(remark, tokens)):
        mention = tokens.quote(remark.terms[0].first, remark.terms[-1].end)
        try:
            if index >= MAX_JUDGED_REMARKS:
                raise RecgraphError(f"Only {MAX_JUDGED_REMARKS} such remarks are read in one request.")
            probability = judge(_quote_context(remark, tokens), mention)
        except RecgraphError as error:
            notes.append(
                note("unsure", f"It is not clear whether “{mention}” is wanted, so {_weaken(remark)}. {error}")
            )
            continue
        seemed_refused = remark.terms[0].stance is Stance.REJECTED
        is_wanted = probability > (MIN_TO_OVERRULE if seemed_refused else 1 - MIN_TO_OVERRULE)
        if is_wanted:
            _accept(remark, tokens)
        else:
            _refuse(remark)
        is_reversed_from_afar = not (is_wanted or seemed_refused) and _stands_alone(remark)
        if is_reversed_from_afar or max(probability, 1 - probability) < MIN_CONFIDENCE:
            taken, opposite = ("wanted", f"no {mention}") if is_wanted else ("refused", f"I want {mention}")
            notes.append(note("unsure", f"“{mention}” was taken to be {taken}. If that is wrong, say “{opposite}”."))
    return notes


def _stands_alone(remark: Remark) -> bool:
    """Return whether a mention's own clause says nothing of it, so that the next may be about something else."""
    is_threat = _has_kind(remark.comments[:1], "and")  # "suggest horror and I'm leaving"
    return not is_threat and not _has_kind(remark.clause, "word", "unchecked", "bad", *NEGATOR_KINDS)


def _tells_plot(remark: Remark, tokens: Tokens) -> bool:
    is_plot_word = all(term.stance is Stance.PLOT for term in remark.terms)
    return is_plot_word and not _has_word(remark.clause + remark.comments, _FIRST_PERSON, tokens)


def _quote_context(remark: Remark, tokens: Tokens) -> str:
    start = max(tokens[remark.terms[0].first].start - _CONTEXT_CHARACTERS, 0)
    end = tokens[remark.terms[-1].end - 1].end + _CONTEXT_CHARACTERS
    return " ".join(tokens.text[start:end].split())


def _weaken(remark: Remark) -> str:
    """Make preferences of the terms that seemed wanted, and return what became of them."""
    if remark.terms[0].stance is Stance.REJECTED:
        return "it is left out"
    for term in remark.terms:
        if term.stance in _POSITIVE_STANCES:
            term.stance = Stance.ASIDE
    return "it is not required"


def _accept(remark: Remark, tokens: Tokens) -> None:
    for term in remark.terms:
        if term.stance is Stance.REJECTED:
            term.stance = Stance.LIKED
            term.cue = None
    if _has_word(remark.clause + remark.comments, _FIRST_PERSON, tokens):  # otherwise it may tell a plot
        _drop_idiom(remark)


def _refuse(remark: Remark) -> None:
    cue = Phrase("not", remark.clause[0].first, remark.clause[-1].end)
    for term in remark.terms:
        if term.stance is not Stance.REJECTED:
            term.stance = Stance.REJECTED
            term.cue = cue
    _drop_idiom(remark)


def _drop_idiom(remark: Remark) -> None:
    """Keep the remark's other words from being searched for or avoided, up to any that describe a plot."""
    idiom = takewhile(lambda phrase: phrase.kind != "about", remark.clause)
    for phrase in (*idiom, *remark.comments):
        is_plot_word = phrase.stance is Stance.PLOT and phrase not in remark.terms
        if phrase.kind in ("word", "unchecked", "mood", "sort") or phrase.is_unreliable or is_plot_word:
            phrase.stance = Stance.ALLOWED
