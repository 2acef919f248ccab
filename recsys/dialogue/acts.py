"""Parsing a chat message into dialogue acts, clause by clause.

The clauses that are no act make up the request, which the request grammar parses.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..grammar.vocabulary import Vocabulary
from ..text.tokens import extract_terms, singularize, split_words
from .item_references import ItemReferences, Mention, parse_count
from .patterns import MAX_CLAUSE_LENGTH, OPPOSITES, match_clause, normalize_clause, search_patterns
from .small_talk import classify_small_talk, recalls_earlier_wish

_CLAUSE_BREAK = re.compile(
    r"((?:[;!?\n]|[.,](?!\d)|:\)|\s[-\u2013\u2014]\s)+\s*(?:but\s)?|"
    # In "anything but horror", "but" means "except" and starts no clause.
    r"(?<!anything)(?<!everything)(?<!nothing)(?<!anyone)\sbut\s|"
    r"\s(?:because|(?:since|so)(?= I\b|\s(?:give|show))"
    r"|and(?=\s(?:I|then|now|give|show|find|want|never|loved?|liked|enjoyed|hated|didn.?t|it was|have a|thank\w*)\b)"
    r")\s|(?<=thanks)\s(?=(?:any|can|what|now|more)\b))",
    re.IGNORECASE,
)
_LEADING_COUNT = re.compile(
    r"^(?:(?:give|show|find|suggest|recommend)(?: me)? (?:just |only )?|(?:the )?top )(\d{1,3}|[a-z]+)\b(?=$| [a-z])",
    re.IGNORECASE,
)
_RULE_MARKER = re.compile(
    r"^(?:please )?remember,? (?:that )?|,? ?\b(?:from now on|in (?:the )?future|ever again)\b,? ?", re.IGNORECASE
)
_SENTENCE_END = re.compile(r"[.!?\n]\s*(?:but\s)?$")
_NEW_REQUEST = re.compile(r"(?:I|now|tonight|today|give|show|find|an?|something)\b", re.IGNORECASE)
_SMALL_TALK_ACTS = {"thanks", "bye", "remark", "chat", "wellbeing"}
_RETRACTION_ACTS = ("no", "undo", "indifferent")


class ItemAct(NamedTuple):
    """What a clause says or asks about particular items."""

    kind: str
    """A name from the `verdicts` table of acts.toml, such as "liked" or "why", or else "unlike"."""
    mention: Mention
    clause: str
    """The clause, with "@" in the place of the mention."""


@dataclass
class ParsedMessage:
    """A chat message, taken apart."""

    acts: set[str] = field(default_factory=set)
    """The names of its dialogue acts and of its request's markers: `acts` and `marks` in acts.toml."""
    item_acts: list[ItemAct] = field(default_factory=list)
    subject_clauses: list[tuple[str, str, str]] = field(default_factory=list)
    """For each clause such as "horror is fine": its name in the `subjects` table, its subject and its text."""
    request_text: str = ""
    """What is left for the request grammar."""
    rule_text: str = ""
    """The part of the request that is meant as a standing rule: "never show me horror"."""
    taste_text: str = ""
    """The part of the request that might be meant as a standing rule: "I hate horror"."""
    item_count: int | None = None
    """How many items it asks for, or None if it doesn't say."""
    unread: list[str] = field(default_factory=list)
    """The clauses that ask for a change which can't be worked out: "I liked my first idea better"."""


