"""The role of each column of a catalogue, by which a client lays out an item and offers sorting and facets."""

import re
from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from ..graphs.runtime.resources import NO_DATA, Resources
from ..recsys.catalog.catalog import Catalog
from ..recsys.engine.base import Engine
from ..recsys.text.tokens import singularize, split_words

Role = Literal["price", "year", "rating", "description", "image", "label", "people", "flag", "number", "date", "other"]
_PRIMARY_NUMBER_ROLES: tuple[Role, ...] = ("price", "year", "rating")
_SAMPLE_SIZE = 500
_URL = re.compile(r"https?://\S", re.IGNORECASE)
_IMAGE_FILE = re.compile(r"\.(?:avif|gif|jpe?g|png|svg|webp)(?:$|[?#])", re.IGNORECASE)
_IMAGE_WORDS = {"cover", "image", "img", "photo", "picture", "poster", "thumbnail"}
_DESCRIPTION_WORDS = {"blurb", "body", "description", "overview", "plot", "summary", "synopsis"}


class Column(TypedDict):
    name: str
    role: Role
    """At most one column each is the price, the year, the rating and the description."""
    label: str
    """Its name in words, without a unit."""
    unit: str
    """What follows a number, such as " g" or " out of 5"."""
    facet: bool
    """Whether its values sort the items into groups that are worth counting."""


class Columns(TypedDict):
    columns: list[Column]
    image_origins: list[str]


def describe_columns(resources: Resources) -> list[Column]:
    """Return the data set's public columns in their order, without the title."""
    if resources.source.name == NO_DATA:
        return []
    engine = resources.engine
    catalog = engine.catalog
    roles = _assign_roles(engine)
    numeric_columns = {column.name: column for column in engine.vocabulary.numeric_columns}
    columns: list[Column] = []
    for name in list(catalog.column_types)[1:]:
        role = roles.get(name, "other")
        label = name.replace("_", " ")
        unit = ""
        if name in numeric_columns:
            label, amount = numeric_columns[name].format_name_and_amount(0)
            unit = amount.removeprefix("0")
        is_facet = role in ("label", "flag") and name in catalog.rows_by_value
        columns.append({"name": name, "role": role, "label": label, "unit": unit, "facet": is_facet})
    return columns


def _assign_roles(engine: Engine) -> dict[str, Role]:
    """Return the role of each column that has one. A later, narrower role takes the place of an earlier one."""
    catalog = engine.catalog
    numeric_columns = engine.vocabulary.numeric_columns
    roles: dict[str, Role] = {column.name: "number" for column in numeric_columns}
    roles.update(dict.fromkeys(catalog.label_columns, "label"))
    roles.update(dict.fromkeys(catalog.people_columns, "people"))
    roles.update(dict.fromkeys(catalog.flag_columns, "flag"))
    roles.update(dict.fromkeys(catalog.date_columns, "date"))
    for role in _PRIMARY_NUMBER_ROLES:
        if column := numeric_columns.find_primary(role):
            roles[column.name] = role
    link_roles = _assign_link_roles(catalog)
    texts = [name for name in catalog.columns_of_type("text", "category") if _has_word(name, _DESCRIPTION_WORDS)]
    descriptions = [name for name in (*texts, *catalog.prose_columns) if name not in link_roles]
    if descriptions:
        roles[descriptions[0]] = "description"
    return roles | link_roles


def _assign_link_roles(catalog: Catalog) -> dict[str, Role]:
    """Return "image" or "other" for each column of web addresses, judging by rows spread over the catalogue."""
    rows = np.unique(np.linspace(0, len(catalog) - 1, min(len(catalog), _SAMPLE_SIZE), dtype=int))
    sample = catalog.take(rows)
    roles: dict[str, Role] = {}
    for name in catalog.columns_of_type("text", "category", "categories")[1:]:
        cells = sample[name]
        if catalog.column_types[name] == "categories":
            cells = cells.explode()
        texts = cells.drop_nulls().to_list()
        links = [text for text in texts if _URL.match(text)]
        if 2 * len(links) > len(texts):
            is_image = _has_word(name, _IMAGE_WORDS) or any(map(_IMAGE_FILE.search, links))
            roles[name] = "image" if is_image else "other"
    return roles


def _has_word(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(map(singularize, split_words(name)))
