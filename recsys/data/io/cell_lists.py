"""Splits cells that hold several values, or a path of categories, and leaves other commas alone.

A comma is as often part of one value: "Paris, France", "Renn, Adela", "Acme, Inc.", "1,200". So the
column decides, by its name and by how the parts of its cells recur.
"""

import re
from collections import Counter, defaultdict
from itertools import pairwise

import polars as pl

from .item_columns import get_words, has_word
from .samples import mostly_matches

LIST_WORDS = get_words("lists", "list_words")
_LIKELY_WORDS = get_words("lists", "likely_words")
_WHOLE_WORDS = get_words("lists", "whole_words")
_PEOPLE_WORDS = get_words("lists", "people_words")
_ONE_NAME_WORDS = get_words("lists", "one_name_words")
_PATH_WORDS = get_words("lists", "path_words")

_INNER_COMMA = rf"\([^(),]*,[^()]*\)|\\,|\d,\d{{3}}\b|,\s*(?:{'|'.join(get_words('lists', 'name_endings'))})"
"""Matches a comma that separates nothing: in brackets, escaped, in a number, or before Inc., Jr. or life dates."""
_NUMBER_LIST = r"^[\d.,\s]+$"
_LEVEL_SEPARATOR = r"\s*(?:-?>+|[\u203a\u00bb\u2192])\s*"
_MAY_BE_PATH = r"[/>\u203a\u00bb\u2192]"
_PATH = r"[\p{L}\d)]\s*(?:-?>+|[\u203a\u00bb\u2192])\s*\d*\p{L}{2}"
_ENUMERATING_NAME = r"^(?:[^,&]+, )+(?:[^,&]+)?(?:&|\band) [^,&]+$"
"""Matches what may be one name, such as "Herbs, Spices & Seasonings"."""
_STREET = (
    r"(?i)(?:^|, )\d+\w? [^,]*\b(?:st|street|rd|road|ave|avenue|lane|ln|drive|dr|blvd|way|rue|place|square)\b"
    r"|\b\d{5}\b"
)
_SURNAME = r"(?:(?i:de|del|della|di|da|du|la|le|van|von|der|den|st\.) )*[^\s,]+"
_SURNAME_FIRST = rf"^{_SURNAME}, [^,]+(?:, [JS]r\.?)?$|^[^,]+, [^\s,.]+$"
_SURELY_SURNAME_FIRST = r"^[^,]+, [^,]*\b\p{Lu}\.(?: \([^()]*\))?$|^[^,]+, .+, [^,]*\d{3}[^,]*$"
"""Matches a name that ends in an initial, or in life dates."""
_TWO_WORDS = r"^[^\s,]+, [^\s,]+$"
_FULL_NAMES = r"^(?:\p{Lu}[^\s,\d]* [^,\d]+, ){2,}\p{Lu}[^\s,\d]* [^,\d]+$"
"""Matches three or more names of two words or more."""
_SENTENCE_WORDS = re.compile(r"^(?:and|but|with|which|who|so|then|it|is|for|or|in|to|a|an|the) |[a-z]{4}[.!?](?: |$)")
_MAX_VALUE_WORDS = 5
_MIN_ROWS_TO_DOUBT_NAME = 10
_MAX_SENTENCE_SHARE = 0.15
_PATH_SAMPLE_SIZE = 2000
_MOST = 0.8
_MIN_OVERLAP = 0.2
_MIN_BRANCHING_SHARE = 0.3
_MIN_SEPARATOR_SHARE = 0.2


def split_cells(cells: pl.Series, sample: pl.Series, separator: str | None) -> pl.Series | None:
    """Split each cell at a separator, and then each path into its levels.

    Args:
        cells: A named column of text.
        sample: Some of its filled cells.
        separator: From `detect_separator`.

    Returns:
        A list of values for each cell, or None if there is neither a separator nor a path.
    """
    level_pattern = None
    if sample.str.contains(_MAY_BE_PATH).any():
        level_pattern = _detect_level_separator(_split(sample, separator).explode().drop_nulls())
    if not (separator or level_pattern):
        return None
    return _split_levels(_split(cells, separator), level_pattern)


def split_paths(lists: pl.Series) -> pl.Series:
    """Replace each value of the lists that is a path, such as "Clothing > Hoodies", with its levels."""
    return _split_levels(
        lists, _detect_level_separator(lists.drop_nulls().head(_PATH_SAMPLE_SIZE).explode().drop_nulls())
    )


def tidy_lists(lists: pl.Series) -> pl.Series:
    """Trim the values of each list, and drop those that are empty or repeated."""
    lists = lists.list.eval(pl.element().str.strip_chars())
    return lists.list.filter(pl.element() != "").list.unique(maintain_order=True)


