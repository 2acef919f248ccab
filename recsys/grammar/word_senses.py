"""Whether a term is asked for or only used: "a war film", "a war against machines", "I teach drama"."""

from ..text.tokens import singularize
from .lexicon import WORD_SETS
from .phrases import Phrase, Stance, Tokens

_AUDIENCE_VERBS = {"can", "could", "will", "would", "might", "want", "love", "like", "enjoy"}
_NON_AUDIENCE_WORDS = {"be", "not", "never", "hate", "go", "leave", "sleep"}
"""After one of those verbs, these say that the people won't be watching: "the kids will be asleep"."""


def resolve_word_senses(clause: list[Phrase], tokens: Tokens, has_prices: bool) -> None:
    """Weaken the stance of the terms that describe a plot, or that the user only mentions.

    `has_prices` says that the items are goods, whose values are never words of a plot, unless they
    are genres.
    """
    plain_words_before = 0
    for index, phrase in enumerate(clause):
        is_required = phrase.stance is Stance.REQUIRED
        may_be_plot = phrase.kind == "value" and (not has_prices or "genre" in phrase.fields[0])
        if phrase.kind == "value" and phrase.stance is Stance.REJECTED:
            if tokens.singulars[phrase.end - 1] in WORD_SETS.narrower:
                phrase.is_unreliable = True  # "no slashers" leaves other horror
        elif phrase.kind == "word" and _is_lacked(phrase, tokens):
            phrase.stance = Stance.REQUIRED
            phrase.cue = None
        elif may_be_plot and _is_plot_word(clause, index, plain_words_before, tokens):
            if is_required and _still_hints_at_genre(clause, index, tokens):
                phrase.stance = Stance.ASIDE
            else:
                phrase.stance = Stance.PLOT
        elif is_required and _is_plot_setting(clause, index, plain_words_before, tokens):
            phrase.stance = Stance.PLOT
        elif is_required and phrase.kind != "word" and _is_in_statement(clause, index, tokens):
            phrase.stance = Stance.MENTIONED
        if phrase.kind == "word":
            plain_words_before += 1


def _is_lacked(phrase: Phrase, tokens: Tokens) -> bool:
    """Tell the need in "we have nothing to sleep on" from the refusal in "nothing to do with war"."""
    cue = phrase.cue
    if phrase.stance is not Stance.REJECTED or not cue or cue.end != phrase.first - 1:
        return False
    verb, *negation = [tokens.word(position) for position in range(cue.first - 1, phrase.first)]
    return verb in ("have", "has", "got", "theres") and negation == ["nothing", "to"]


def _is_plot_word(clause: list[Phrase], index: int, plain_words_before: int, tokens: Tokens) -> bool:
    """Return whether a genre's name is used as an ordinary word: "a crime boss", "the cold war"."""
    phrase = clause[index]
    next_kinds = [later.kind for later in clause[index + 1 : index + 3]] or ["."]
    names_genre = (
        phrase.end - phrase.first > 1  # "science fiction"
        or (next_kinds[0] in ("or", "and", ",") and next_kinds[-1] == "value")  # "war or crime"
        or next_kinds[0] in ("medium", "value")  # "a war film", "a war drama"
        or tokens.word(phrase.end) in WORD_SETS.genre_nouns  # "a war epic"
    )
    if names_genre:
        return False

    word = tokens.word(phrase.first)
    previous_word = tokens.word(phrase.first - 1)
    previous_kind = clause[index - 1].kind if index else "."
    recent_kinds = {earlier.kind for earlier in clause[max(index - 4, 0) : index]}
    is_asked_for = plain_words_before < 3 and bool(recent_kinds & {"want", "like"})
    modifies_noun = next_kinds[0] == "word" and phrase.stance is not Stance.BACKGROUND  # "a crime boss"
    is_narrated = (  # "a boy and his dog solve a mystery"
        plain_words_before >= 2
        and not is_asked_for
        and previous_kind not in ("value", "word", "or", ",")
        and previous_word not in ("with", "of")
    )
    if singularize(word) not in WORD_SETS.mass:
        return word in WORD_SETS.ordinary and (modifies_noun or is_narrated)
    if _names_audience(phrase, tokens):
        return False
    determiner = previous_word
    if previous_kind == "word":  # look past an adjective
        determiner = tokens.word(phrase.first - 2)
    return (
        modifies_noun
        or is_narrated
        or word in ("wars", "crimes", "families")
        or determiner in WORD_SETS.determiners  # "a war", "a nuclear war"
        or previous_word in ("world", "cold", "civil")
    )


