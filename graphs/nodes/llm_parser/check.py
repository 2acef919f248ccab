"""Check a model's reply against the user's words and the catalogue. An entry that fails is dropped with a note."""

from dataclasses import dataclass, field

from ....core.errors import RecgraphError
from ....core.notes import Note, note
from ....core.text import truncate
from ....recsys.catalog.diets.table import DIETS
from ....recsys.catalog.filters import Constraint, constraint_fields, flatten_constraint, is_refusal
from ....recsys.engine.base import Engine
from ....recsys.grammar.diets import build_diet_constraints
from ....recsys.grammar.quantities.sort_preferences import STRONG_SORT_WEIGHT, SortPreference
from ....recsys.text.tokens import split_words
from ....recsys.text.word_frequency import is_known_word
from .draft import Draft, Part
from .filters import build_constraints
from .quotes import collect_content_words, is_quoted, overlaps
from .reply import OPINIONS, POPULARITY, Correction, DietMention, Filter, NamedItem, Reading, Sort, Text
from .titles import match_title

MIN_PARAPHRASE_COSINE = 0.15
"""A search text that is further than this from the English words that it quotes has nothing to do with them."""
MIN_FAULTS_OF_A_GUESS = 2
"""With fewer entries that fail, a reply is never taken for a guess."""
MAX_TEXT_LENGTH = 300
_MAX_QUOTE_LENGTH = 60


@dataclass
class CheckedReading:
    """The entries of a reply that passed. Each has the user's words: a constraint as its `source`."""

    wrong: list[Part] = field(default_factory=list)
    constraints: list[Constraint] = field(default_factory=list)
    preferences: list[Constraint] = field(default_factory=list)
    diets: list[Constraint] = field(default_factory=list)
    sorts: list[tuple[str, SortPreference]] = field(default_factory=list)
    named: list[tuple[NamedItem, str]] = field(default_factory=list)
    """Each mention with the id of its item."""
    search: list[Text] = field(default_factory=list)
    avoid: list[Text] = field(default_factory=list)
    small_talk: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    applied_quotes: list[str] = field(default_factory=list)
    """The words that a filter, a diet, a sort order or a named item stands for."""
    notes: list[Note] = field(default_factory=list)

    @property
    def wish_quotes(self) -> list[str]:
        """The words that were found to ask for something."""
        return self.applied_quotes + [entry.words for entry in self.search + self.avoid] + self.unread


def check_reading(reply: Reading, draft: Draft, engine: Engine) -> CheckedReading:
    """Return what passes of a reply. That is nothing if it is a guess, or if the grammar read every word."""
    checker = _Checker(draft, engine)
    if draft.is_plain:
        return checker.checked
    checker.check_filters(reply)
    filter_faults = checker.fault_count
    checker.check_other_entries(reply)
    if _is_guess(reply, filter_faults, checker.fault_count - filter_faults):
        message = "The model's reading was dropped, since most of it doesn't fit the user's words."
        return CheckedReading(notes=[note("unsupported_constraint", message)])
    return checker.checked


def _is_guess(reply: Reading, filter_faults: int, other_faults: int) -> bool:
    """Return whether so much of a reply fails that the rest passed by chance. Bad filters alone never show that."""
    if not other_faults or filter_faults < len(reply.filters):
        return False
    # A bare quotation or a diet can hardly fail, so its passing is no evidence.
    entry_count = len([*reply.filters, *reply.wrong, *reply.sort, *reply.search, *reply.avoid])
    return filter_faults + other_faults >= max(MIN_FAULTS_OF_A_GUESS, entry_count / 2)


