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
from .noun_phrases import are_linking_words
from .phrases import FILLER_KINDS, NEGATOR_KINDS, TERM_KINDS, Phrase, Stance, Tokens
from .vocabulary import Vocabulary

PolarityJudge = Callable[[str, str], float]
"""Given a message and a mention in it, returns the probability that it is wanted. It may raise `RecgraphError`."""

MAX_JUDGED_REMARKS = 4
MIN_CONFIDENCE = 0.7
"""A verdict with a lower probability is followed, with a note."""
_CONTEXT_CHARACTERS = 200
"""How much of the request the model sees on either side of a mention."""
_FIRST_PERSON = frozenset("i im ive id ill me my mine myself we weve wed us our".split())
_AUXILIARIES = frozenset("can could should would will has have had do does did".split())
_TIME_WORDS = frozenset(("now", "today", "tonight"))
_PREPOSITIONS = frozenset("to for of about at on without".split())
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
            if any(_is_matter_of_taste(term, vocabulary) for term in terms):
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
    is_listed = term_group_key(left) == term_group_key(right) and set(between) <= {",", "or", "and", "/"}
    return is_listed or are_linking_words(between)


def _is_matter_of_taste(term: Phrase, vocabulary: Vocabulary) -> bool:
    """Tell people, genres and brands from kinds of goods: whoever complains of their jacket wants a jacket."""
    field = term.fields[0]
    if term.kind == "person" or field in vocabulary.brand_fields:
        return True
    catalog = vocabulary.catalog
    is_facet = field in catalog.facet_columns and field not in catalog.flag_columns
    return term.kind == "value" and is_facet and (not vocabulary.has_prices or "genre" in field)


def _find_comments(following: list[list[Phrase]], tokens: Tokens) -> list[Phrase]:
    """Return the phrases of the next clauses, if they speak of the user, and name and ask for nothing."""

    def is_comment(clause: list[Phrase]) -> bool:
        asks = any(phrase.kind == "want" and tokens.word(phrase.first) not in _TIME_WORDS for phrase in clause)
        return not asks and not any(phrase.fields or phrase.kind in ("title", "about") for phrase in clause)

    phrases = [phrase for clause in takewhile(is_comment, following) for phrase in clause]
    says_something = any(phrase.kind in ("word", "like", "loved") for phrase in phrases)
    if not says_something:
        return []
    is_objection = tokens.word(phrases[0].first - 1) == "but" and any(phrase.kind == "is" for phrase in phrases)
    return phrases if is_objection or _has_word(phrases, _FIRST_PERSON | {"they", "it", "its"}, tokens) else []


def _has_word(phrases: list[Phrase], words: frozenset[str], tokens: Tokens) -> bool:
    return any(not words.isdisjoint(tokens.words[phrase.first : phrase.end]) for phrase in phrases)


def _is_in_doubt(remark: Remark, tokens: Tokens) -> bool:
    clause = remark.clause
    before = clause[: clause.index(remark.terms[0])]
    after = clause[clause.index(remark.terms[-1]) + 1 :]
    follows_plot_cue = any(phrase.kind == "about" for phrase in before[:-1])
    if follows_plot_cue and not _has_word(clause, _FIRST_PERSON, tokens):
        return False
    if any(phrase.kind in NEGATOR_KINDS for phrase in before):
        return not _is_plainly_refused(remark, before, tokens)
    if _is_plainly_asked(remark, before, tokens):
        return False
    if remark.comments:
        return True
    has_unknown_words = any(phrase.kind in ("word", "unchecked") for phrase in clause)
    from_negator = dropwhile(lambda phrase: phrase.kind not in NEGATOR_KINDS, after)
    has_long_negation = sum(phrase.kind not in (*FILLER_KINDS, *TERM_KINDS) for phrase in from_negator) > 1
    return (has_unknown_words or has_long_negation) and _is_statement(remark, before, after, tokens)


def _find_last(phrases: list[Phrase], kinds: tuple[str, ...]) -> int:
    """Return the index of the last phrase of one of the kinds, or -1."""
    return max((index for index, phrase in enumerate(phrases) if phrase.kind in kinds), default=-1)