def holds_number_lists(sample: pl.Series) -> bool:
    """Return whether cells such as "38, 40" are lists, and not numbers with a decimal comma."""
    if has_word(sample.name, LIST_WORDS):
        return sample.str.contains(r"^\d+(,\s*\d+)+$").any()
    return sample.str.contains(r"^\d+(, \d+)+$").sum() > sample.str.contains(r"\d,\d").sum()


def detect_separator(cells: pl.Series, sample: pl.Series, is_declared: bool = False) -> str | None:
    """Return the character between the values in a column's cells, or None if each holds one.

    Args:
        cells: A named column of text.
        sample: Some of its filled cells.
        is_declared: Whether the user said that it holds lists.
    """
    name = cells.name
    is_list = is_declared or has_word(name, LIST_WORDS)
    if cells.str.contains("|", literal=True).any():
        is_rare = sample.str.contains("|", literal=True).sum() < _MIN_SEPARATOR_SHARE * len(sample)
        return None if is_rare and not is_list and _is_prose(_split(sample, "|").to_list()) else "|"
    is_people = _holds_people(name)
    if is_list and not sample.str.contains("[;,]").any():
        sample = pl.concat([sample, cells.filter(cells.str.contains("[;,]")).head(len(sample))])
    if not is_list and not is_people and name.split("_")[-1] in _WHOLE_WORDS:
        return None

    semicolon_count = sample.str.contains(";", literal=True).sum()
    comma_count = int(sample.str.contains(",", literal=True).sum())
    is_surname_first = is_people and comma_count > 0 and _is_surname_first(sample)
    if semicolon_count and (is_surname_first or semicolon_count >= _MIN_SEPARATOR_SHARE * comma_count):
        return ";" if is_list or is_people or not _is_prose(_split(sample, ";").to_list()) else None
    if not comma_count:
        return None
    if is_declared:
        return ","
    if is_people:
        return None if is_surname_first else ","
    return "," if _commas_separate(sample, is_list) else None


def _split(cells: pl.Series, separator: str | None) -> pl.Series:
    if separator is None:
        return cells.str.split("\n")  # no cell has a line break by now
    if separator != ",":
        return cells.str.split(separator)
    if has_word(cells.name, LIST_WORDS) and cells.str.contains(_NUMBER_LIST).all():
        return cells.str.split(",")
    if cells.str.contains(_INNER_COMMA).any():
        lists = cells.str.extract_all(rf"(?:{_INNER_COMMA}|[^,])+")
        lists = lists.list.eval(pl.element().str.replace_all("\\,", ",", literal=True))
    else:
        lists = cells.str.split(",")
    if not _holds_people(cells.name):
        return lists
    is_one_person = cells.str.contains(_SURELY_SURNAME_FIRST)
    if not has_word(cells.name, _ONE_NAME_WORDS):
        is_one_person |= cells.str.contains(_TWO_WORDS)
    return pl.select(pl.when(is_one_person).then(_split(cells, None)).otherwise(lists).alias(cells.name)).to_series()


def _holds_people(name: str) -> bool:
    """Return whether a column is named like `book_author` or `author_names`, and not like `author_bio`."""
    return re.sub(r"(_(names?|list|s|\d+))+$", "", name).split("_")[-1] in _PEOPLE_WORDS


def _is_surname_first(sample: pl.Series) -> bool:
    """Return whether more cells are like "Renn, Adela" than are lists like "Adela Renn, Tom Vale"."""
    with_comma = sample.filter(sample.str.contains(",", literal=True))
    is_inverted = with_comma.str.contains(_SURELY_SURNAME_FIRST)
    if not has_word(sample.name, _ONE_NAME_WORDS):
        is_inverted |= with_comma.str.contains(_SURNAME_FIRST)
    has_several = with_comma.str.contains(rf"(?:^|;)\s*{_SURNAME}, [^;]+;|;\s*{_SURNAME}, ")
    return (is_inverted | has_several).sum() > len(with_comma) / 2


