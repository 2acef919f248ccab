"""The words that stand for a catalogue's values: "comedies", "north face", "vegan", "in French"."""

from collections import Counter, defaultdict
from typing import NamedTuple

from ..catalog.catalog import Catalog
from ..catalog.filters import having
from ..text.tokens import singular, words
from ..text.word_frequency import is_common
from .lexicon import BLENDS, CUES, LANGUAGES, LEANINGS, SETS, SIZES, SYNONYMS, Key, key_of
from .phrases import Tokens


class Value(NamedTuple):
    """What a word stands for: any of these values, in any of these fields."""

    fields: tuple[str, ...]
    values: list


Table = dict[Key, list[Value]]
"""A key stands for all the Values of its list: "romcom" has two."""


class ValueTables:
    def __init__(self, catalog: Catalog, plain_words: set[str]) -> None:
        self._catalog, self._plain_words = catalog, plain_words
        self.plain: Table = {}
        self.guarded: Table = {}
        """Words that are values only in the right company: the size M, the brand Next."""
        self.makers = [field for field in catalog.labels if SETS.makers & set(key_of(field))]
        for field, (yes, no) in catalog.flags.items():
            self._add_flag(field, yes, no)
        for field in catalog.labels:
            for name in catalog.values[field]:
                self._add_label(field, name)
        self._add_first_words()
        for field in catalog.facets:
            if field in catalog.labels and field not in self.makers:
                self._add_parts(field)
                self._add_sizes(field)
        for field in catalog.values:
            if {"language", "lang"} & set(words(field)):
                self._add_languages(field)
        for stored, asking in SYNONYMS:
            if pooled := self.pooled(stored):
                self.plain = {tuple(map(singular, key)): [pooled] for key in stored + asking} | self.plain
        for key, parts in BLENDS.items():
            if all((part,) in self.plain for part in parts):
                self.plain.setdefault(key, [self.plain[(part,)][0] for part in parts])

    def pooled(self, keys: list[Key]) -> Value | None:
        """Those of the words that are values of the catalogue."""
        found = [meaning[0] for key in keys if (meaning := self.plain.get(tuple(map(singular, key))))]
        found = [value for value in found if value.fields == found[0].fields]
        return (
            Value(found[0].fields, list(dict.fromkeys(v for value in found for v in value.values))) if found else None
        )

    def _add_flag(self, field: str, yes: list, no: list) -> None:
        """A flag is asked for by its name."""
        key = key_of(field)
        short = tuple(singular(word) for word in words(field) if word not in SETS.flag_words)
        keys = [key, short]
        if key[-1:] == ("free",) and len(short) > 1:
            keys += [("no", *short[:-1]), ("without", *short[:-1])]
            self.plain.setdefault(short[:-1], [Value((field,), no)])
        for name in filter(None, keys):
            self.plain.setdefault(name, [Value((field,), yes)])

    def _add_label(self, field: str, name: str) -> None:
        for key in self._keys(field, name):
            ordinary = len("".join(key)) == 1 or "".join(key).isdigit() or tuple(words(name)) in CUES
            if field in self.makers and len(key) == 1 and not ordinary:
                ordinary = key in CUES or self._describes_others(field, name, key[0])
            _add(self.guarded if ordinary else self.plain, key, field, [name])

    def _keys(self, field: str, name: str) -> list[Key]:
        typed = tuple(word for word in Tokens(name).singulars if word not in ".,:")  # "3M" and "H&M" are cut up
        keys = [key_of(name), typed, tuple("and" if word == "&" else word for word in typed)]
        if field in self.makers:
            parts = words(name)
            while len(parts) > 1 and parts[-1] in SETS.company_words:
                parts.pop()
                keys.append(tuple(map(singular, parts)))
        return [key[1:] if key[0] == "the" and len(key) > 2 else key for key in dict.fromkeys(keys) if key]

    def _describes_others(self, field: str, name: str, word: str) -> bool:
        """Whether it is a plain word, which items of other brands have in their text."""
        catalog = self._catalog
        if not (is_common(word) or word in self._plain_words):
            return False
        return bool((having(catalog, ["title", *catalog.prose], word) & ~having(catalog, [field], name)).any())

    def _add_first_words(self) -> None:
        """As "Tolliver" is for "Tolliver Sound Lab". Of a brand, a rare last word will do too."""
        long = {key: meaning for key, meaning in self.plain.items() if len(key) > 1}
        users: dict[str, set[str]] = defaultdict(set)
        for key, (value, *_) in self.plain.items():
            for word in key if value.fields[0] in self.makers else key[:1]:
                users[word].add(str(value.values))
        for key, meaning in long.items():
            field = meaning[0].fields[0]
            if self._catalog.kinds[field] == "category" and field in self._catalog.labels:
                for word in (key[0], key[-1]) if field in self.makers else key[:1]:
                    if len(word) > 3 and len(users[word]) == 1 and not is_common(word) and word not in key_of(field):
                        self.plain.setdefault((word,), meaning)

    def _add_parts(self, field: str) -> None:
        """So that "jackets" finds "Coats & Jackets", "shoes" every kind of shoe, and "running" the one kind."""
        names = list(self._catalog.values[field])
        compounds = {}
        for name in names:
            sides = name.replace(" and ", " & ").replace(", ", " & ").split(" & ")
            for side in sides if len(sides) > 1 else ():
                if key_of(side) and tuple(words(side)) not in CUES:
                    _add(self.plain, key_of(side), field, [name])
            if len(sides) == 1 and len(name.split()) == len(key_of(name)) == 2 and key_of(name)[:1] not in CUES:
                compounds[name] = key_of(name)
        heads = Counter(key[1] for key in compounds.values())
        for name, (modifier, head) in compounds.items():
            is_own = any(key_of(other) == (head,) for other in names)
            # A head that most values have is likely what the rest are too, without saying so.
            is_shared = heads[head] > 1 and not len(names) / 2 < heads[head] < len(names)
            if (is_own or is_shared) and (head,) not in CUES:
                _add(self.plain, (head,), field, [name])
            if (is_own or heads[head] > 1) and (modifier,) not in LEANINGS and modifier not in SETS.part_of_names:
                _add(self.guarded, (modifier,), field, [name])

    def _add_sizes(self, field: str) -> None:
        if "size" in key_of(field):
            for key, letters in SIZES.items():
                _add(self.guarded, key, field, self._catalog.spellings[field].get(letters, []))

    def _add_languages(self, field: str) -> None:
        for language, codes in LANGUAGES.items():
            names = [name for name in self._catalog.values[field] if set(words(name)[:1]) & {language, *codes}]
            for key in (("in", language), (language, "language"), (language, "edition"), (language, "only")):
                _add(self.plain, key, field, names)


def _add(table: Table, key: Key, field: str, names: list[str]) -> None:
    if names:
        fields, known = table.get(key, [Value((), [])])[0]
        if all(isinstance(value, str) for value in known):  # a flag of 0 and 1 can't be pooled with text
            table[key] = [Value(tuple(dict.fromkeys([*fields, field])), list(dict.fromkeys(known + names)))]
