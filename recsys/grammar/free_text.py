"""The words that no column has a meaning for: what to search for, and what to steer clear of."""

from itertools import groupby, pairwise

from ...core.notes import Note, note
from ..catalog.catalog import Catalog
from ..catalog.filters import Constraint, make_constraint, match_value
from ..text.tokens import STOP_WORDS
from .lexicon import WORD_SETS
from .phrases import Phrase, Stance, Tokens

_IDLE = (Stance.REJECTED, Stance.ALLOWED, Stance.BACKGROUND)
_NOT_SEARCHED = ("person", "quantity", "title", "unchecked", "medium", "mood", "occasion", "not")


class FreeText:
    def __init__(self, phrases: list[Phrase], tokens: Tokens, catalog: Catalog) -> None:
        self._tokens, self._catalog = tokens, catalog
        self._wanted = [phrase for phrase in phrases if phrase.stance not in _IDLE]
        runs = groupby(
            phrases, lambda p: p.stance is Stance.REJECTED and (p.is_unreliable or p.kind == "word") and self._tells(p)
        )
        self._unwanted = [list(run) for is_unwanted, run in runs if is_unwanted]

    def build_query(self, in_full: bool) -> str:
        """Each clause from its first descriptive word to its last, less the people, years and titles in between."""
        if not in_full and not any(map(self._tells, self._wanted)):
            return ""
        searched: list[Phrase] = []
        for _, members in groupby(self._wanted, lambda phrase: phrase.clause):
            clause = list(members)
            # The "long" of "long sleeves" is no running time, but a part of the name.
            names = [p for p, after in pairwise(clause) if p.kind == "unchecked" and after.is_unreliable]
            telling = [at for at, p in enumerate(clause) if p.kind == "value" or self._tells(p) or p in names]
            kept = clause[telling[0] : telling[-1] + 1] if telling else []
            searched += [p for p in kept if p.kind not in _NOT_SEARCHED or p.stance is Stance.PLOT or p in names]
        return self._as_written(searched)

    def unparsed_words(self) -> list[str]:
        """Plain words that might still ask for a value. Those of a title don't, nor any where a plot is told."""
        if any(phrase.kind == "about" or phrase.stance is Stance.PLOT for phrase in self._wanted):
            return []
        asking = [p for p in self._wanted if p.kind == "word" and p.end == p.first + 1]
        return [self._tokens.word(phrase.first) for phrase in asking if self._tells(phrase)]

    def avoided_texts(self) -> list[str]:
        return [self._tokens.quote(run[0].first, run[-1].end) for run in self._unwanted]

    def build_exclusions(self) -> tuple[list[Constraint], list[Note]]:
        """A plain refusal of a word that the catalogue uses rules out the items that use it. Others are only noted."""
        fields = ["title", *self._catalog.prose_columns]
        constraints, notes = [], []
        for run, said in zip(self._unwanted, self.avoided_texts(), strict=True):
            cue = run[0].cue or run[0]
            source = self._tokens.quote(min(cue.first, run[0].first), max(cue.end, run[-1].end))
            if self._is_plain_refusal(cue, run) and match_value(self._catalog, fields, said).any():
                constraints.append(make_constraint(fields, "none", [said], source))
            else:
                notes.append(note("not_checked", f"“{source}” was not checked. Items that sound like it rank lower."))
        return constraints, notes

    def _as_written(self, phrases: list[Phrase]) -> str:
        """Neighbours are quoted together, so that "1080p" and "clip-in" stay whole."""
        spans: list[list[int]] = []
        for phrase in phrases:
            if spans and phrase.first <= spans[-1][1]:
                spans[-1][1] = phrase.end
            else:
                spans.append([phrase.first, phrase.end])
        return " ".join(word for span in spans for word in self._tokens.quote(*span).split()).replace(" ,", ",")

    def _is_plain_refusal(self, cue: Phrase, run: list[Phrase]) -> bool:
        """True of "no clowns" and "I don't like olives"; "not too salty" and "doesn't take effort" are vaguer."""
        lead = set(self._tokens.words[cue.first : run[0].first])
        refuses = cue.kind != "dont" or bool(lead & WORD_SETS.refusing_verbs)
        return refuses and run[-1].end - run[0].first <= 2 and not lead & WORD_SETS.degrees

    def _tells(self, phrase: Phrase) -> bool:
        """Whether it says something that no constraint does."""
        if phrase.kind == "value":
            narrower = self._tokens.singulars[phrase.end - 1] in WORD_SETS.narrower
            return phrase.is_unreliable or phrase.stance is Stance.PLOT or narrower
        if phrase.kind == "word":
            return phrase.end > phrase.first + 1 or self._tokens.word(phrase.first) not in STOP_WORDS
        return phrase.stance is Stance.PLOT
