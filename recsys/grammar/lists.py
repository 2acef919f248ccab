"""Lists that a cue introduces, in brackets or on the following lines: "not (comedy or horror)", "avoid:".

Brackets and line breaks otherwise end a clause, and with it the cue's reach.
"""

from itertools import pairwise, takewhile

from .lexicon import CUES
from .noun_phrases import is_plural
from .phrases import CONTENT_KINDS, CUE_STANCES, NEGATOR_KINDS, Phrase, Tokens

_HEADING_KINDS = (*NEGATOR_KINDS, "hedge", "allow", "seen", "past")
"""The cues that a list's members would lose if each were read alone."""
_ANSWERS = ("no", "not", "none", "neither", "nothing", "never", "dont")
"""These can end a statement, so only a colon or a bullet makes a heading of them."""
_POINTING_WORDS = ("following", "below", "listed")
_STATEMENT_KINDS = (*CUE_STANCES, "subject", "but", ":")
"""A line without a bullet that has one of these is a statement of its own, and no member."""


def join_lists(phrases: list[Phrase], tokens: Tokens) -> None:
    """Change the kinds of the punctuation, so that a cue and its list are one clause."""
    for index, (previous, mark) in enumerate(pairwise(phrases), 1):
        if mark.kind == ":":
            _read_label(phrases[:index], phrases[index + 1 :], tokens)
        elif tokens.word(mark.first) == "(" and _awaits_object(phrases[:index]):
            _join_bracketed(previous, phrases[index:], tokens)
    _join_bracketed_choices(phrases, tokens)
    lines = _split_lines(phrases, tokens)
    for index, line in enumerate(lines[:-1]):
        if _is_heading(line, lines[index + 1], tokens):
            _join_lines(line, lines[index + 1 :], tokens)


def _read_label(label: list[Phrase], rest: list[Phrase], tokens: Tokens) -> None:
    """Let a label that refuses, such as "skip:" or "don't include the following:", reach all of its line."""
    last = label[-1]
    ends_line = not rest or tokens.quote(rest[0].first, rest[0].end) == "\n"
    if last.kind == "word" and _awaits_object(label[:-1]):
        if tokens.word(last.first) in _POINTING_WORDS or (ends_line and is_plural(last, tokens)):
            last.kind = "filler"
    elif not _awaits_object(label[:-1]) and _is_refusing_label(last, tokens):
        last.kind = "not"
    if not _awaits_object(label):
        return
    line = takewhile(lambda phrase: phrase.kind != "." or tokens.quote(phrase.first, phrase.end) == ";", rest)
    for mark, following in pairwise(line):
        if mark.kind == "." and following.kind in CONTENT_KINDS:
            mark.kind = "or"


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


def _join_bracketed_choices(phrases: list[Phrase], tokens: Tokens) -> None:
    """Make one clause of "(comedy and romance) or (horror and sci-fi)"."""
    for left, right in pairwise(phrases):
        if left.kind == "or" and tokens.word(right.first) == "(":
            right.kind = "filler"
        elif right.kind == "or" and left.kind == "," and tokens.word(left.first) == ")":
            left.kind = "filler"


def _split_lines(phrases: list[Phrase], tokens: Tokens) -> list[list[Phrase]]:
    """Return the phrases of each line, with its line break last."""
    lines: list[list[Phrase]] = [[]]
    for phrase in phrases:
        lines[-1].append(phrase)
        if tokens.quote(phrase.first, phrase.end) == "\n":
            lines.append([])
    return [line for line in lines if line]


def _is_heading(line: list[Phrase], next_line: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a line ends in a cue, with a colon after it or a bullet below it, or in a negator."""
    body = line[:-1]
    if not body:
        return False
    ends_in_negator = body[-1].kind in NEGATOR_KINDS and tokens.word(body[-1].first) not in _ANSWERS
    if not (ends_in_negator or body[-1].kind == ":" or _has_bullet(next_line, tokens)):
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
