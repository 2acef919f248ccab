"""What a message in a conversation does, clause by clause. What is left over is a wish, for the request grammar."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..words import fold, singular, words
from .references import Mention, References, number_of
from .vocabulary import Vocabulary

LONGEST_CLAUSE = 120
"""A longer one is a description, and is not held against the patterns."""
_FILE = tomllib.loads(Path(__file__).with_name("acts.toml").read_text(encoding="utf-8"))
_PARTS = {name: part.replace("\n", "") for name, part in _FILE["parts"].items()}
_ACTS, _VERDICTS, _SUBJECTS, _MARKS, _DIMENSIONS = (
    {name: re.compile(entry.replace("\n", "").format(**_PARTS)) for name, entry in _FILE[table].items()}
    for table in ("acts", "verdicts", "subjects", "marks", "dimensions")
)
_OPENING, _CLOSING = re.compile(f"^(?:{_PARTS['opening']}) "), re.compile(f" (?:{_PARTS['closing']})$")
_BREAK = re.compile(
    r"((?:[;!?\n]|[.,](?!\d)|\s[-\u2013\u2014]\s)+\s*(?:but\s)?|\s(?:but|because|(?:since|so)(?= I\b|\s(?:give|show))"
    r"|and(?=\s(?:I|then|now|give|show|find|want|loved|liked|hated|didn.?t)\b))\s)",
    re.IGNORECASE,
)
_COUNT = re.compile(
    r"^(?:(?:give|show|find|suggest|recommend)(?: me)? (?:just |only )?|(?:the )?top )(\d{1,2}|[a-z]+)\b(?=$| [a-z])",
    re.IGNORECASE,
)


@dataclass
class Heard:
    acts: set[str] = field(default_factory=set)
    """The names in acts.toml, of acts and of marks."""
    verdicts: list[tuple[str, Mention]] = field(default_factory=list)
    subjects: list[tuple[str, str, str]] = field(default_factory=list)
    """The kind of clause, its subject, and its whole text."""
    wish: str = ""
    count: int | None = None
    """How many items it asks for."""


def hear(message: str, listed: Sequence[str], vocabulary: Vocabulary) -> Heard:
    """`listed` holds the ids of the last list."""
    message = message.replace("\x00", " ").replace("\u2019", "'")
    references = References(message, listed, vocabulary)
    heard = Heard({name for name, mark in _MARKS.items() if mark.search(_plain(message))})
    parts, left = _BREAK.split(references.marked), ""
    for clause, gap in zip(parts[::2], [*parts[1::2], ""], strict=True):
        if not words(clause):
            continue
        if (about := _match(_SUBJECTS, references.as_said(clause))) and _goes_on(left, about):
            clause, left = left + clause, ""
        if _act(clause, references, heard, follows_wish=bool(left)):
            left += ". " * bool(left)
            continue
        heard.verdicts += [(_stance(clause), own) for own in references.within(clause) if not own.by_title]
        left += references.titles_only(clause) + gap
    heard.wish = _less_count(left.strip(" ,."), heard, vocabulary)
    return heard


def columns_named(subject: str, vocabulary: Vocabulary) -> list[str]:
    """Those that "the price" or "genre" stands for."""
    said = [word for word in words(subject) if word not in ("the", "a", "my", "any", "limit")]
    key = [singular(word) for word in said]
    catalog = vocabulary.catalog
    found = [name for name in catalog.kinds if key and set(key) <= set(map(singular, words(name)))]
    found += catalog.people if key in (["actor"], ["actress"], ["people"]) else []
    dimensions = [name for name, called in _DIMENSIONS.items() if called.fullmatch(" ".join(said))]
    return found + [measure.name for measure in vocabulary.measures if measure.dimensions & set(dimensions)]


def _act(clause: str, references: References, heard: Heard, follows_wish: bool) -> bool:
    """Whether the clause was one. After a wish, a "no" is a verdict on that: "horror? no thanks"."""
    said, mentions = references.as_said(clause), references.within(clause)
    if (act := _match(_ACTS, said)) and not (follows_wish and act[0] == "no"):
        count = act[1].groupdict().get("count")
        if not count or number_of(count):
            heard.acts.add(act[0])
            heard.count = number_of(count) if count else heard.count
            return True
    if verdict := _match(_VERDICTS, references.as_signs(clause)):
        if verdict[0] == "picked" and not mentions[0].is_listed:
            return False
        earlier = [own for _, own in heard.verdicts[-1:]]  # "I've seen Heat and loved it"
        heard.verdicts.append((verdict[0], [*mentions, *earlier, Mention(verdict[1][0], [])][0]))
        return True
    if about := _match(_SUBJECTS, said):
        heard.subjects.append((about[0], next(filter(None, about[1].groups())), said.strip()))
    return bool(about)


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


def _match(table: Mapping[str, re.Pattern[str]], clause: str) -> tuple[str, re.Match[str]] | None:
    forms = _forms(_plain(clause)) if len(clause) <= LONGEST_CLAUSE else ()
    return next(
        ((name, found) for form in forms for name, entry in table.items() if (found := entry.fullmatch(form))), None
    )


def _forms(clause: str) -> Iterator[str]:
    """The clause, and then with fewer and fewer of its opening and closing words."""
    while True:
        yield (form := clause)
        while (shorter := _CLOSING.sub("", form)) != form:
            yield (form := shorter)
        if (shorter := _OPENING.sub("", clause)) == clause:
            return
        clause = shorter


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[@$€£]?\w+(?:[.,]\d+)*|[@$€£]", fold(text)))
