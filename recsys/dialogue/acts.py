"""What a message in a conversation does, clause by clause. What is left over is a wish, for the request grammar."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..grammar.vocabulary import Vocabulary
from ..text.tokens import singularize, split_words
from .item_references import ItemReferences, Mention, parse_count
from .patterns import MAX_CLAUSE_LENGTH, OPPOSITES, match_clause, normalize_clause, search_patterns
from .small_talk import classify_small_talk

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


class ItemAct(NamedTuple):
    kind: str
    mention: Mention
    clause: str
    """With "@" for the mention."""


@dataclass
class ParsedMessage:
    acts: set[str] = field(default_factory=set)
    """The names in acts.toml, of acts and of marks."""
    item_acts: list[ItemAct] = field(default_factory=list)
    subject_clauses: list[tuple[str, str, str]] = field(default_factory=list)
    """The kind of clause, its subject, and its whole text."""
    request_text: str = ""
    rule_text: str = ""
    """The part of the wish that is meant to last: "never show me horror"."""
    taste_text: str = ""
    """The part that may be: "I hate horror"."""
    item_count: int | None = None
    """How many items it asks for."""


def parse_message(message: str, listed: Sequence[str], vocabulary: Vocabulary) -> ParsedMessage:
    """`listed` holds the ids of the last list."""
    message = message.replace("\x00", " ").replace("\u2019", "'")
    references, heard = ItemReferences(message, listed, vocabulary), ParsedMessage()
    parts = _BREAK.split(references.masked_message)
    clauses = [(own, gap) for own, gap in zip(parts[::2], [*parts[1::2], ""], strict=True) if split_words(own)]
    left: list[str] = []
    is_courteous = bool(search_patterns("courtesies", message[-MAX_CLAUSE_LENGTH:]))
    for clause, gap in clauses:
        if (about := match_clause("subjects", references.restore_mentions(clause))) and _goes_on("".join(left), about):
            clause, left = "".join(left) + clause, []
        goes_on = bool(left) and not _SENTENCE_END.search(left[-1])
        chatty = bool(heard.acts & _CHATTY or heard.item_acts or is_courteous) and not goes_on
        if _is_act(clause, references, heard, bool(left)) or _is_remark(clause, references, heard, chatty, goes_on):
            left[-1:] = [f"{own.rstrip(' ,')}. " for own in left[-1:]]
        elif opposite := _opposite(clause, references, heard):
            left.append(f"{opposite}. ")
        else:
            pointed = [own for own in references.find_mentions(clause) if not own.by_title]
            heard.item_acts += [ItemAct(_stance(clause), own, "@") for own in pointed]
            left.append(references.restore_titles(clause) + gap)
    heard.request_text = _less_count("".join(left).strip(" ,."), heard, vocabulary)
    heard.acts |= {
        *search_patterns("marks", heard.request_text),
        *{"replacing", "passing"}.intersection(search_patterns("marks", message)),
    }
    if "passing" not in heard.acts or "standing" in heard.acts:
        heard.rule_text, heard.taste_text = (
            _RULE_LEAD.sub(" ", _marked("standing", left)).strip(),
            _marked("taste", left),
        )
    return heard


def _is_act(clause: str, references: ItemReferences, heard: ParsedMessage, follows_wish: bool) -> bool:
    """After a wish, a "no" or a "scratch that" is for the request grammar: "horror? no thanks"."""
    said, signs, mentions = (
        references.restore_mentions(clause),
        references.to_placeholders(clause),
        references.find_mentions(clause),
    )
    if (act := match_clause("acts", said)) and not any(own.by_title and own.is_listed for own in mentions):
        count = act[1].groupdict().get("count")
        if follows_wish and act[0] in _RETRACTIONS:
            return False
        if not count or parse_count(count):
            heard.acts.add("more" if act[0] == "fewer" else act[0])
            heard.item_count = parse_count(count) if count else heard.item_count
            return True
    if verdict := match_clause("verdicts", signs):
        if verdict[0] == "picked" and not mentions[0].is_listed:
            return _joins_list(mentions[0], heard) and not follows_wish
        _add_verdict(verdict[0], signs, mentions, heard)
        return True
    if (about := match_clause("subjects", said)) and not (about[0] == "allowed" and mentions):
        heard.subject_clauses.append((about[0], next(filter(None, about[1].groups())), said.strip()))
        return True
    return False


def _is_remark(clause: str, references: ItemReferences, heard: ParsedMessage, chatty: bool, goes_on: bool) -> bool:
    signs = references.to_placeholders(clause)
    acts, verdict = classify_small_talk(signs, references.vocabulary, chatty)
    if acts == {"remark"} and goes_on and not verdict:  # "a comedy, or no, a western"
        return False
    heard.acts |= acts
    if verdict:
        _add_verdict(verdict, signs, references.find_mentions(clause), heard)
    return bool(acts or verdict)


def _add_verdict(kind: str, signs: str, mentions: list[Mention], heard: ParsedMessage) -> None:
    """In "I've seen Heat and loved it", "it" is what the last verdict was on."""
    named = [own for own in mentions if own.items or own.is_missing]
    bare = Mention(mentions[0].text if mentions else normalize_clause(signs), [])
    meant = named or [own.mention for own in heard.item_acts[-1:]] or [bare]
    if kind == "compared" and len(meant) > 1:
        meant = [Mention(signs, [item for own in meant for item in own.items])]
    heard.item_acts.append(ItemAct(kind, meant[0], signs))


def _joins_list(mention: Mention, heard: ParsedMessage) -> bool:
    """ "I loved Alien. And Heat." """
    if (
        heard.item_acts
        and (last := heard.item_acts[-1]).kind in ("liked", "disliked", "seen")
        and last.mention.by_title
    ):
        heard.item_acts.append(last._replace(mention=mention))
        return True
    return False


def _opposite(clause: str, references: ItemReferences, heard: ParsedMessage) -> str:
    """The wish in a complaint: "too old" asks for newer ones. An item that it names is what to go by."""
    if not (found := match_clause("complaints", references.to_placeholders(clause))):
        return ""
    quality, vocabulary = found[1]["what"] or found[1]["less"], references.vocabulary
    if quality not in OPPOSITES and not (found[1]["what"] or (quality,) in vocabulary.moods):
        return ""
    heard.item_acts += [ItemAct("picked", own, "@") for own in references.find_mentions(clause) if quality in OPPOSITES]
    return OPPOSITES.get(quality, f"not too {quality}") if quality not in ("many", "much", "bad") else ""


def _marked(mark: str, clauses: list[str]) -> str:
    """The clause that bears the mark, and the rest of its list: "never show me horror, war or crime"."""
    at = next((at for at, clause in enumerate(clauses) if mark in search_patterns("marks", clause)), None)
    if at is None:
        return ""
    text = clauses[at]
    if not split_words(_RULE_LEAD.sub("", text)) and at and at == len(clauses) - 1:  # "no horror, from now on"
        text = clauses[at - 1] + text
    for clause in clauses[at + 1 :]:
        is_lead = not split_words(_RULE_LEAD.sub("", text))
        if not is_lead and (not text.endswith(", ") or _NEW_WISH.match(clause)):
            break
        text += clause
    text = re.sub(r"(?:\W|\b(?:but|and|because|since|so)\b)+$", "", text.strip())
    return "" if "passing" in search_patterns("marks", text) else re.sub(r"^(?:and|but) ", "", text)


def _goes_on(left: str, about: tuple[str, re.Match[str]]) -> bool:
    """Whether the wish so far is the start of its list: "horror, war and crime are fine"."""
    return about[0] == "allowed" and bool(re.fullmatch(r"(\S+, )+", left) and re.search(" (and|or) ", about[1][0]))


def _stance(clause: str) -> str:
    return "unlike" if re.search(r"\b(not|nothing|less|unlike)\b[\w ]*\x00", clause, re.IGNORECASE) else "similar"


def _less_count(wish: str, heard: ParsedMessage, vocabulary: Vocabulary) -> str:
    """In "give me 3 comedies", the number is no year or price. In "show me 16 inch ones" it is a size."""
    found = _COUNT.match(wish)
    following = [singularize(word) for word in split_words(wish[found.end() :])[:1]] if found else []
    plural = found and any(word.endswith("s") for word in split_words(wish[found.end() :])[:2])
    if not (found and (count := parse_count(found[1]))) or (following and not plural):
        return wish
    if any(map(vocabulary.numeric_columns.is_column_word, following)) or following[:1] in (["inch"], ["star"]):
        return wish
    heard.item_count = count
    heard.acts.add("more")
    return wish[found.end() :].strip()