def parse_message(message: str, listed: Sequence[str], vocabulary: Vocabulary) -> ParsedMessage:
    """Split a message into its dialogue acts, its acts on items and its request.

    Args:
        message: The user's message.
        listed: The ids of the last list, in order, which "the second one" refers to.
        vocabulary: The catalogue's vocabulary.
    """
    message = message.replace("\x00", " ").replace("\u2019", "'")
    references = ItemReferences(message, listed, vocabulary)
    parsed = ParsedMessage()
    request_parts: list[str] = []
    is_courteous = bool(search_patterns("courtesies", message[-MAX_CLAUSE_LENGTH:]))
    for clause, separator in _split_clauses(references.masked_message):
        if recalls_earlier_wish(references.restore_mentions(clause)):
            parsed.unread.append(references.restore_mentions(clause).strip())
            continue
        request = "".join(request_parts)
        if _ends_allowed_list(references.restore_mentions(clause), request):
            clause = request + clause
            request_parts = []
        follows_request = bool(request_parts)
        continues_request = follows_request and not _SENTENCE_END.search(request_parts[-1])
        has_small_talk = bool(parsed.acts & _SMALL_TALK_ACTS or parsed.item_acts or is_courteous)
        is_chatty = has_small_talk and not continues_request
        is_act = _parse_act(clause, references, parsed, follows_request)
        stays_in_request = continues_request or _answers_own_question(clause, request)
        if is_act or _parse_remark(clause, references, parsed, is_chatty, stays_in_request):
            if request_parts:
                request_parts[-1] = request_parts[-1].rstrip(" ,") + ". "
        elif opposite := _parse_complaint(clause, references, parsed):
            request_parts.append(f"{opposite}. ")
        else:
            for mention in references.find_mentions(clause):
                if not mention.by_title:
                    parsed.item_acts.append(ItemAct(_classify_similarity(clause), mention, "@"))
            request_parts.append(references.restore_titles(clause) + separator)

    request_parts = [part for part in request_parts if not _quotes_lifted_wish(part, parsed)]
    parsed.request_text = _extract_item_count("".join(request_parts).strip(" ,."), parsed, vocabulary)
    parsed.acts.update(search_patterns("marks", parsed.request_text))
    parsed.acts.update({"replacing", "passing"}.intersection(search_patterns("marks", message)))
    if "passing" not in parsed.acts or "standing" in parsed.acts:
        parsed.rule_text = _RULE_MARKER.sub(" ", _find_marked_text("standing", request_parts)).strip()
        parsed.taste_text = _find_marked_text("taste", request_parts)
    return parsed


def _split_clauses(text: str) -> list[tuple[str, str]]:
    """Return each clause that has a word, with the separator that follows it."""
    parts = _CLAUSE_BREAK.split(text)
    clauses = parts[::2]
    separators = [*parts[1::2], ""]
    pairs = zip(clauses, separators, strict=True)
    return [(clause, separator) for clause, separator in pairs if split_words(clause)]


def _quotes_lifted_wish(clause: str, parsed: ParsedMessage) -> bool:
    """Return whether a clause only repeats what the message lifts: "I said no horror, but horror is fine"."""
    lifted = {term for _, subject, _ in parsed.subject_clauses for term in extract_terms(subject)}
    return bool(lifted.intersection(extract_terms(clause))) and "quoting" in search_patterns("signs", clause)


def _answers_own_question(clause: str, request: str) -> bool:
    """Return whether a clause is the no of "horror? I don't think so", which the request grammar reads."""
    act = match_clause("acts", clause) if request.rstrip().endswith("?") else None
    return act is not None and act.name == "no"


def _ends_allowed_list(clause: str, request: str) -> bool:
    """Return whether the clause ends a list that the request began: "horror, war and crime are fine"."""
    subject = match_clause("subjects", clause)
    if not subject or subject.name != "allowed":
        return False
    return bool(re.fullmatch(r"(\S+, )+", request) and re.search(" (and|or) ", subject.match[0]))


def _parse_act(clause: str, references: ItemReferences, parsed: ParsedMessage, follows_request: bool) -> bool:
    """Record the clause in `parsed` if a whole-clause pattern matches it. Return whether it is used up.

    After a request, a "no" or a "scratch that" is left for the request grammar: "horror? no thanks".
    """
    text = references.restore_mentions(clause)
    template = references.to_placeholders(clause)
    mentions = references.find_mentions(clause)

    act = match_clause("acts", text)
    if act and not any(mention.by_title and mention.is_listed for mention in mentions):
        if follows_request and act.name in _RETRACTION_ACTS:
            return False
        count = act.match.groupdict().get("count")
        if not count or parse_count(count):
            parsed.acts.add("more" if act.name == "fewer" else act.name)
            if count:
                parsed.item_count = parse_count(count)
            return True

    if item_act := match_clause("verdicts", template):
        if item_act.name == "picked" and not mentions[0].is_listed:
            return _extend_last_opinion(mentions[0], parsed) and not follows_request
        _add_item_act(item_act.name, template, mentions, parsed)
        return True

    subject = match_clause("subjects", text)
    if subject and not (subject.name == "allowed" and mentions):
        subject_text = next(filter(None, subject.match.groups()))
        parsed.subject_clauses.append((subject.name, subject_text, text.strip()))
        return True
    return False


def _parse_remark(
    clause: str, references: ItemReferences, parsed: ParsedMessage, is_chatty: bool, continues_request: bool
) -> bool:
    """Record the clause in `parsed` if its keywords show it to be small talk. Return whether it is used up."""
    template = references.to_placeholders(clause)
    acts, item_act = classify_small_talk(template, references.vocabulary, is_chatty)
    if acts == {"remark"} and continues_request and not item_act:  # "a comedy, or no, a western"
        return False
    parsed.acts |= acts
    if item_act:
        _add_item_act(item_act, template, references.find_mentions(clause), parsed)
    return bool(acts or item_act)


