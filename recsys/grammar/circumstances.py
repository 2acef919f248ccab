"""Which words of a request describe the item, and which only the user's circumstances.

"A dog movie" says what the film is about. "To kill some time", "for my mother's birthday" and "that
will break my heart" don't, though some film has each of their words in its title. They are told
apart by their grammar alone: a circumstance is in the first person, is a purpose, or leads up to
the asking.
"""

from .phrases import Phrase, Stance, Tokens

_FIRST_PERSON = {"i", "im", "ive", "id", "me", "my", "mine", "myself", "we", "weve", "us", "our", "ours"}
_INDEFINITES = {"something", "anything", "somewhere"}
_SUBORDINATORS = {"that", "thatll", "thats", "which", "when", "while", "would", "will", "for", "to"}
_OBJECT_CUES = ("want", "like", "loved", "only", "about", "similar", "hedge")
"""What follows one of these is what is wanted, whoever the subject is: "my son loves dinosaurs"."""
_SHOPPING_VERBS = {"buy", "buying", "purchase", "purchasing", "order", "shopping", "interested", "looking"}
_LEARNING_VERBS = {"learn", "teach", "understand", "explain"}


def is_asking(clause: list[Phrase], tokens: Tokens) -> bool:
    """Tell "I need something to sit on" from "my back is killing me"."""
    return any(phrase.kind in ("want", "about") or tokens.word(phrase.first) in _INDEFINITES for phrase in clause)


def select_topical(clauses: list[list[Phrase]], tokens: Tokens) -> set[Phrase]:
    """Return the phrases of a request that are in no circumstance."""
    first_asking = next((index for index, clause in enumerate(clauses) if is_asking(clause, tokens)), 0)
    topical: set[Phrase] = set()
    for index, clause in enumerate(clauses):
        if index and tokens.word(clause[0].first) == "while" and _is_personal(clauses[index - 1], tokens):
            continue  # "somewhere to put my feet up while watching TV"
        kinds = {phrase.kind for phrase in clause if phrase.stance is not Stance.PLOT}
        speaks_of_items = not kinds.isdisjoint((*_OBJECT_CUES, "value", "medium"))
        if index >= first_asking or speaks_of_items:  # but not the opening of "rough week, I need a comedy"
            topical.update(_select_topical_in_clause(clause, tokens))
    return topical


def _select_topical_in_clause(clause: list[Phrase], tokens: Tokens) -> list[Phrase]:
    topical: list[Phrase] = []
    is_personal = False
    for segment in _split_segments(clause, tokens):
        first = segment[0]
        if _takes_object(first, tokens):
            is_personal = first.kind != "about" and _is_personal(segment, tokens)
        else:
            is_personal = is_personal or _is_personal(segment, tokens) or _starts_purpose(first, clause, tokens)
        # "my nephew has asked for a pirate movie" names the item, whatever went before.
        if not is_personal or _names_item(segment, tokens):
            topical += segment
        else:  # the place in "a comedy for my trip to Paris"
            topical += [phrase for phrase in segment if _is_place(phrase, tokens)]
    return topical


def _split_segments(clause: list[Phrase], tokens: Tokens) -> list[list[Phrase]]:
    """Cut a clause before each cue that takes an object, and before each word such as "that" or "for"."""
    segments: list[list[Phrase]] = [[]]
    for phrase in clause:
        if phrase.kind == "subject" or _takes_object(phrase, tokens) or tokens.word(phrase.first) in _SUBORDINATORS:
            segments.append([])
        segments[-1].append(phrase)
    return [segment for segment in segments if segment]


def _is_place(phrase: Phrase, tokens: Tokens) -> bool:
    is_name = phrase.kind == "word" and tokens[phrase.first].is_capitalized
    return is_name and tokens.word(phrase.first - 1) in ("to", "in", "visiting")


def _takes_object(phrase: Phrase, tokens: Tokens) -> bool:
    return phrase.kind in _OBJECT_CUES or tokens.word(phrase.first) in _SHOPPING_VERBS | _LEARNING_VERBS


def _is_personal(segment: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a segment speaks of the user. The "me" of "show me" doesn't count."""
    words = []
    for phrase in segment:
        is_title = phrase.kind in ("title", "word") and phrase.end > phrase.first + 1  # "My Cousin Vinny"
        if not is_title and not _takes_object(phrase, tokens):
            words += tokens.words[phrase.first : phrase.end]
    if words[:1] in (["me"], ["us"]):
        words = words[1:]
    return not _FIRST_PERSON.isdisjoint(words)


def _starts_purpose(phrase: Phrase, clause: list[Phrase], tokens: Tokens) -> bool:
    """Tell "a thriller to pass the time" from "a man travels to Mars"."""
    index = clause.index(phrase)
    if not index or tokens.word(phrase.first) != "to":
        return False
    previous = clause[index - 1]
    is_item = previous.kind == "medium" or (previous.kind == "value" and not previous.is_unreliable)
    return is_item or tokens.word(previous.first) in _INDEFINITES


def _names_item(segment: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a segment ends in a kind of item, with no "my" or "me" before it: "a pirate movie"."""
    if len(segment) < 2 or segment[-1].kind != "medium" or segment[-2].kind != "word":
        return False
    return not _is_personal(segment, tokens)