def _commas_separate(sample: pl.Series, is_list: bool) -> bool:
    """Return whether the commas of a column that doesn't hold people stand between values."""
    with_comma = sample.filter(sample.str.contains(",", literal=True))
    is_enumerating = with_comma.str.contains(_ENUMERATING_NAME)
    if sample.str.contains(_MAY_BE_PATH).any() and sample.str.contains(_PATH).any():
        return _commas_separate_paths(sample, is_list)
    if is_enumerating.all() and (not is_list or has_word(sample.name, _PATH_WORDS)):
        return False
    if is_list:
        return True

    plain = sample.filter(~sample.str.contains(_ENUMERATING_NAME))
    rows = [row for row in tidy_lists(_split(plain, ",")).to_list() if row]
    if all(len(row) == 1 for row in rows) or _is_prose(rows):
        return False
    if with_comma.str.contains(rf"{_STREET}|\d,\d").sum() > len(with_comma) / 2:
        return False
    last_word = sample.name.split("_")[-1]
    is_plural = last_word.endswith("s") and not last_word.endswith(("ss", "us", "is"))
    may_be_people = len(rows) >= _MIN_ROWS_TO_DOUBT_NAME and mostly_matches(sample, _SURNAME_FIRST)
    if last_word in _LIKELY_WORDS or (is_plural and not may_be_people):
        return True
    return mostly_matches(with_comma, _FULL_NAMES) or _parts_recombine(rows)


def _commas_separate_paths(sample: pl.Series, is_list: bool) -> bool:
    """Tell "Clothing > Tops, Clothing > Sale" from "Food > Herbs, Spices & Salt > Herbs"."""
    rows = tidy_lists(_split(sample, ",")).to_list()
    first_levels = [[re.split(_LEVEL_SEPARATOR, part)[0] for part in row] for row in rows if row]
    roots = {row[0] for row in first_levels}
    after_comma = [level for row in first_levels for level in row[1:]]
    if sum(level in roots for level in after_comma) > _MIN_BRANCHING_SHARE * len(after_comma):
        return True
    levels = sample.str.replace_all(_LEVEL_SEPARATOR, "\n").str.split("\n").explode()
    with_comma = levels.filter(levels.str.contains(",", literal=True))
    return is_list and with_comma.str.contains(_ENUMERATING_NAME).sum() < len(with_comma) / 2


def _is_prose(rows: list[list[str]]) -> bool:
    """Return whether the parts of the cells are long, or are pieces of sentences."""
    parts = [part.strip() for row in rows for part in row]
    if sum(len(part.split()) > _MAX_VALUE_WORDS for part in parts) > _MAX_SENTENCE_SHARE * len(parts):
        return True
    parts = [part.strip() for row in rows if len(row) > 1 for part in row]
    return sum(bool(_SENTENCE_WORDS.search(part)) for part in parts) > _MAX_SENTENCE_SHARE * len(parts)


def _parts_recombine(rows: list[list[str]]) -> bool:
    """Return whether the parts of cells combine freely, as the values of a list do.

    In an address or a name each part keeps its place: "France" never comes first, and "Leeds" is always
    followed by "England".
    """
    first_counts = Counter(row[0] for row in rows)
    later_counts = Counter(part for row in rows for part in row[1:])
    later_total = later_counts.total()
    overlap = sum(min(first_counts[part] / len(rows), count / later_total) for part, count in later_counts.items())
    if overlap >= _MIN_OVERLAP:
        return True

    lengths = Counter(map(len, rows))
    if lengths[2] > _MOST * len(rows):  # such as names, of which many share a surname
        return False
    successors = defaultdict(set)
    for row in rows:
        for part, successor in pairwise([*row, ""]):
            successors[part].add(successor)
    long_rows = [row for row in rows if len(row) > 1]
    branching_count = sum(any(len(successors[part]) > 1 for part in row[:-1]) for row in long_rows)
    return branching_count >= _MIN_BRANCHING_SHARE * len(long_rows)


def _detect_level_separator(values: pl.Series) -> str | None:
    """Return the pattern between the levels of the paths among the values, or None if they are no paths."""
    is_category = has_word(values.name, (*_PATH_WORDS, *LIST_WORDS))
    paths = values.filter(values.str.contains(_PATH) & ~values.str.contains("<", literal=True))
    if len(paths) and is_category:
        return _LEVEL_SEPARATOR
    if len(paths) > _MIN_SEPARATOR_SHARE * len(values):
        rows = paths.str.replace_all(_LEVEL_SEPARATOR, "\n").str.split("\n").to_list()
        return None if _is_prose(rows) else _LEVEL_SEPARATOR
    if not has_word(values.name, _PATH_WORDS):
        return None
    # "Audio/Video" is one name, so slashes count only where most values have them, and some share a first level.
    paths = values.filter(values.str.contains(r"\w\s*/\s*\w"))
    roots = paths.unique().str.extract(r"^\s*/?([^/]*)")
    if len(paths) > len(values) / 2 and roots.n_unique() < len(roots):
        return "/"
    return None


def _split_levels(lists: pl.Series, level_pattern: str | None) -> pl.Series:
    if level_pattern is None:
        return lists
    return lists.list.join("\n").str.replace_all(level_pattern, "\n").str.split("\n")