def _add_item_act(kind: str, template: str, mentions: list[Mention], parsed: ParsedMessage) -> None:
    """Append an item act. In "I've seen Heat and loved it", "it" is the item of the act before."""
    explicit = [mention for mention in mentions if mention.items or mention.is_missing]
    if kind == "compared" and len(explicit) > 1:
        target = Mention(template, [item for mention in explicit for item in mention.items])
    elif explicit:
        target = explicit[0]
    elif parsed.item_acts:
        target = parsed.item_acts[-1].mention
    elif mentions:
        target = Mention(mentions[0].text, [])
    else:
        target = Mention(normalize_clause(template), [])
    parsed.item_acts.append(ItemAct(kind, target, template))


def _extend_last_opinion(mention: Mention, parsed: ParsedMessage) -> bool:
    """Give a bare title the opinion before it, as in "I loved Alien. And Heat." Return whether there was one."""
    if not parsed.item_acts:
        return False
    last = parsed.item_acts[-1]
    if last.kind not in ("liked", "disliked", "seen") or not last.mention.by_title:
        return False
    parsed.item_acts.append(last._replace(mention=mention))
    return True


def _parse_complaint(clause: str, references: ItemReferences, parsed: ParsedMessage) -> str:
    """Return the request that a complaint implies, as "newer" for "too old", or "" if it implies none.

    An item that the complaint mentions is recorded in `parsed` as the one to compare with.
    """
    complaint = match_clause("complaints", references.to_placeholders(clause))
    if not complaint:
        return ""
    excess = complaint.match["what"]
    quality = excess or complaint.match["less"]
    if quality in OPPOSITES:
        parsed.item_acts += [ItemAct("picked", mention, "@") for mention in references.find_mentions(clause)]
        return OPPOSITES[quality]
    is_mood = (quality,) in references.vocabulary.moods
    if (excess or is_mood) and quality not in ("many", "much", "bad"):
        return f"not too {quality}"
    return ""


def _find_marked_text(marker: str, clauses: list[str]) -> str:
    """Return the first clause with the marker, and the rest of its list: "never show me horror, war or crime".

    The result is "" if no clause has the marker, or if the text is only for now ("tonight").
    """
    marked = (index for index, clause in enumerate(clauses) if marker in search_patterns("marks", clause))
    index = next(marked, None)
    if index is None:
        return ""
    text = clauses[index]
    if _is_bare_rule_marker(text) and 0 < index == len(clauses) - 1:  # "no horror, from now on"
        text = clauses[index - 1] + text
    for clause in clauses[index + 1 :]:
        continues_list = text.endswith(", ") and not _NEW_REQUEST.match(clause)
        if not (_is_bare_rule_marker(text) or continues_list):
            break
        text += clause
    text = re.sub(r"(?:\W|\b(?:but|and|because|since|so)\b)+$", "", text.strip())
    if "passing" in search_patterns("marks", text):
        return ""
    return re.sub(r"^(?:and|but) ", "", text)


def _is_bare_rule_marker(text: str) -> bool:
    """Return whether the text has no words beyond a marker such as "from now on"."""
    return not split_words(_RULE_MARKER.sub("", text))


def _classify_similarity(masked_clause: str) -> str:
    """Return "unlike" if a negation comes before a mention in the clause, and otherwise "similar"."""
    if re.search(r"\b(not|nothing|less|unlike)\b[\w ]*\x00", masked_clause, re.IGNORECASE):
        return "unlike"
    return "similar"


def _extract_item_count(request: str, parsed: ParsedMessage, vocabulary: Vocabulary) -> str:
    """Move a leading count from the request to `parsed`, and return the rest of the request.

    In "give me 3 comedies" the number is a count, and no year or price. In "show me 16 inch ones" it is a size.
    """
    match = _LEADING_COUNT.match(request)
    if not match:
        return request
    count = parse_count(match[1])
    if not count:
        return request
    rest = request[match.end() :]
    if words := split_words(rest):
        has_plural = any(word.endswith("s") for word in words[:2])
        next_word = singularize(words[0])
        is_unit = vocabulary.numeric_columns.is_column_word(next_word) or next_word in ("inch", "star")
        if is_unit or not has_plural:
            return request
    parsed.item_count = count
    parsed.acts.add("more")
    return rest.strip()
