"""Lists that a cue introduces, in brackets or on the following lines: "not (comedy or horror)", "avoid:".

Brackets and line breaks otherwise end a clause, and with it the cue's reach.
"""

from itertools import pairwise

from .lexicon import CUES
from .phrases import CONTENT_KINDS, CUE_STANCES, NEGATOR_KINDS, Phrase, Tokens

_HEADING_KINDS = (*NEGATOR_KINDS, "hedge", "allow", "seen", "past")
"""The cues that a list's members would lose if each were read alone."""
_STATEMENT_KINDS = (*CUE_STANCES, "subject", "but", ":")
"""A line without a bullet that has one of these is a statement of its own, and no member."""


def join_lists(phrases: list[Phrase], tokens: Tokens) -> None:
    """Change the kinds of the punctuation, so that a cue and its list are one clause."""
    for cue, mark in pairwise(phrases):
        if mark.kind == ":" and not _awaits_object(phrases[: phrases.index(cue)]) and _is_refusing_label(cue, tokens):
            cue.kind = "not"
    for index, (cue, mark) in enumerate(pairwise(phrases)):
        if tokens.word(mark.first) == "(" and _awaits_object(phrases[: index + 1]):
            _join_bracketed(cue, phrases[index + 1 :], tokens)
    lines = _split_lines(phrases, tokens)
    for index, line in enumerate(lines[:-1]):
        if _is_heading(line, lines[index + 1], tokens):
            _join_lines(line, lines[index + 1 :], tokens)


def _is_refusing_label(cue: Phrase, tokens: Tokens) -> bool:
    """Return whether a word that refuses only in some places does so as a label: "skip:", "banned:"."""
    return CUES.get(tuple(tokens.words[cue.first : cue.end])) in ("shun", "bad") or (
        CUES.get(("a", *tokens.singulars[cue.first : cue.end])) == "bad"  # "dealbreakers:"
    )


def _list_trailing_cues(phrases: list[Phrase]) -> list[Phrase]:
    """Return the phrases after the last one that has content or ends a sentence."""
    for index in reversed(range(len(phrases))):
        if phrases[index].kind in (*CONTENT_KINDS, ".", ",", "but"):
            return phrases[index + 1 :]
    return phrases


def _awaits_object(phrases: list[Phrase]) -> bool:
    return any(phrase.kind in NEGATOR_KINDS for phrase in _list_trailing_cues(phrases))


def _join_bracketed(cue: Phrase, rest: list[Phrase], tokens: Tokens) -> None:
    """Join what is in the bracket that `rest` starts with. In "not (comedy and horror)", "and" means both."""
    opening, *following = rest
    opening.kind = "filler"
    for phrase in following:
        word = tokens.word(phrase.first)
        if word == ")":
            phrase.kind = "."
            return
        if word == ",":
            phrase.kind = "or"
        elif word == "and" and tokens.word(cue.first) == "not":
            opening.kind = "both"


def _split_lines(phrases: list[Phrase], tokens: Tokens) -> list[list[Phrase]]:
    """Return the phrases of each line, with its line break last."""
    lines: list[list[Phrase]] = [[]]
    for phrase in phrases:
        lines[-1].append(phrase)
        if tokens.quote(phrase.first, phrase.end) == "\n":
            lines.append([])
    return [line for line in lines if line]


def _is_heading(line: list[Phrase], next_line: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a line ends in a cue, with a colon after it or a bullet below it."""
    body = line[:-1]
    if not body or not (body[-1].kind == ":" or _has_bullet(next_line, tokens)):
        return False
    return any(phrase.kind in _HEADING_KINDS for phrase in _list_trailing_cues(body))


def _has_bullet(line: list[Phrase], tokens: Tokens) -> bool:
    return tokens[line[0].first].follows_bullet


def _join_lines(heading: list[Phrase], following: list[list[Phrase]], tokens: Tokens) -> None:
    """Join a heading to the lines that are its members."""
    members = _list_members(following, tokens)
    if not members:
        return
    heading[-1].kind = "filler"
    for line in following[: following.index(members[-1]) + 1]:
        for phrase in line:
            if tokens.word(phrase.first) in (".", ","):
                phrase.kind = "or"
    if members[-1][-1].kind == "or":
        members[-1][-1].kind = "."


def _list_members(lines: list[list[Phrase]], tokens: Tokens) -> list[list[Phrase]]:
    """Return the first lines that have bullets or, if there are none, those up to a blank line or a statement."""
    members: list[list[Phrase]] = []
    for line in lines:
        is_blank = tokens.quote(line[0].first, line[-1].end) == "\n"
        has_bullets = _has_bullet(members[0] if members else line, tokens)
        if is_blank and (has_bullets or not members):
            continue
        is_statement = is_blank or any(phrase.kind in _STATEMENT_KINDS for phrase in line)
        if has_bullets != _has_bullet(line, tokens) or (is_statement and not has_bullets):
            break
        members.append(line)
    return members
