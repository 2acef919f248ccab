"""The words of a request that no column gives a meaning to: what to search for, and what to avoid."""

from itertools import groupby, pairwise

from typing_extensions import TypedDict

from ...core.notes import Note, note
from ..catalog.filters import Constraint, make_constraint, match_value
from ..text.tokens import STOP_WORDS
from .circumstances import is_asking, select_topical
from .joined_words import list_respellings
from .lexicon import WORD_SETS
from .phrases import Phrase, Stance, Tokens
from .vocabulary import Vocabulary

_UNWANTED_STANCES = (Stance.REJECTED, Stance.ALLOWED, Stance.BACKGROUND)
_UNSEARCHED_KINDS = ("person", "quantity", "title", "unchecked", "medium", "mood", "occasion", "not")
_SEPARATOR_KINDS = (".", "-", "but")
_WORDS_AFTER_FREE = ("of", "from", "shipping", "delivery", "range", "standing")
MAX_EXCLUDED_TOKENS = 2
"""A longer refusal is too vague to rule items out by."""


class Wording(TypedDict):
    """A request in its user's own words, less what it refuses and what filters stand for.

    The query is clipped to keywords, which suits an inverted index. An encoder needs the sentence:
    of "somewhere to put all my books", the query keeps only "put".
    """

    query: str
    """The query that it is the wording of."""
    sentence: str
    """Every clause that describes something: "my back hurts, something better to sit on"."""
    focus: str
    """The clauses among them that do the asking: "something better to sit on"."""
    topic: str
    """The keywords that say what the item is, or is about: the "dog" of "a dog movie to kill some
    time". Required values are left out. It is empty if the words tell only of the user, as in "what
    would blow my mind?"."""