def _names_audience(phrase: Phrase, tokens: Tokens) -> bool:
    """Tell "for the kids", "with my family" and "the kids can watch" from the "with his family" of a plot."""
    if tokens.singulars[phrase.first] not in WORD_SETS.audiences:
        return False
    lead = set(tokens.words_before(phrase.first, 3))
    if "for" in lead or ("with" in lead and not lead & {"a", "his", "her"}):
        return True
    if not lead & {"the", "my", "our"}:
        return False
    opening = tokens.words_before(phrase.first, 4)
    if opening[1:2] == ["to"] and opening[0] in ("something", "anything", "movie", "film", "book"):
        return True  # "something to amuse the kids"
    following = tokens.words[phrase.end :]
    if following[:1] == ["("] and ")" in following:  # "the kids (6 and 9) can watch"
        following = following[following.index(")") + 1 :]
    return bool(_AUDIENCE_VERBS.intersection(following[:1])) and _NON_AUDIENCE_WORDS.isdisjoint(following[1:2])


def _still_hints_at_genre(clause: list[Phrase], index: int, tokens: Tokens) -> bool:
    """Return whether so little else is said that a plot word hints at its genre: "a war veteran"."""
    kinds = [phrase.kind for phrase in clause]
    modifies_noun = kinds[index + 1 : index + 2] == ["word"]
    is_audience = tokens.singulars[clause[index].first] in WORD_SETS.audiences
    return kinds.count("word") <= 2 and modifies_noun and not is_audience


def _is_plot_setting(clause: list[Phrase], index: int, plain_words_before: int, tokens: Tokens) -> bool:
    """Return whether a period is when a plot happens: "a teenager drives back to the fifties"."""
    phrase = clause[index]
    if phrase.kind != "quantity" or len(phrase.bounds) != 2 or plain_words_before < 3:
        return False
    lead = tokens.words_before(phrase.first, 3)
    follows_item = any(earlier.kind in ("value", "medium", "person") for earlier in clause[:index])
    if follows_item or WORD_SETS.release_words & set(lead):  # "... film of the fifties", "made in"
        return False
    return bool({"to", "in", "of"} & set(lead[-2:]))


def _is_in_statement(clause: list[Phrase], index: int, tokens: Tokens) -> bool:
    """Return whether a phrase is in a statement, which has a subject or a tense and asks nothing."""
    phrase = clause[index]
    if phrase.cue is not None:  # "my son always picks cartoons"
        return phrase.cue.kind == "only" and "my" in tokens.words[clause[0].first : phrase.first]
    before = clause[:index]
    next_words = tokens.words[phrase.end : phrase.end + 2]
    if not before:  # "musicals hurt my ears"
        return tokens.word(phrase.end - 1).endswith("s") and "my" in next_words
    plain_words = [tokens.word(earlier.first) for earlier in before if earlier.kind == "word"]
    if phrase.kind == "quantity" and any(word.endswith("ed") for word in plain_words):
        return True  # "graduated in 2017"
    if any(earlier.kind == "subject" for earlier in before):  # "I teach drama"
        return True
    if not plain_words and next_words != ["to", "me"]:
        return False
    # "my job is pure drama", "that sounds like horror to me"
    has_copula = any(earlier.kind == "is" for earlier in before)
    first_words = {tokens.word(earlier.first) for earlier in before}
    return has_copula or bool(first_words & {"my", "our", "been", "after"})
