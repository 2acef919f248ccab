"""The words that stand for a catalogue's values: "comedies", "north face", "vegan", "in French"."""

from collections import Counter, defaultdict
from typing import NamedTuple

from ..catalog.catalog import Catalog
from ..catalog.filters import match_value
from ..text.tokens import singularize, split_words
from ..text.word_frequency import is_common_word
from .lexicon import (
    COMPOUND_VALUES,
    CUES,
    LANGUAGE_CODES,
    SIZE_ALIASES,
    SORT_WORDS,
    SYNONYMS,
    WORD_SETS,
    WordKey,
    to_word_key,
)
from .phrases import Tokens


class ValueMatch(NamedTuple):
    """What a word stands for: any of these values, in any of these fields."""

    fields: tuple[str, ...]
    values: list


AliasTable = dict[WordKey, list[ValueMatch]]
"""A key stands for all the Values of its list: "romcom" has two."""


class ValueAliases:
    def __init__(self, catalog: Catalog, plain_words: set[str]) -> None:
        self._catalog, self._plain_words = catalog, plain_words
        self.unambiguous: AliasTable = {}
        self.ambiguous: AliasTable = {}
        """Words that are values only in the right company: the size M, the brand Next."""
        self.brand_fields = [field for field in catalog.label_columns if WORD_SETS.makers & set(to_word_key(field))]
        for field, (yes, no) in catalog.flag_columns.items():
            self._add_flag(field, yes, no)
        for field in catalog.label_columns:
            for name in catalog.rows_by_value[field]:
                self._add_label(field, name)
        self._add_first_words()
        for field in catalog.facet_columns:
            if field in catalog.label_columns and field not in self.brand_fields:
                self._add_parts(field)
                self._add_sizes(field)
        for field in catalog.rows_by_value:
            if {"language", "lang"} & set(split_words(field)):
                self._add_languages(field)
        for stored, asking in SYNONYMS:
            if pooled := self.merge_values(stored):
                self.unambiguous = {
                    tuple(map(singularize, key)): [pooled] for key in stored + asking
                } | self.unambiguous
        for key, parts in COMPOUND_VALUES.items():
            if all((part,) in self.unambiguous for part in parts):
                self.unambiguous.setdefault(key, [self.unambiguous[(part,)][0] for part in parts])

    def merge_values(self, keys: list[WordKey]) -> ValueMatch | None:
        """Those of the words that are values of the catalogue."""
        found = [meaning[0] for key in keys if (meaning := self.unambiguous.get(tuple(map(singularize, key))))]
        found = [value for value in found if value.fields == found[0].fields]
        return (
            ValueMatch(found[0].fields, list(dict.fromkeys(v for value in found for v in value.values)))
            if found
            else None
        )

    def _add_flag(self, field: str, yes: list, no: list) -> None:
        """A flag is asked for by its name."""
        key = to_word_key(field)
        short = tuple(singularize(word) for word in split_words(field) if word not in WORD_SETS.flag_words)
        keys = [key, short]
        if key[-1:] == ("free",) and len(short) > 1:
            keys += [("no", *short[:-1]), ("without", *short[:-1])]
            self.unambiguous.setdefault(short[:-1], [ValueMatch((field,), no)])
        for name in filter(None, keys):
            self.unambiguous.setdefault(name, [ValueMatch((field,), yes)])

    def _add_label(self, field: str, name: str) -> None:
        for key in self._keys(field, name):
            ordinary = len("".join(key)) == 1 or "".join(key).isdigit() or tuple(split_words(name)) in CUES
            if field in self.brand_fields and len(key) == 1 and not ordinary:
                ordinary = key in CUES or self._describes_others(field, name, key[0])
            _add(self.ambiguous if ordinary else self.unambiguous, key, field, [name])

    def _keys(self, field: str, name: str) -> list[WordKey]:
        typed = tuple(word for word in Tokens(name).singulars if word not in ".,:")  # "3M" and "H&M" are cut up
        keys = [to_word_key(name), typed, tuple("and" if word == "&" else word for word in typed)]
        if field in self.brand_fields:
            parts = split_words(name)
            while len(parts) > 1 and parts[-1] in WORD_SETS.company_words:
                parts.pop()
                keys.append(tuple(map(singularize, parts)))
        return [key[1:] if key[0] == "the" and len(key) > 2 else key for key in dict.fromkeys(keys) if key]

    def _describes_others(self, field: str, name: str, word: str) -> bool:
        """Whether it is a plain word, which items of other brands have in their text."""
        catalog = self._catalog
        if not (is_common_word(word) or word in self._plain_words):
            return False
        return bool(
            (match_value(catalog, ["title", *catalog.prose_columns], word) & ~match_value(catalog, [field], name)).any()
        )

    def _add_first_words(self) -> None:
        """As "Tolliver" is for "Tolliver Sound Lab". Of a brand, a rare last word will do too."""
        long = {key: meaning for key, meaning in self.unambiguous.items() if len(key) > 1}
        users: dict[str, set[str]] = defaultdict(set)
        for key, (value, *_) in self.unambiguous.items():
            for word in key if value.fields[0] in self.brand_fields else key[:1]:
                users[word].add(str(value.values))
        for key, meaning in long.items():
            field = meaning[0].fields[0]
            if self._catalog.column_types[field] == "category" and field in self._catalog.label_columns:
                for word in (key[0], key[-1]) if field in self.brand_fields else key[:1]:
                    if (
                        len(word) > 3
                        and len(users[word]) == 1
                        and not is_common_word(word)
                        and word not in to_word_key(field)
                    ):
                        self.unambiguous.setdefault((word,), meaning)

    def _add_parts(self, field: str) -> None:
        """So that "jackets" finds "Coats & Jackets", "shoes" every kind of shoe, and "running" the one kind."""
        names = list(self._catalog.rows_by_value[field])
        compounds = {}
        for name in names:
            sides = name.replace(" and ", " & ").replace(", ", " & ").split(" & ")
            for side in sides if len(sides) > 1 else ():
                if to_word_key(side) and tuple(split_words(side)) not in CUES:
                    _add(self.unambiguous, to_word_key(side), field, [name])
            if (
                len(sides) == 1
                and len(name.split()) == len(to_word_key(name)) == 2
                and to_word_key(name)[:1] not in CUES
            ):
                compounds[name] = to_word_key(name)
        heads = Counter(key[1] for key in compounds.values())
        for name, (modifier, head) in compounds.items():
            is_own = any(to_word_key(other) == (head,) for other in names)
            # A head that most values have is likely what the rest are too, without saying so.
            is_shared = heads[head] > 1 and not len(names) / 2 < heads[head] < len(names)
            if (is_own or is_shared) and (head,) not in CUES:
                _add(self.unambiguous, (head,), field, [name])
            if (
                (is_own or heads[head] > 1)
                and (modifier,) not in SORT_WORDS
                and modifier not in WORD_SETS.part_of_names
            ):
                _add(self.ambiguous, (modifier,), field, [name])

    def _add_sizes(self, field: str) -> None:
        if "size" in to_word_key(field):
            for key, letters in SIZE_ALIASES.items():
                _add(self.ambiguous, key, field, self._catalog.value_spellings[field].get(letters, []))

    def _add_languages(self, field: str) -> None:
        for language, codes in LANGUAGE_CODES.items():
            names = [
                name for name in self._catalog.rows_by_value[field] if set(split_words(name)[:1]) & {language, *codes}
            ]
            for key in (("in", language), (language, "language"), (language, "edition"), (language, "only")):
                _add(self.unambiguous, key, field, names)


def _add(table: AliasTable, key: WordKey, field: str, names: list[str]) -> None:
    if names:
        fields, known = table.get(key, [ValueMatch((), [])])[0]
        if all(isinstance(value, str) for value in known):  # a flag of 0 and 1 can't be pooled with text
            table[key] = [ValueMatch(tuple(dict.fromkeys([*fields, field])), list(dict.fromkeys(known + names)))]
