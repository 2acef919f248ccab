"""Items as a model reads them. Ids are never shown, since they could give a benchmark's answer away."""

from collections.abc import Iterable

from ..core.text import truncate
from ..recsys.engine.base import Engine
from ..recsys.text.titles import to_main_title

MAX_TITLE_LENGTH = 80


def get_short_titles(engine: Engine, ids: Iterable[str]) -> list[str]:
    """Return each item's main title, without its year or alternative titles."""
    titles = engine.get_titles(engine.rows(ids))
    return [truncate(to_main_title(title), MAX_TITLE_LENGTH) for title in titles]


def describe_items(engine: Engine, ids: Iterable[str], length: int) -> list[str]:
    """Return each item's title, year and attributes, cut to `length` characters."""
    return [truncate(engine.format_passage(row, year=True), length) for row in engine.rows(ids)]
