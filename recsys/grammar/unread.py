"""Times and people that a request describes and doesn't name: "the year I turned ten", "the guy who played Rocky".

They take arithmetic or knowledge, which the grammar lacks. It finds them so that the answer can say so.
"""

import re

from .phrases import Phrase, Tokens
from .vocabulary import Vocabulary

_DESCRIBED_TIME = re.compile(
    r"""\b(?:
      (?:from|in|of|before|after|since|around|released|made|published|out)\ (?:the|my|our|his|her|their)\ (?:\w+\ ){0,2}
        (?:year|decade|century|era|time\ of|anniversary|childhood|youth|teens)   # from the year of the moon landing
    | (?:from|since|released|made|published|out|than)\ (?:back\ |around\ )?when  # from when I was ten
    | (?:from|released|made|published|out)\ (?:before|after)\ (?:i|we|my|the\ \w+)  # made before I was born
    | (?:older|newer|younger)\ than\ (?:me|i|my) | as\ old\ as
    | (?:the\ )?(?:same\ (?:year|decade)\ (?:as|that|i|we)|year\ (?:that\ |when\ )?(?:i|we|my|our))
    | (?:\w+\ )(?:years?|decades?|century)\ (?:before|after|earlier|later)       # ten years before 2010
    )\b(?!\ \#)                                                             # but not "from the year 1999"
    """,
    re.VERBOSE,
)
_DESCRIBED_PERSON = re.compile(
    r"\b(?:by|with|starring|featuring|from) (?:the|that) (?:\w+ )?"
    r"(?:guy|man|woman|lady|person|people|actor|actress|director|author|writer|star) (?:who|that|of|from|behind|as)\b"
    r"|\b(?:by|starring) the \w+ of\b"
)


def find_unread(clauses: list[list[Phrase]], tokens: Tokens, vocabulary: Vocabulary) -> list[str]:
    """Return the words of each time or person that a column could check, if only it were named."""
    patterns = []
    if vocabulary.numeric_columns.find_primary("year"):
        patterns.append(_DESCRIBED_TIME)
    if vocabulary.catalog.people_columns:
        patterns.append(_DESCRIBED_PERSON)
    unread = []
    for clause in clauses:
        text = " ".join(_mask_parsed(clause, tokens))
        for match in filter(None, (pattern.search(text) for pattern in patterns)):
            first = clause[0].first + text.count(" ", 0, match.start())
            if not any(phrase.kind == "about" and phrase.first < first for phrase in clause):  # in a plot, it is text
                unread.append(tokens.quote(first, clause[-1].end))
    return unread


def _mask_parsed(clause: list[Phrase], tokens: Tokens) -> list[str]:
    """Return a word for each token of the clause. Those of titles and of whole periods are blanked out."""
    first = clause[0].first
    words = [word.replace(" ", "") for word in tokens.words[first : clause[-1].end]]
    for phrase in clause:
        starts_with_comparator = tokens.word(phrase.first) in ("before", "after")  # "ten years before 2010"
        if phrase.kind == "title" or (phrase.kind == "quantity" and not starts_with_comparator):
            words[phrase.first - first : phrase.end - first] = ["#"] * (phrase.end - phrase.first)
    return words