class _Checker:
    def __init__(self, draft: Draft, engine: Engine) -> None:
        self.checked = CheckedReading()
        self.fault_count = 0
        self._draft = draft
        self._engine = engine

    def check_filters(self, reply: Reading) -> None:
        for entry in reply.filters:
            self._check_filter(entry)

    def check_other_entries(self, reply: Reading) -> None:
        checked = self.checked
        for correction in reply.wrong:
            self._check_correction(correction)
        for sort in reply.sort:
            self._check_sort(sort)
        for mention in reply.diets:
            self._check_diet(mention)
        for item in reply.named:
            self._check_named_item(item)
        checked.search = [text for text in reply.search if self._is_supported(text)]
        checked.avoid = [text for text in reply.avoid if self._is_supported(text)]
        checked.unread = [words for words in reply.unread if self._check_quote(words)]
        for words in reply.small_talk:
            is_also_wish = any(is_quoted(words, wish) for wish in checked.wish_quotes)
            if self._check_quote(words) and not is_also_wish:
                checked.small_talk.append(words)

    def _drop(self, words: str, reason: str) -> None:
        self.fault_count += 1
        message = f"The model's reading of “{truncate(words, _MAX_QUOTE_LENGTH)}” was dropped. {reason}"
        self.checked.notes.append(note("unsupported_constraint", message))

    def _check_quote(self, words: str) -> bool:
        if not is_quoted(words, self._draft.text):
            self._drop(words, "Those are not the user's words.")
            return False
        return True

    def _check_correction(self, correction: Correction) -> None:
        if not self._check_quote(correction.words):
            return
        part = self._draft.parts.get(correction.part.strip().upper())
        corrected_words = " ".join(self._draft.spellings.get(word, word) for word in split_words(correction.words))
        if part and (not part.source or overlaps(part.source, corrected_words)):
            self.checked.wrong.append(part)
        else:
            self._drop(correction.words, "It corrects nothing that the grammar read in those words.")

    def _check_filter(self, entry: Filter) -> None:
        if not self._check_quote(entry.words):
            return
        try:
            constraints = build_constraints(entry, self._engine.catalog)
        except RecgraphError as error:
            self._drop(entry.words, truncate(str(error), MAX_TEXT_LENGTH))
            return
        self.checked.applied_quotes.append(entry.words)
        for constraint in constraints:
            if entry.stance == "prefer" or self._requires_prose(constraint):
                self.checked.preferences.append(constraint)
            else:
                self.checked.constraints.append(constraint)

    def _requires_prose(self, constraint: Constraint) -> bool:
        """Return whether it demands a word of a description, which many fitting items would lack."""
        wanted = [part for part in flatten_constraint(constraint) if not is_refusal(part)]
        fields = {field for part in wanted for field in constraint_fields(part)}
        return not is_refusal(constraint) and not fields.isdisjoint(self._engine.catalog.prose_columns)

    def _check_sort(self, sort: Sort) -> None:
        if not self._check_quote(sort.words):
            return
        catalog = self._engine.catalog
        is_column = sort.column in (catalog.column_types if sort.exact else [*catalog.number_columns])
        if not is_column and sort.column != POPULARITY:
            self._drop(sort.words, f"Items can't be ordered by “{truncate(sort.column, _MAX_QUOTE_LENGTH)}”.")
            return
        preference: SortPreference = {
            "field": sort.column if is_column else None,
            "sign": 1 if sort.descending else -1,
            "weight": 1,
        }
        if sort.exact:
            preference |= {"weight": STRONG_SORT_WEIGHT, "exact": True}
        self.checked.sorts.append((sort.words, preference))
        self.checked.applied_quotes.append(sort.words)

    def _check_diet(self, mention: DietMention) -> None:
        if not self._check_quote(mention.words):
            return
        if mention.diet not in DIETS:
            self._drop(mention.words, "That diet can't be checked.")
        elif constraints := build_diet_constraints(DIETS[mention.diet], self._engine.catalog, mention.words.strip()):
            self.checked.diets += constraints
            self.checked.applied_quotes.append(mention.words)

    def _check_named_item(self, item: NamedItem) -> None:
        if not self._check_quote(item.words):
            return
        row = match_title(item.title, self._engine)
        if item.opinion not in OPINIONS:
            self._drop(item.words, "It is malformed.")
        elif row is None:
            name = truncate(item.words, _MAX_QUOTE_LENGTH)
            self.checked.notes.append(note("unknown_item", f"“{name}” is not in the catalogue, so it guides nothing."))
        else:
            self.checked.named.append((item, self._engine.item(row).id))
            self.checked.applied_quotes.append(item.words)

    def _is_supported(self, entry: Text) -> bool:
        """Return whether a text quotes the user and, if the encoder can read the quotation, is related to it."""
        if not entry.text.strip() or not self._check_quote(entry.words):
            return False
        words = collect_content_words([entry.words])
        if words & collect_content_words([entry.text]):
            return True
        if not is_quoted(entry.text, self._draft.text):  # other words of the message are no paraphrase
            if self._draft.language or not all(map(is_known_word, words)):
                return True
            encoder = self._engine.encoder
            if encoder.encode_one(entry.words) @ encoder.encode_one(entry.text) >= MIN_PARAPHRASE_COSINE:
                return True
        self._drop(entry.words, f"“{truncate(entry.text, _MAX_QUOTE_LENGTH)}” has nothing to do with those words.")
        return False
