"""What a message in a conversation does, clause by clause. What is left over is a wish, for the request grammar."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..grammar.vocabulary import Vocabulary
from ..text.tokens import singular, words
from .item_references import Mention, References, number_of
from .patterns import LONGEST_CLAUSE, OPPOSITES, anywhere, plain, whole
from .small_talk import remark

_BREAK = re.compile(
    r"((?:[;!?\n]|[.,](?!\d)|:\)|\s[-\u2013\u2014]\s)+\s*(?:but\s)?|"
    r"\s(?:but|because|(?:since|so)(?= I\b|\s(?:give|show))"
    r"|and(?=\s(?:I|then|now|give|show|find|want|never|loved?|liked|enjoyed|hated|didn.?t|it was|have a|thank\w*)\b)"
    r")\s|(?<=thanks)\s(?=(?:any|can|what|now|more)\b))",
    re.IGNORECASE,
)
_COUNT = re.compile(
    r"^(?:(?:give|show|find|suggest|recommend)(?: me)? (?:just |only )?|(?:the )?top )(\d{1,3}|[a-z]+)\b(?=$| [a-z])",
    re.IGNORECASE,
)
_RULE_LEAD = re.compile(
    r"^(?:please )?remember,? (?:that )?|,? ?\b(?:from now on|in (?:the )?future|ever again)\b,? ?", re.IGNORECASE
)
_SENTENCE_END = re.compile(r"[.!?\n]\s*(?:but\s)?$")
_NEW_WISH = re.compile(r"(?:I|now|tonight|today|give|show|find|an?|something)\b", re.IGNORECASE)
_CHATTY = {"thanks", "bye", "remark", "chat", "wellbeing"}
_RETRACTIONS = ("no", "undo", "indifferent")


class Verdict(NamedTuple):
    kind: str
    mention: Mention
    clause: str
    """With "@" for the mention."""


@dataclass
class Heard:
    acts: set[str] = field(default_factory=set)
    """The names in acts.toml, of acts and of marks."""
    verdicts: list[Verdict] = field(default_factory=list)
    subjects: list[tuple[str, str, str]] = field(default_factory=list)
    """The kind of clause, its subject, and its whole text."""
    wish: str = ""
    rule: str = ""
    """The part of the wish that is meant to last: "never show me horror"."""
    taste: str = ""
    """The part that may be: "I hate horror"."""
    count: int | None = None
    """How many items it asks for."""


def hear(message: str, listed: Sequence[str], vocabulary: Vocabulary) -> Heard:
    """`listed` holds the ids of the last list."""
    message = message.replace("\x00", " ").replace("\u2019", "'")
    references, heard = References(message, listed, vocabulary), Heard()
    parts = _BREAK.split(references.marked)
    clauses = [(own, gap) for own, gap in zip(parts[::2], [*parts[1::2], ""], strict=True) if words(own)]
    left: list[str] = []
    is_courteous = bool(anywhere("courtesies", message[-LONGEST_CLAUSE:]))
    for clause, gap in clauses:
        if (about := whole("subjects", references.as_said(clause))) and _goes_on("".join(left), about):
            clause, left = "".join(left) + clause, []
        goes_on = bool(left) and not _SENTENCE_END.search(left[-1])
        chatty = bool(heard.acts & _CHATTY or heard.verdicts or is_courteous) and not goes_on
        if _is_act(clause, references, heard, bool(left)) or _is_remark(clause, references, heard, chatty, goes_on):
            left[-1:] = [f"{own.rstrip(' ,')}. " for own in left[-1:]]
        elif opposite := _opposite(clause, references, heard):
            left.append(f"{opposite}. ")
        else:
            pointed = [own for own in references.within(clause) if not own.by_title]
            heard.verdicts += [Verdict(_stance(clause), own, "@") for own in pointed]
            left.append(references.titles_only(clause) + gap)
    heard.wish = _less_count("".join(left).strip(" ,."), heard, vocabulary)
    heard.acts |= {*anywhere("marks", heard.wish), *{"replacing", "passing"}.intersection(anywhere("marks", message))}
    if "passing" not in heard.acts or "standing" in heard.acts:
        heard.rule, heard.taste = _RULE_LEAD.sub(" ", _marked("standing", left)).strip(), _marked("taste", left)
    return heard


def _is_act(clause: str, references: References, heard: Heard, follows_wish: bool) -> bool:
    """After a wish, a "no" or a "scratch that" is for the request grammar: "horror? no thanks"."""
    said, signs, mentions = references.as_said(clause), references.as_signs(clause), references.within(clause)
    if (act := whole("acts", said)) and not any(own.by_title and own.is_listed for own in mentions):
        count = act[1].groupdict().get("count")
        if follows_wish and act[0] in _RETRACTIONS:
            return False
        if not count or number_of(count):
            heard.acts.add("more" if act[0] == "fewer" else act[0])
            heard.count = number_of(count) if count else heard.count
            return True
    if verdict := whole("verdicts", signs):
        if verdict[0] == "picked" and not mentions[0].is_listed:
            return _joins_list(mentions[0], heard) and not follows_wish
        _add_verdict(verdict[0], signs, mentions, heard)
        return True
    if (about := whole("subjects", said)) and not (about[0] == "allowed" and mentions):
        heard.subjects.append((about[0], next(filter(None, about[1].groups())), said.strip()))
        return True
    return False


def _is_remark(clause: str, references: References, heard: Heard, chatty: bool, goes_on: bool) -> bool:
    signs = references.as_signs(clause)
    acts, verdict = remark(signs, references.vocabulary, chatty)
    if acts == {"remark"} and goes_on and not verdict:  # "a comedy, or no, a western"
        return False
    heard.acts |= acts
    if verdict:
        _add_verdict(verdict, signs, references.within(clause), heard)
    return bool(acts or verdict)


def _add_verdict(kind: str, signs: str, mentions: list[Mention], heard: Heard) -> None:
    """In "I've seen Heat and loved it", "it" is what the last verdict was on."""
    named = [own for own in mentions if own.items or own.missing]
    bare = Mention(mentions[0].text if mentions else plain(signs), [])
    meant = named or [own.mention for own in heard.verdicts[-1:]] or [bare]
    if kind == "compared" and len(meant) > 1:
        meant = [Mention(signs, [item for own in meant for item in own.items])]
    heard.verdicts.append(Verdict(kind, meant[0], signs))


def _joins_list(mention: Mention, heard: Heard) -> bool:
    """ "I loved Alien. And Heat." """
    if heard.verdicts and (last := heard.verdicts[-1]).kind in ("liked", "disliked", "seen") and last.mention.by_title:
        heard.verdicts.append(last._replace(mention=mention))
        return True
    return False


def _opposite(clause: str, references: References, heard: Heard) -> str:
    """The wish in a complaint: "too old" asks for newer ones. An item that it names is what to go by."""
    if not (found := whole("complaints", references.as_signs(clause))):
        return ""
    quality, vocabulary = found[1]["what"] or found[1]["less"], references.vocabulary
    if quality not in OPPOSITES and not (found[1]["what"] or (quality,) in vocabulary.moods):
        return ""
    heard.verdicts += [Verdict("picked", own, "@") for own in references.within(clause) if quality in OPPOSITES]
    return OPPOSITES.get(quality, f"not too {quality}") if quality not in ("many", "much", "bad") else ""


def _marked(mark: str, clauses: list[str]) -> str:
    """The clause that bears the mark, and the rest of its list: "never show me horror, war or crime"."""
    at = next((at for at, clause in enumerate(clauses) if mark in anywhere("marks", clause)), None)
    if at is None:
        return ""
    text = clauses[at]
    if not words(_RULE_LEAD.sub("", text)) and at and at == len(clauses) - 1:  # "no horror, from now on"
        text = clauses[at - 1] + text
    for clause in clauses[at + 1 :]:
        is_lead = not words(_RULE_LEAD.sub("", text))
        if not is_lead and (not text.endswith(", ") or _NEW_WISH.match(clause)):
            break
        text += clause
    text = re.sub(r"(?:\W|\b(?:but|and|because|since|so)\b)+$", "", text.strip())
    return "" if "passing" in anywhere("marks", text) else re.sub(r"^(?:and|but) ", "", text)


def _goes_on(left: str, about: tuple[str, re.Match[str]]) -> bool:
    """Whether the wish so far is the start of its list: "horror, war and crime are fine"."""
    return about[0] == "allowed" and bool(re.fullmatch(r"(\S+, )+", left) and re.search(" (and|or) ", about[1][0]))


def _stance(clause: str) -> str:
    return "unlike" if re.search(r"\b(not|nothing|less|unlike)\b[\w ]*\x00", clause, re.IGNORECASE) else "similar"


def _less_count(wish: str, heard: Heard, vocabulary: Vocabulary) -> str:
    """In "give me 3 comedies", the number is no year or price. In "show me 16 inch ones" it is a size."""
    found = _COUNT.match(wish)
    following = [singular(word) for word in words(wish[found.end() :])[:1]] if found else []
    plural = found and any(word.endswith("s") for word in words(wish[found.end() :])[:2])
    if not (found and (count := number_of(found[1]))) or (following and not plural):
        return wish
    if any(map(vocabulary.measures.names, following)) or following[:1] in (["inch"], ["star"]):
        return wish
    heard.count = count
    heard.acts.add("more")
    return wish[found.end() :].strip()