def _has_only_adjectives(negator: Phrase, governed: list[Phrase], tokens: Tokens) -> bool:
    """Tell "no cheesy romance" from "I can't resist romance" and "I'm in no hurry to see a romance"."""
    words = [phrase for phrase in governed if phrase.kind == "word"]
    has_unknown_verb = negator.kind == "dont" and governed[:1] == words[:1] != []
    if has_unknown_verb or _has_word(words, STOP_WORDS, tokens):
        return False
    unjoined = dropwhile(lambda phrase: phrase.kind in ("word", ",", "and", *TERM_KINDS), reversed(governed))
    return not any(phrase.kind in ("word", "subject", "similar") for phrase in unjoined)


def _is_plainly_asked(remark: Remark, before: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a mention belongs to "I want ...", or to a clause that starts "a ..." or "something ..."."""
    if any(phrase.kind in ("past", "seen") for phrase in before):
        return False
    index = _find_last(before, _ASKING_KINDS)
    if index < 0:
        return bool(before) and tokens.word(before[0].first) in ("a", "an", "any", "some", "something", "anything")
    is_taken_back = before[index].kind == "loved" and bool(remark.comments)  # "I once loved him, I've moved on"
    # "suggest horror and I'm leaving"
    is_threat = bool(remark.comments) and remark.comments[0].kind == "and" and before[0].kind != "subject"
    is_part_of_idiom = sum(phrase.kind == "word" for phrase in before[:index]) > 1  # "I've fallen out of love with"
    return not (
        is_taken_back or is_threat or is_part_of_idiom or any(phrase.kind == "subject" for phrase in before[index:])
    )


def _is_plainly_refused(remark: Remark, before: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a negator governs a mention, or has had its object, and nothing takes it back."""
    index = _find_last(before, NEGATOR_KINDS)
    lead = before[:index]
    governed = before[index + 1 :]
    if any(phrase.kind in TERM_KINDS for phrase in governed):
        return True
    is_condition = tokens.word(remark.clause[0].first - 1) == "if"
    is_taken_back = any(phrase.kind in ("like", "loved", "want") for phrase in remark.comments)
    if is_condition or is_taken_back or not _has_only_adjectives(before[index], governed, tokens):
        return False
    since_last_term = lead[_find_last(lead, TERM_KINDS) + 1 :]
    is_doubled = any(phrase.kind in NEGATOR_KINDS for phrase in since_last_term)
    if is_doubled:  # the grammar reads "nothing that isn't a comedy"
        return not any(phrase.kind in ("word", "subject", "occasion") for phrase in since_last_term[1:])
    has_unknown_words = any(phrase.kind == "word" for phrase in since_last_term)
    return (
        not has_unknown_words or not _has_word(lead, _FIRST_PERSON, tokens) or _is_plainly_asked(remark, lead, tokens)
    )


def _is_statement(remark: Remark, before: list[Phrase], after: list[Phrase], tokens: Tokens) -> bool:
    """Tell "Ben Affleck ruins everything" and "I draw the line at him" from "heist film with George Clooney"."""
    predicate = list(takewhile(lambda phrase: not _starts_description(phrase, tokens), after))
    main_clause = before + predicate
    if _has_word(main_clause, _FIRST_PERSON, tokens) or any(phrase.kind == "is" for phrase in main_clause):
        return True
    is_person = remark.terms[0].kind == "person"
    if any(phrase.kind == "word" for phrase in before):  # "good riddance to ..."
        return tokens.word(remark.terms[0].first - 1) in _PREPOSITIONS and is_person
    predicate = [phrase for phrase in predicate if phrase.kind != "medium"]
    if len(predicate) < 2:
        return False
    verb = tokens.word(predicate[0].first)
    return is_person or verb in _AUXILIARIES or predicate[0].kind == "dont" or verb.endswith("s")


def _starts_description(phrase: Phrase, tokens: Tokens) -> bool:
    return phrase.kind == "about" or tokens.word(phrase.first) in ("that", "thats", "which", "for", "with")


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
        is_wanted = probability >= 0.5
        if is_wanted:
            _accept(remark, tokens)
        else:
            _refuse(remark)
        if max(probability, 1 - probability) < MIN_CONFIDENCE:
            taken, opposite = ("wanted", f"no {mention}") if is_wanted else ("refused", f"I want {mention}")
            notes.append(note("unsure", f"“{mention}” was taken to be {taken}. If that is wrong, say “{opposite}”."))
    return notes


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
        if term.stance not in (*_POSITIVE_STANCES, Stance.PLOT):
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
        if phrase.kind in ("word", "unchecked", "mood", "sort") or phrase.is_unreliable:
            phrase.stance = Stance.ALLOWED
