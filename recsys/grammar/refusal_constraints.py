"""Turning refusals into constraints.

A refusal of several things at once is a `not`. If one of them can't be checked, the refusal is widened to the others,
since showing what was refused is worse than leaving out too much. That is not done if it would rule out what the
request asks for, or all the items of a price or a period.
"""

from ...core.notes import Note, note
from ..catalog.filters import (
    Constraint,
    constraint_values,
    describe_constraint,
    make_compound,
    make_constraint,
    make_negation,
    match_constraint,
)
from ..text.titles import ARTICLES, title_key_from_words
from .constraints import ConstraintBuilder
from .free_text import MAX_EXCLUDED_TOKENS
from .joined_words import list_respellings
from .noun_phrases import introduce_topic, is_plural
from .phrases import Phrase, Stance, Tokens
from .refusals import Refusal, Slot, is_text
from .vocabulary import Vocabulary

_GENERIC_SHARE = 0.5
"""A noun that more of the items have in their text than this is a name for them all."""
_UNWANTED_STANCES = (Stance.REJECTED, Stance.ALLOWED, Stance.BACKGROUND, Stance.PLOT)


class RefusalBuilder:
    """Builds the constraints for the refusals of one request.

    Plain words that are refused alone are left to `FreeText`. Those that a constraint takes lose their stance here.

    Args:
        builder: The builder of the request's other constraints.
        phrases: All the phrases of the request, with their final stances.
        tokens: The request's tokens.
        vocabulary: The catalogue's vocabulary.
        required: The constraints of what the request asks for.

    Attributes:
        notes: What had to be assumed in the refusals that were built so far.
    """

    def __init__(
        self,
        builder: ConstraintBuilder,
        phrases: list[Phrase],
        tokens: Tokens,
        vocabulary: Vocabulary,
        required: list[Constraint],
    ) -> None:
        self.notes: list[Note] = []
        self._builder = builder
        self._phrases = phrases
        self._tokens = tokens
        self._vocabulary = vocabulary
        self._catalog = vocabulary.catalog
        self._required = required

    def build(self, refusal: Refusal) -> list[Constraint]:
        """Return the constraint that enforces a refusal, or [] if none can."""
        slots = [slot for slot in refusal.slots if not self._is_required(slot)] or refusal.slots
        exceptions = [constraint for exception in refusal.exceptions for constraint in self._build_exception(exception)]
        source = self._builder.quote_source(
            [phrase for each in (refusal, *refusal.exceptions) for phrase in each.phrases]
        )
        if len(slots) == 1 and not exceptions:
            return [constraint for phrase in slots[0] for constraint in self._build_outright(phrase, refusal, source)]
        if slots[0][0].kind == "sort":  # "no expensive headphones" is for cheap ones, and not against headphones
            self._take(slots[1:])
            return []

        nouns = [slot for slot in slots if any(map(self._is_generic_noun, slot))]
        conditions = [(slot, self._build_conditions(slot, refusal)) for slot in slots if slot not in nouns]
        checked = [slot for slot, slot_conditions in conditions if slot_conditions]
        is_widened = len(checked) < len(conditions)
        if is_widened and not any(map(self._may_widen_to, checked)):
            return []
        if not checked and not exceptions:
            return []
        self._take(nouns + checked)
        parts = [condition for _, slot_conditions in conditions for condition in slot_conditions]
        constraint = make_negation(parts + exceptions, source)
        if is_widened:
            message = f"Not all of “{source}” can be checked, so more is ruled out ({describe_constraint(constraint)})."
            self.notes.append(note("assumed", message))
        return [constraint]

    def _build_outright(self, phrase: Phrase, refusal: Refusal, source: str) -> list[Constraint]:
        """Return the constraint for "no horror", "nothing before 1995" or "no Star Wars films"."""
        if self._names_series(phrase, refusal.cue) or self._is_long_name(phrase):
            conditions = self._build_text_conditions([phrase])
        elif _is_term(phrase):
            conditions = self._builder.build_choice([phrase])
        else:
            conditions = []
        return [make_negation(conditions, source)] if conditions else []

    def _build_exception(self, exception: Refusal) -> list[Constraint]:
        """Return the constraint that holds where an exception doesn't apply. One that can't be checked never does."""
        conditions = [self._build_conditions(slot, exception) for slot in exception.slots]
        self._take(exception.slots)
        if not all(conditions):
            return []
        parts = [condition for slot_conditions in conditions for condition in slot_conditions]
        return [make_negation(parts, self._builder.quote_source(exception.phrases))]

    def _build_conditions(self, slot: Slot, refusal: Refusal) -> list[Constraint]:
        """Return the constraints that the slot's items meet, or [] if they can't be told."""
        terms = list(filter(_is_term, slot))
        conditions = self._builder.build_choice(terms) if terms else []
        texts = [phrase for phrase in slot if is_text(phrase) and not self._is_epithet(phrase, refusal)]
        conditions_on_text = self._build_text_conditions(texts)
        if conditions and conditions_on_text:
            source = self._builder.quote_source(slot)
            return [make_compound("or", [make_compound("and", conditions, source), *conditions_on_text], source)]
        return conditions or conditions_on_text

    def _build_text_conditions(self, phrases: list[Phrase]) -> list[Constraint]:
        """Return the constraint that an item's text or category has one of the phrases, or [] if no item's has."""
        if not phrases:
            return []
        fields = ["title", *self._catalog.prose_columns]
        values = []
        for phrase in phrases:
            if phrase.kind == "title" and phrase.end == phrase.first + 1:  # any plot may have the word "heat"
                fields = ["title"]
            has_article = self._tokens.word(phrase.first) in ARTICLES and phrase.end > phrase.first + 1
            text = self._tokens.quote(phrase.first + has_article, phrase.end)
            values += [text, *list_respellings(text, self._catalog, self._vocabulary.spellings)]
            if phrase.kind == "value" and phrase.fields[0] not in self._catalog.facet_columns:
                fields += phrase.fields
                values += phrase.values
        source = self._builder.quote_source(phrases)
        condition = make_constraint(list(dict.fromkeys(fields)), "any", list(dict.fromkeys(values)), source)
        return [condition] if match_constraint(self._catalog, condition).any() else []

    def _is_required(self, slot: Slot) -> bool:
        """Return whether every item meets the slot anyway, as the comedy does in "a comedy, but no romantic comedy"."""
        phrase = slot[0]
        return len(slot) == 1 and any(
            constraint["op"] in ("any", "all") and constraint_values(constraint) == phrase.values
            for constraint in self._required
        )

    def _may_widen_to(self, slot: Slot) -> bool:
        wanted = [phrase.values for phrase in self._phrases if phrase.stance not in _UNWANTED_STANCES and phrase.values]
        for phrase in slot:
            # Where no item's text says "wool", "no wool jackets" has nothing to rule out.
            is_kind_of_goods = is_plural(phrase, self._tokens) and not _is_genre_or_person(phrase)
            if phrase.kind == "quantity" or phrase.values in wanted or is_kind_of_goods:
                return False
        return True

    def _is_generic_noun(self, noun: Phrase) -> bool:
        """Return whether a phrase is a shop's name for all that it sells: most items' text has it, or none's."""
        last = noun.end - 1
        is_count_noun = self._tokens.singulars[last] != self._tokens.word(last) or self._ends_noun_phrase(noun)
        if not (self._vocabulary.has_prices and noun.kind == "word" and is_count_noun):
            return False
        if introduce_topic(self._tokens.words_before(noun.first, 2)):
            return False
        conditions = self._build_text_conditions([noun])
        if conditions:
            return bool(match_constraint(self._catalog, conditions[0]).mean() > _GENERIC_SHARE)
        name = self._builder.quote_phrase(noun)
        self.notes.append(note("assumed", f"No item mentions “{name}”, so it was taken to mean all items."))
        return True

    def _ends_noun_phrase(self, word: Phrase) -> bool:
        """Tell the "laptop" of "a laptop over 2 kg" from the "wool" of "a wool jacket"."""
        has_article = not {"a", "an"}.isdisjoint(self._tokens.words_before(word.first, 3))
        return has_article and not any(phrase.kind == "value" and phrase.first == word.end for phrase in self._phrases)

    def _is_epithet(self, phrase: Phrase, refusal: Refusal) -> bool:
        """Return whether words beside a genre or a name judge it, and don't narrow it: "no stupid horror"."""
        if phrase.kind == "title" or introduce_topic(self._tokens.words_before(phrase.first, 2)):
            return False
        return any(map(_is_genre_or_person, refusal.phrases))

    def _names_series(self, phrase: Phrase, cue: Phrase) -> bool:
        """Return whether a title stands for all that bear it: "any Rocky films", "never show me Star Wars"."""
        if phrase.kind != "title":
            return False
        tokens = self._tokens
        last = [other for other in self._phrases if other.kind == "title" and other.cue is cue][-1]
        if is_plural(last, tokens) or tokens.word(last.end) in ("series", "franchise", "stuff"):
            return True
        key = title_key_from_words(tokens.words[phrase.first : phrase.end])
        refuses_kind = tokens.word(cue.first) in ("no", "never", "nothing") or tokens.word(phrase.first - 1) == "any"
        return refuses_kind and bool(self._vocabulary.titles.find_partial(key))

    def _is_long_name(self, phrase: Phrase) -> bool:
        """Return whether words too many for `FreeText` to rule out are a name: "World War II", "lord of the rings"."""
        if phrase.kind != "word" or phrase.end - phrase.first <= MAX_EXCLUDED_TOKENS:
            return False
        if self._tokens[phrase.first].is_capitalized and self._tokens[phrase.end - 1].is_capitalized:
            return True
        return bool(
            self._vocabulary.titles.find_partial(title_key_from_words(self._tokens.words[phrase.first : phrase.end]))
        )

    def _take(self, slots: list[Slot]) -> None:
        """Keep the slots' words from being ruled out, avoided or named on their own."""
        for slot in slots:
            for phrase in self._phrases:
                if phrase.stance is Stance.REJECTED and slot[0].first <= phrase.first < slot[-1].end:
                    phrase.stance = Stance.ALLOWED
                    if phrase.kind == "title":
                        phrase.kind = "filler"


def _is_term(phrase: Phrase) -> bool:
    return phrase.kind in ("value", "person", "quantity") and not phrase.is_unreliable


def _is_genre_or_person(phrase: Phrase) -> bool:
    return phrase.kind == "person" or (_is_term(phrase) and "genre" in phrase.fields[0])
