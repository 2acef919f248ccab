"""What a user can wish of an item, by type of column: plainly, vaguely or in other words."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....recsys.catalog.catalog import Catalog
from ....recsys.catalog.filters import Constraint, make_constraint, match_constraint
from ....recsys.grammar.units import NumericColumns
from ....recsys.text.tokens import extract_affirmed_words, extract_terms, singularize, split_words
from ..facts import FactExtractor, ItemFact, is_performer_field
from .phrasebook import Phrasebook
from .thesaurus import Section, ThesaurusEntry, look_up
from .topics import TopicFinder, add_article

_KIND_WORDS = {"genre", "category", "subcategory", "type", "kind", "style", "tag", "subject", "department"}
"""A column named so says what an item is, so that its label can be asked for bare: "I'd like comedy"."""
_AUDIENCES = {"children", "kids", "men", "women", "boys", "girls", "men's", "women's"}
_LABEL_PART_END = re.compile(r",|&|/|\band\b")
_DECADE_NAMES = {
    1920: ["the twenties"],
    1930: ["the thirties"],
    1940: ["the forties"],
    1950: ["the fifties"],
    1960: ["the sixties"],
    1970: ["the seventies"],
    1980: ["the eighties"],
    1990: ["the nineties"],
    2000: ["the noughties", "the two-thousands", "the first decade of this century"],
    2010: ["the twenty-tens", "the second decade of this century"],
    2020: ["the twenty-twenties"],
}
_FIRST_DECADE = 1800
"""Of anything older, a user knows only that it is."""
_MAX_SAMPLE_TEXTS = 5000
_ALTERNATIVE_SAMPLE_SIZE = 30


@dataclass(frozen=True)
class Wish:
    """One thing that a user can ask for, in words and in meaning."""

    field: str
    phrase: str
    """A noun phrase, such as "something from the nineties"."""
    statements: tuple[str, ...]
    """Whole sentences that say the same."""
    meaning: tuple[Constraint, ...]
    """An item fits if it meets them all."""


def match_meaning(catalog: Catalog, meaning: Iterable[Constraint]) -> np.ndarray:
    """Return a boolean mask of the items that meet all the constraints."""
    mask = np.ones(len(catalog), dtype=bool)
    for constraint in meaning:
        mask &= match_constraint(catalog, constraint)
    return mask


class CatalogSurvey:
    """What all users know of a catalogue as a whole."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.fact_extractor = FactExtractor(catalog)

    @cached_property
    def topic_finder(self) -> TopicFinder:
        """It has read the first descriptions."""
        columns = (self.catalog.column(name).head(_MAX_SAMPLE_TEXTS) for name in self.catalog.prose_columns)
        return TopicFinder(text for column in columns for text in column.drop_nulls())

    @cached_property
    def familiar_numbers(self) -> set[str]:
        """The main column of each everyday measure, such as the price or the rating. A count of reviews is none."""
        columns = NumericColumns(self.catalog)
        primaries = (columns.find_primary(dimension) for column in columns for dimension in column.dimensions)
        return {column.name for column in primaries if column and "review" not in column.words}

    @cached_property
    def labels_by_entry(self) -> dict[tuple[str, ThesaurusEntry], list[str]]:
        """For a column and an entry of the thesaurus, the labels that the entry's phrases mean."""
        labels: dict[tuple[str, ThesaurusEntry], list[str]] = {}
        for field in self.catalog.label_columns:
            for label in self.catalog.rows_by_value[field]:
                for entry in _look_up_label(label):
                    labels.setdefault((field, entry), []).append(label)
        return labels


