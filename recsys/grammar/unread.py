"""Times and people that a request describes and doesn't name: "the year I turned ten", "the guy who played Rocky".

They take arithmetic or knowledge, which the grammar lacks. It finds them so that the answer can say so.
"""

import re

from .phrases import Phrase, Tokens
from .vocabulary import Vocabulary

_DESCRIBED_TIME = re.compile(
    r"""\b(?:
      (?:from|in|of|before|after|since|around|during|out)\ (?:the|my|our|his|her|their)\ (?:\w+\ ){0,3}
        (?:years?|decade|century|era|time\ of|anniversary|childhood|youth|teens|reign|presidency)
    | (?:the|same)\ (?:year|decade|summer|century)\ (?!(?:is|and|or|but|doesnt|should|must)\b)[a-z]+
    | (?:from|since|released|made|published|written|out|than)\ (?:back\ |around\ )?(?:when|while|during)
    | (?:from|released|made|published|written|out)\ (?:just\ |right\ )?(?:before|after|since)\ [a-z]+
    | (?:older|newer|younger)\ than\ (?:me|i|my|we|us) | as\ old\ as | same\ age | birth\ year
    )\b(?!\ \#)  # but not "from the year 1999"
    | \b\w+\ (?:years?|decades?|century)\ (?:before|after|earlier|later)\b  # ten years before 2010
    | \b(?:years?|decades?|third|quarter|turn|dawn|close)\ of\ (?:the\ )?(?:\#|century|millennium)  # a part of a period
    """,
    re.VERBOSE,
)
_DESCRIBED_PERSON = re.compile(
    r"""\b(?:
      (?:by|with|starring|featuring|from)\ (?:the|that)\ (?:\w+\ )?(?:guy|man|woman|lady|person|people|one)
        \ (?:who|that|from|behind)
    | (?:the|that)\ (?:\w+\ )?(?:actor|actress|director|author|writer|creator|star)\ (?:who|that|of|from|behind)
    | whoever\ (?:directed|wrote|made|played|plays|starred|created|won)
    | (?:by|starring)\ the\ \w+\ of
    )\b
    """,
    re.VERBOSE,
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
        if phrase.kind in ("title", "quantity"):
            # The comparator stays, for "ten years before 2010".
            start = phrase.first + (tokens.word(phrase.first) in ("before", "after"))
            words[start - first : phrase.end - first] = ["#"] * (phrase.end - start)
    return words
