"""Match a title that a model wrote to the catalogue."""

from ....recsys.engine.base import Engine
from ....recsys.text.titles import split_year, title_key_from_text, to_main_title

_MAX_PARTIAL_MATCHES = 20


def match_title(text: str, engine: Engine) -> int | None:
    """Return the row of a title such as "Heat (1995)", or None if the catalogue lacks it.

    It is stricter than a user's look-up. A model writes titles in full, so a longer one is another work, unless all
    that it adds is a subtitle or the name of its series.
    """
    index = engine.title_index
    name, year = split_year(text.strip())
    key = title_key_from_text(name)
    if not key:
        return None
    rows = index.filter_by_year(index.find_exact(key), year)
    if not rows:
        partial = index.filter_by_year(index.find_partial(key), year)[:_MAX_PARTIAL_MATCHES]
        titles = engine.get_titles(partial)
        rows = [row for row, title in zip(partial, titles, strict=True) if key in _list_section_keys(title)]
    if not rows and year:
        rows = index.filter_by_year(index.find_fuzzy(key), year)
    return rows[0] if rows else None


def _list_section_keys(title: str) -> list[str]:
    """Return the keys of the parts of "Star Wars: Episode V - The Empire Strikes Back"."""
    return [title_key_from_text(section) for section in to_main_title(title).replace(" - ", ":").split(":")]