class ItemWishes:
    """The wishes that one item meets. Each list goes from the broad to the particular."""

    def __init__(self, survey: CatalogSurvey, row: int, phrasebook: Phrasebook, rng: np.random.Generator) -> None:
        self._survey = survey
        self._catalog = survey.catalog
        self._item = survey.catalog.item(row)
        self._phrasebook = phrasebook
        self._rng = rng
        numbers = list(survey.fact_extractor.extract_numbers(self._item))
        self._numbers = [fact for fact in numbers if fact.kind == "decade" or fact.field in survey.familiar_numbers]
        self._obscure_numbers = [fact for fact in numbers if fact not in self._numbers]

    def list_plain(self) -> list[Wish]:
        """Return wishes for labels, flags, numbers and topics, in the catalogue's own words."""
        main, minor = self._split_labels(self._wish_label(field, label) for field, label in self._labels)
        numbers = [self._wish_number(fact) for fact in self._numbers]
        return self._drop_title_words([*main, *self._iter_flags(), *numbers, *self._list_nouns(), *minor])

    def list_vague(self) -> list[Wish]:
        """Return wishes that allow another label, a longer period, half of a scale, or a whole class of topics."""
        main, minor = self._split_labels(self._iter_label_choices())
        numbers = [self._wish_loose_number(fact) for fact in self._numbers]
        topics = self._list_reworded_topics("broad_topics")
        return self._drop_title_words([*main[:1], *numbers, *self._iter_exclusions(), *main[1:], *topics, *minor])

    def list_paraphrased(self) -> list[Wish]:
        """Return wishes that avoid the item's own words, wherever the thesaurus has others."""
        main, minor = self._split_labels(self._iter_reworded_labels())
        numbers = [self._wish_number(fact, reword=True) for fact in self._numbers]
        topics = self._list_reworded_topics("topics")
        return self._drop_title_words([*main, *numbers, *topics, *minor])

    def list_people(self, reword: bool = False) -> list[Wish]:
        """Return a wish for the first name in each column of people, performers first."""
        wishes = []
        for field, name in self._people:
            form = "performer" if is_performer_field(field) else "creator"
            if reword:
                form = f"reworded_{form}"
            wishes.append(self._make_wish(form, field, [name], _one_of(field, [name])))
        return self._drop_title_words(wishes)

    def list_surnames(self) -> list[Wish]:
        """Return the same with only the last names, which others may bear too."""
        wishes = []
        for field, name in self._people:
            surname = name.split()[-1]
            namesakes = [other for other in self._catalog.rows_by_value[field] if other.endswith(f" {surname}")]
            if name in namesakes and not surname.endswith("."):
                wishes.append(self._make_wish("surname", field, [surname], _one_of(field, namesakes)))
        return self._drop_title_words(wishes)

    def list_last_resorts(self) -> list[Wish]:
        """Return the labels that share a word with the title, the exact year, and the numbers that few would know."""
        labels = [self._wish_label(field, label) for field, label in self._labels]
        years = []
        for fact in self._numbers:
            year = self._item.attributes[fact.field]
            if fact.kind == "decade" and year >= _FIRST_DECADE:
                years.append(self._make_wish("period", fact.field, [f"{year:.0f}"], _between(fact.field, year, year)))
        numbers = [self._wish_number(fact) for fact in self._obscure_numbers]
        telling_labels = [wish for wish in labels if self._phrasebook.count_title_words(wish.phrase)]
        return [*telling_labels, *self._drop_title_words([*years, *numbers])]

    @cached_property
    def _labels(self) -> list[tuple[str, str]]:
        """Each column and label: what the item is before what it is like, and the commonest first."""
        pairs = [
            (field, label)
            for field in self._catalog.label_columns
            for label in self._item.text_values(field)
            if _is_label(label)
        ]
        return sorted(pairs, key=lambda pair: (not _is_kind_field(pair[0]), -self._count_items(*pair)))

    @cached_property
    def _people(self) -> list[tuple[str, str]]:
        fields = sorted(self._catalog.people_columns, key=is_performer_field, reverse=True)
        return [(field, name) for field in fields for name in self._item.text_values(field)[:1] if name.strip()]

    def _split_labels(self, wishes: Iterable[Wish]) -> tuple[list[Wish], list[Wish]]:
        """Return each column's broadest and narrowest label, and the rest. People don't recite five genres."""
        by_field: dict[str, list[Wish]] = {}
        for wish in self._drop_title_words(wishes):
            by_field.setdefault(wish.field, []).append(wish)
        main = []
        minor = []
        for broadest, *narrower in by_field.values():
            main += [broadest, *narrower[-1:]]
            minor += narrower[:-1]
        return main, minor

    def _count_items(self, field: str, label: str) -> int:
        return len(self._catalog.rows_by_value[field][label])

    def _wish_label(self, field: str, label: str) -> Wish:
        meaning = _one_of(field, [label])
        if not _is_kind_field(field):
            return self._make_wish("label", field, [label, add_article(label)], meaning)
        words = " ".join(word.lower() if word.istitle() else word for word in label.replace("&", "and").split())
        if label.lower() in _AUDIENCES:
            return self._make_wish("audience", field, [label.lower().removesuffix("'s")], meaning)
        return self._make_wish("kind", field, [words], meaning)

    def _iter_flags(self) -> Iterator[Wish]:
        for field, (yes_values, _) in self._catalog.flag_columns.items():
            if self._item.attributes.get(field) in yes_values:
                yield self._make_wish("flag", field, [], _one_of(field, yes_values))

    def _iter_label_choices(self) -> Iterator[Wish]:
        """Yield a choice between each label and another, which comes from the items that have the label before."""
        rows = np.arange(len(self._catalog))
        used: list[str] = []
        for field, label in self._labels:
            if other := self._draw_other_label(field, label, rows, used):
                used.append(other)
                choices = sorted([label, other])  # so that their order doesn't tell which is true
                phrases = [self._wish_label(field, choice).phrase for choice in choices]
                yield self._make_wish("either", field, phrases, _one_of(field, choices))
            rows = self._catalog.rows_by_value[field][label]

    def _iter_exclusions(self) -> Iterator[Wish]:
        """Yield a wish against a label that often goes with the item's first."""
        for field, label in self._labels[:1]:
            if other := self._draw_other_label(field, label, self._catalog.rows_by_value[field][label], ()):
                meaning = [make_constraint([field], "none", [other], "")]
                yield self._make_wish("exclusion", field, [self._wish_label(field, other).phrase], meaning)

    def _draw_other_label(self, field: str, label: str, rows: np.ndarray, used: Sequence[str]) -> str | None:
        """Return a label that some of these rows have and the item lacks, about as common as `label`."""
        sample = self._rng.choice(rows, _ALTERNATIVE_SAMPLE_SIZE)
        others = {other for row in sample for other in self._catalog.item(row).text_values(field) if _is_label(other)}
        others -= {*self._item.text_values(field), *used}
        count = self._count_items(field, label)
        ranked = sorted(others, key=lambda other: (abs(math.log(self._count_items(field, other) / count)), other))
        if not ranked:
            return None
        return self._phrasebook.choose(ranked[:3])

    def _iter_reworded_labels(self) -> Iterator[Wish]:
        for field, label in self._labels:
            for entry in _look_up_label(label)[:1]:
                meaning = _one_of(field, self._survey.labels_by_entry[field, entry])
                yield self._make_wish("kind", field, [self._phrasebook.choose(entry.phrases)], meaning)

    def _wish_number(self, fact: ItemFact, reword: bool = False) -> Wish:
        low, high = fact.values
        meaning = _between(fact.field, low, high)
        if fact.kind == "range":
            values = self._catalog.number_columns[fact.field]
            form = "range"
            if low == np.nanmin(values):
                form = "maximum"
            elif high == np.nanmax(values):
                form = "minimum"
            if reword:
                form = f"reworded_{form}"
            return self._make_wish(form, fact.field, [f"{low:,.10g}", f"{high:,.10g}"], meaning)
        if low < _FIRST_DECADE:
            meaning = [make_constraint([fact.field], "max", _FIRST_DECADE - 1, "")]
            return self._make_wish("period", fact.field, [f"before {_FIRST_DECADE}"], meaning)
        period = f"the {low}s"
        if reword:
            period = self._phrasebook.choose(_DECADE_NAMES.get(low, [period]))
        return self._make_wish("period", fact.field, [period], meaning)

    def _wish_loose_number(self, fact: ItemFact) -> Wish:
        field = fact.field
        values = self._catalog.number_columns[field]
        if fact.kind == "range":
            median = float(np.nanmedian(values))
            if self._item.attributes[field] <= median:
                return self._make_wish("half", field, ["low"], [make_constraint([field], "max", median, "")])
            return self._make_wish("half", field, ["high"], [make_constraint([field], "min", median, "")])
        decade = fact.values[0]
        if decade < _FIRST_DECADE:
            return self._wish_number(fact)
        is_latest = decade + 10 > np.nanmax(values)
        start = decade - 10 if is_latest or self._rng.random() < 0.5 else decade
        last_year_by_period = {
            f"the {start}s or {start + 10}s": start + 19,
            f"the {start}s or the decade after": start + 19,
            f"the years {start} to {start + 20}": start + 20,
            f"{start + 10}, give or take ten years": start + 20,
        }
        period = self._phrasebook.choose(list(last_year_by_period))
        return self._make_wish("period", field, [period], _between(field, start, last_year_by_period[period]))

    def _list_nouns(self) -> list[Wish]:
        wishes = []
        for field in self._catalog.prose_columns:
            topics = self._survey.topic_finder.find_topics(self._item.attributes.get(field, ""))
            for noun, phrase in topics.items():
                wishes.append(self._make_wish("topic", field, [phrase], _one_of(field, [noun])))
        return self._sort_commonest_first(wishes)

    def _list_reworded_topics(self, section: Section) -> list[Wish]:
        wishes = []
        for field in self._catalog.prose_columns:
            text = self._item.attributes.get(field, "")
            # Most words with a capital are names.
            words = extract_affirmed_words(" ".join(word for word in text.split() if word.islower()))
            entries = dict.fromkeys(filter(None, (look_up(section, word) for word in words)))
            for entry in entries:
                used_terms = set(extract_terms(text)).intersection(extract_terms(" ".join(entry.words)))
                if phrases := [phrase for phrase in entry.phrases if used_terms.isdisjoint(extract_terms(phrase))]:
                    phrase = self._phrasebook.choose(phrases)
                    wishes.append(self._make_wish("topic", field, [phrase], _one_of(field, entry.words)))
        return self._sort_commonest_first(wishes)

    def _sort_commonest_first(self, wishes: list[Wish]) -> list[Wish]:
        return sorted(wishes, key=lambda wish: -match_meaning(self._catalog, wish.meaning).sum())

    def _make_wish(self, form: str, field: str, values: Sequence[str], meaning: Sequence[Constraint]) -> Wish:
        phrase, statements = self._phrasebook.word_wish(form, field, values)
        return Wish(field, phrase, statements, tuple(meaning))

    def _drop_title_words(self, wishes: Iterable[Wish]) -> list[Wish]:
        count = self._phrasebook.count_title_words
        # Nearly every phrase starts with "something", which tells nothing of a title that has it.
        return [wish for wish in wishes if not count(wish.phrase.removeprefix("something"))]


def _one_of(field: str, values: Sequence[str]) -> list[Constraint]:
    return [make_constraint([field], "any", list(values), "")]


def _between(field: str, low: float, high: float) -> list[Constraint]:
    return [make_constraint([field], "min", low, ""), make_constraint([field], "max", high, "")]


def _is_kind_field(field: str) -> bool:
    return not _KIND_WORDS.isdisjoint(map(singularize, split_words(field)))


def _is_label(value: str) -> bool:
    """Return False for what stands for an empty cell, such as "(no genres listed)"."""
    return bool(value.strip()) and not value.startswith("(")


def _look_up_label(label: str) -> list[ThesaurusEntry]:
    """Return the entries for what a label names: for "Wall Lamps & Sconces", those of "lamps" and "sconces"."""
    parts = (split_words(part.replace("-", "")) for part in _LABEL_PART_END.split(label))
    entries = (look_up("labels", words[-1]) for words in parts if words)
    return list(dict.fromkeys(filter(None, entries)))
