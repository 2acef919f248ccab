"""The words that stand for a catalogue's values: "comedies", "north face", "vegan", "in French"."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import NamedTuple, Self

from ..catalog.catalog import Catalog
from ..catalog.filters import match_value
from ..text.tokens import singularize, split_words
from ..text.word_frequency import is_common_word
from .joined_words import join_words_key
from .lexicon import (
    COMPOUND_VALUES,
    CUES,
    LANGUAGE_CODES,
    SORT_WORDS,
    SYNONYMS,
    WORD_SETS,
    WordKey,
    to_word_key,
)
from .phrases import Tokens
from .scales import Scale, list_size_aliases

_MEDIA = {word.removesuffix("s") for word in WORD_SETS.media}
_MAX_NAME_LENGTH = 2000
"""No request can hold a longer value, so it has no aliases. A filter still finds it."""


class ValueMatch(NamedTuple):
    """What an alias stands for: any of these values, in any of these fields."""

    fields: tuple[str, ...]
    values: list


AliasTable = dict[WordKey, list[ValueMatch]]
"""From words in the singular to matches that must all hold. Most have one, and "romcom" has two."""


class ValueAliases:
    """The aliases of one catalogue's values.

    `lowercase_words` are the words that the catalogue's prose writes in lower case, and `scales` its ordered columns.
    """

    def __init__(self, catalog: Catalog, lowercase_words: set[str], scales: list[Scale]) -> None:
        self._catalog = catalog
        self._lowercase_words = lowercase_words
        self.unambiguous: AliasTable = {}
        self.ambiguous: AliasTable = {}
        """Words that are values only in the right context: the size M, the brand Next."""
        self.brand_fields = [field for field in catalog.label_columns if WORD_SETS.makers & set(to_word_key(field))]
        for field, (yes_values, no_values) in catalog.flag_columns.items():
            self._add_flag(field, yes_values, no_values)
        for field in catalog.label_columns:
            for name in catalog.rows_by_value[field]:
                self._add_label(field, name)
        self._add_short_names()
        self._add_indirect_aliases(scales)
        self.keys_by_joined = self._index_joined_keys(
            {field: catalog.rows_by_value[field] for field in catalog.label_columns}
        )
        """The key of each value by its words run together, which finds it however it is spaced."""

    def extend(self, catalog: Catalog, new_names: Mapping[str, Sequence[str]], scales: list[Scale]) -> Self:
        """Return the aliases of a later version of the catalogue, given each label column's new values."""
        extended = copy(self)
        extended._catalog = catalog
        extended.unambiguous = dict(self.unambiguous)
        extended.ambiguous = dict(self.ambiguous)
        for field, names in new_names.items():
            for name in names:
                extended._add_label(field, name)
        if not new_names.keys().isdisjoint(catalog.facet_columns):
            extended._add_indirect_aliases(scales)
        extended.keys_by_joined = extended._index_joined_keys(new_names) | self.keys_by_joined
        return extended

    def _add_indirect_aliases(self, scales: list[Scale]) -> None:
        """Add the words that stand for a value without being its name: parts, sizes, languages and synonyms."""
        catalog = self._catalog
        for field in catalog.facet_columns:
            if field in catalog.label_columns and field not in self.brand_fields:
                self._add_name_parts(field)
        for scale in scales:
            for key, names in list_size_aliases(scale):
                self._add_size(key, scale.field, names)
        for field in catalog.rows_by_value:
            if {"language", "lang"} & set(split_words(field)):
                self._add_languages(field)
        self._add_synonyms()
        self._add_compounds()

    def merge_values(self, keys: list[WordKey]) -> ValueMatch | None:
        """Return one match for those of the keys that are values, or None if none is.

        Values in other fields than the first one's are left out.
        """
        matches = []
        for key in keys:
            entry = self.unambiguous.get(tuple(map(singularize, key)))
            if entry:
                matches.append(entry[0])
        if not matches:
            return None
        fields = matches[0].fields
        values = []
        for match in matches:
            if match.fields == fields:
                values += match.values
        return ValueMatch(fields, list(dict.fromkeys(values)))

    def _add_flag(self, field: str, yes_values: list, no_values: list) -> None:
        """Let a column of yes and no be asked for by its name: "vegan" for `is_vegan`."""
        full_key = to_word_key(field)
        words = [word for word in split_words(field) if word not in WORD_SETS.flag_words]
        short_key = tuple(map(singularize, words))
        keys = [full_key, short_key]
        if full_key[-1:] == ("free",) and len(short_key) > 1:
            # For `gluten_free`, "no gluten" is yes and "gluten" is no.
            ingredient = short_key[:-1]
            keys += [("no", *ingredient), ("without", *ingredient)]
            self.unambiguous.setdefault(ingredient, [ValueMatch((field,), no_values)])
        for key in filter(None, keys):
            self.unambiguous.setdefault(key, [ValueMatch((field,), yes_values)])

    def _add_label(self, field: str, name: str) -> None:
        if len(name) > _MAX_NAME_LENGTH:
            return
        for key in self._list_label_keys(field, name):
            if self._is_ambiguous(field, name, key):
                _add_alias(self.ambiguous, key, field, [name])
            else:
                _add_alias(self.unambiguous, key, field, [name])

    def _list_label_keys(self, field: str, name: str) -> list[WordKey]:
        """Return the ways to type a value: "marks and spencer", "north face", "acer" for Acer Inc."""
        # A request's tokens cut "3M" and "H&M" up differently from `to_word_key`.
        tokenized = tuple(word for word in Tokens(name).singulars if word not in ".,:")
        spelled_out = tuple("and" if word == "&" else word for word in tokenized)
        keys = [to_word_key(name), tokenized, spelled_out]
        if field in self.brand_fields:
            words = split_words(name)
            while len(words) > 1 and words[-1] in WORD_SETS.company_words:
                words.pop()
                keys.append(tuple(map(singularize, words)))
        return [_drop_article(key) for key in dict.fromkeys(keys) if key]

    def _is_ambiguous(self, field: str, name: str, key: WordKey) -> bool:
        """Return whether an alias has another use too: the sizes M and 8, the brands Next and Mango."""
        text = "".join(key)
        if self._is_medium(field, name):
            return False
        if len(text) == 1 or text.isdigit() or tuple(split_words(name)) in CUES:
            return True
        if field in self.brand_fields and len(key) == 1:
            return key in CUES or self._describes_other_brands(field, name, key[0])
        return False

    def _is_medium(self, field: str, name: str) -> bool:
        """Return whether a value tells one medium from another, as Movie does beside TV Show."""
        catalog = self._catalog
        is_kind = field in catalog.facet_columns and catalog.column_types[field] == "category"
        return is_kind and len(catalog.rows_by_value[field]) > 1 and name.casefold().removesuffix("s") in _MEDIA

    def _describes_other_brands(self, field: str, name: str, word: str) -> bool:
        """Return whether a brand is a plain word in the text of others' items: "a mango print"."""
        if not (is_common_word(word) or word in self._lowercase_words):
            return False
        has_word = match_value(self._catalog, ["title", *self._catalog.prose_columns], word)
        is_of_brand = match_value(self._catalog, [field], name)
        return bool((has_word & ~is_of_brand).any())

    def _add_short_names(self) -> None:
        """Let a rare first word stand for its value: "Tolliver" for "Tolliver Sound Lab".

        For a brand, a rare last word will do too.
        """
        catalog = self._catalog
        values_by_word: dict[str, set[str]] = defaultdict(set)
        for key, (match, *_) in self.unambiguous.items():
            words = key if match.fields[0] in self.brand_fields else key[:1]
            values = str(match.values)
            for word in words:
                values_by_word[word].add(values)
        long_names = {key: matches for key, matches in self.unambiguous.items() if len(key) > 1}
        for key, matches in long_names.items():
            field = matches[0].fields[0]
            if catalog.column_types[field] != "category" or field not in catalog.label_columns:
                continue
            words = (key[0], key[-1]) if field in self.brand_fields else key[:1]
            for word in words:
                is_distinctive = len(word) > 3 and len(values_by_word[word]) == 1
                if is_distinctive and not is_common_word(word) and word not in to_word_key(field):
                    self.unambiguous.setdefault((word,), matches)

    def _add_name_parts(self, field: str) -> None:
        """Let a part of a value stand for it.

        "jackets" finds "Coats & Jackets", "shoes" every kind of shoe, and "running" the one kind.
        """
        names = [name for name in self._catalog.rows_by_value[field] if len(name) <= _MAX_NAME_LENGTH]
        two_word_keys = {}
        for name in names:
            key = to_word_key(name)
            parts = name.replace(" and ", " & ").replace(", ", " & ").split(" & ")
            if len(parts) > 1:
                for part in parts:
                    if to_word_key(part) and tuple(split_words(part)) not in CUES:
                        _add_alias(self.unambiguous, to_word_key(part), field, [name])
            elif len(name.split()) == len(key) == 2 and key[:1] not in CUES:
                two_word_keys[name] = key

        head_counts = Counter(head for _, head in two_word_keys.values())
        value_keys = set(map(to_word_key, names))
        for name, (modifier, head) in two_word_keys.items():
            head_is_value = (head,) in value_keys
            head_is_shared = head_counts[head] > 1
            # A head that most values have is likely what the rest are too, without saying so.
            head_is_implied = len(names) / 2 < head_counts[head] < len(names)
            if (head_is_value or (head_is_shared and not head_is_implied)) and (head,) not in CUES:
                _add_alias(self.unambiguous, (head,), field, [name])
            is_adjective = (modifier,) in SORT_WORDS or modifier in WORD_SETS.part_of_names
            if (head_is_value or head_is_shared) and not is_adjective:
                _add_alias(self.ambiguous, (modifier,), field, [name])

    def _add_size(self, key: WordKey, field: str, names: list[str]) -> None:
        """Let "large" stand for the size L, and "XXL" for 2XL."""
        _add_alias(self.unambiguous if key in self.unambiguous else self.ambiguous, key, field, names)

    def _add_languages(self, field: str) -> None:
        """Let "in French" and "French edition" stand for the values French, fr and fre."""
        all_names = self._catalog.rows_by_value[field]
        for language, codes in LANGUAGE_CODES.items():
            names = [name for name in all_names if set(split_words(name)[:1]) & {language, *codes}]
            _add_alias(self.unambiguous, ("in", language), field, names)
            for word in ("language", "edition", "only"):
                _add_alias(self.unambiguous, (language, word), field, names)

    def _add_synonyms(self) -> None:
        """Let "funny" stand for Comedy. A word that is already an alias keeps its meaning."""
        for value_names, synonyms in SYNONYMS:
            match = self.merge_values(value_names)
            if match:
                aliases = {tuple(map(singularize, key)): [match] for key in value_names + synonyms}
                self.unambiguous = aliases | self.unambiguous

    def _index_joined_keys(self, names_by_field: Mapping[str, Iterable[str]]) -> dict[str, WordKey]:
        keys = {}
        for names in names_by_field.values():
            for name in names:
                words = split_words(name)
                key = tuple(map(singularize, words))
                if key in self.unambiguous:
                    keys[join_words_key(words)] = key  # "Sports Wear" keeps its inner "s"
        for key in self.unambiguous:
            keys.setdefault("".join(key), key)
        return keys

    def _add_compounds(self) -> None:
        """Let "romcom" stand for both Romance and Comedy."""
        for key, parts in COMPOUND_VALUES.items():
            if all((part,) in self.unambiguous for part in parts):
                self.unambiguous.setdefault(key, [self.unambiguous[(part,)][0] for part in parts])


def _drop_article(key: WordKey) -> WordKey:
    """Drop the "the" of "The North Face", where at least two words remain."""
    if key[0] == "the" and len(key) > 2:
        return key[1:]
    return key


def _add_alias(table: AliasTable, key: WordKey, field: str, names: list[str]) -> None:
    """Add the named values of a field to what a key stands for."""
    if not names:
        return
    fields, values = table.get(key, [ValueMatch((), [])])[0]
    if all(isinstance(value, str) for value in values):  # a flag of 0 and 1 can't be pooled with text
        fields = tuple(dict.fromkeys([*fields, field]))
        table[key] = [ValueMatch(fields, list(dict.fromkeys(values + names)))]