class FreeText:
    """The free text of one request. `phrases` are all its phrases, with their final stances."""

    def __init__(self, phrases: list[Phrase], tokens: Tokens, vocabulary: Vocabulary) -> None:
        self._tokens = tokens
        self._vocabulary = vocabulary
        self._catalog = vocabulary.catalog
        self._clauses = [list(clause) for _, clause in groupby(phrases, lambda phrase: phrase.clause)]
        self._wanted = [phrase for phrase in phrases if phrase.stance not in _UNWANTED_STANCES]
        runs = groupby(phrases, self._is_avoided)
        self._avoided_runs = [list(run) for is_avoided, run in runs if is_avoided]

    def build_query(self, in_full: bool) -> str:
        """Return the text to search for: "courtroom drama" for "I want a courtroom drama film".

        It is empty if the constraints say it all, unless `in_full` is set.
        """
        if not in_full and not any(map(self._is_descriptive, self._wanted)):
            return ""
        searched: list[Phrase] = []
        for _, clause in groupby(self._wanted, lambda phrase: phrase.clause):
            searched += self._select_searched(list(clause))
        return self._quote_phrases(searched)

    def build_wording(self, query: str) -> Wording:
        """Return the wording of the request with this query. Its texts are empty if nothing is described."""
        described, asked, topics = [], [], []
        topical_phrases = select_topical(self._clauses, self._tokens)
        for clause in self._clauses:
            spoken = self._select_spoken(clause)
            if not any(map(self._is_descriptive, spoken)):
                continue
            text = self._quote_phrases(spoken).strip(", ")
            described.append(text)
            topical = [phrase for phrase in spoken if phrase in topical_phrases and not self._is_filter(phrase)]
            if any(map(self._is_descriptive, topical)):
                topics.append(self._quote_phrases(self._select_searched(topical)))
            if is_asking(clause, self._tokens):
                asked.append(text)
        return {
            "query": query,
            "sentence": ", ".join(described),
            "focus": ", ".join(asked or described),
            "topic": ", ".join(topics),
        }

    def unparsed_words(self) -> list[str]:
        """Return the plain words that might still ask for a value, such as "courtroom".

        The words of a title don't, and none does in a request that describes a plot.
        """
        if any(phrase.kind == "about" or phrase.stance is Stance.PLOT for phrase in self._wanted):
            return []
        words = []
        for phrase in self._wanted:
            is_single_word = phrase.kind == "word" and phrase.end == phrase.first + 1
            if is_single_word and self._is_descriptive(phrase):
                words.append(self._tokens.word(phrase.first))
        return words

    def avoided_texts(self) -> list[str]:
        """Return each run of rejected plain words: "creepy clowns" for "no creepy clowns"."""
        return [self._tokens.quote(run[0].first, run[-1].end) for run in self._avoided_runs]

    def build_exclusions(self) -> tuple[list[Constraint], list[Note]]:
        """Return constraints for the avoided texts that can rule items out, and notes on the rest.

        A text can if it is plainly refused, as in "no clowns", and some item's text has its words.
        """
        fields = ["title", *self._catalog.prose_columns]
        constraints, notes = [], []
        for word in self._find_absent_words():
            text = self._tokens.quote(word.first, word.end)
            if match_value(self._catalog, fields, text).any():
                constraints.append(
                    make_constraint(fields, "none", [text], self._tokens.quote(word.first, word.end + 1))
                )
        for run, text in zip(self._avoided_runs, self.avoided_texts(), strict=True):
            cue = run[0].cue or run[0]
            source = self._tokens.quote(min(cue.first, run[0].first), max(cue.end, run[-1].end))
            texts = self._list_mentioned_spellings(text, fields) if self._is_plain_refusal(cue, run) else []
            if texts:
                constraints.append(make_constraint(fields, "none", texts, source))
            else:
                message = f"“{source}” was not checked. Items that sound like it rank lower."
                notes.append(note("not_checked", message))
        return constraints, notes

    def _list_mentioned_spellings(self, text: str, fields: list[str]) -> list[str]:
        """Return the ways in which items write a text: "rain coats", "raincoats"."""
        spellings = [text, *list_respellings(text, self._catalog, self._vocabulary.spellings)]
        return [spelling for spelling in spellings if match_value(self._catalog, fields, spelling).any()]

    def _find_absent_words(self) -> list[Phrase]:
        """Return the "soy" of "soy free candles". It is still searched for, since items say "soy-free" too."""
        absent = []
        for phrase in self._wanted:
            precedes_free = self._tokens.word(phrase.end) == "free"
            starts_other_phrase = self._tokens.word(phrase.end + 1) in _WORDS_AFTER_FREE
            is_text = phrase.kind == "word" or phrase.is_unreliable
            if is_text and precedes_free and not starts_other_phrase and self._is_descriptive(phrase):
                absent.append(phrase)
        return absent

    def _select_spoken(self, clause: list[Phrase]) -> list[Phrase]:
        """Return a clause without its opening "I need", its refusals, and its people, years and titles."""
        unwanted = [phrase for phrase in clause if phrase.stance in _UNWANTED_STANCES]
        skipped = [*unwanted, *(phrase.cue for phrase in unwanted)]
        spoken: list[Phrase] = []
        for phrase in clause:
            if phrase.kind == "want" and not any(map(self._is_content, spoken)):
                spoken = []
            elif phrase in skipped or phrase.kind in _SEPARATOR_KINDS:
                continue
            elif phrase.kind not in _UNSEARCHED_KINDS or phrase.kind == "medium" or phrase.stance is Stance.PLOT:
                spoken.append(phrase)
        return spoken

    def _is_filter(self, phrase: Phrase) -> bool:
        is_preferred = phrase.stance is Stance.ASIDE  # the "war" of "a war veteran"
        return phrase.kind == "value" and not (is_preferred or self._is_descriptive(phrase))

    def _is_content(self, phrase: Phrase) -> bool:
        return phrase.kind == "value" or self._is_descriptive(phrase)

    def _select_searched(self, clause: list[Phrase]) -> list[Phrase]:
        """Return a clause from its first descriptive phrase to its last, less people, years and titles."""
        # The "long" of "long sleeves" is no running time, but a part of the name.
        name_parts = []
        for phrase, following in pairwise(clause):
            if phrase.kind == "unchecked" and following.is_unreliable:
                name_parts.append(phrase)
        descriptive = [index for index, phrase in enumerate(clause) if self._is_content(phrase) or phrase in name_parts]
        if not descriptive:
            return []
        return [
            phrase
            for phrase in clause[descriptive[0] : descriptive[-1] + 1]
            if phrase.kind not in _UNSEARCHED_KINDS or phrase.stance is Stance.PLOT or phrase in name_parts
        ]

    def _quote_phrases(self, phrases: list[Phrase]) -> str:
        """Join the phrases' text. Neighbours are quoted together, so "1080p" and "clip-in" stay whole."""
        spans: list[list[int]] = []
        for phrase in phrases:
            if spans and phrase.first <= spans[-1][1]:
                spans[-1][1] = phrase.end
            else:
                spans.append([phrase.first, phrase.end])
        text = " ".join(self._tokens.quote(first, end) for first, end in spans)
        return " ".join(text.split()).replace(" ,", ",")

    def _is_plain_refusal(self, cue: Phrase, run: list[Phrase]) -> bool:
        """Tell "no clowns" and "I don't like olives" from "not too salty" and "doesn't take effort"."""
        lead = set(self._tokens.words[cue.first : run[0].first])
        refuses = cue.kind != "dont" or bool(lead & WORD_SETS.refusing_verbs)
        is_short = run[-1].end - run[0].first <= MAX_EXCLUDED_TOKENS
        return refuses and is_short and not lead & WORD_SETS.degrees

    def _is_avoided(self, phrase: Phrase) -> bool:
        is_text = phrase.kind == "word" or phrase.is_unreliable
        return phrase.stance is Stance.REJECTED and is_text and self._is_descriptive(phrase)

    def _is_descriptive(self, phrase: Phrase) -> bool:
        """Return whether a phrase says something that no constraint does: "sharks", "slasher"."""
        if phrase.kind == "value":
            is_narrower = self._tokens.singulars[phrase.end - 1] in WORD_SETS.narrower
            return phrase.is_unreliable or phrase.stance is Stance.PLOT or is_narrower
        if phrase.kind == "word":
            return phrase.end > phrase.first + 1 or self._tokens.word(phrase.first) not in STOP_WORDS
        return phrase.stance is Stance.PLOT
