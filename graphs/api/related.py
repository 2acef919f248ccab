"""The items that go with one item: those like it, and those bought with it."""

from collections.abc import Sequence
from typing import Any

from ...recsys.catalog.filters import Constraint
from ..context import Context


def similar_items(
    data: str,
    item: str,
    k: int = 10,
    *,
    user: str | None = None,
    filters: Sequence[Constraint] = (),
    exclude: Sequence[str] = (),
    offset: int = 0,
    seen: str = "hide",
    context: Context | None = None,
) -> dict[str, Any]:
    """Return the items most like one item, as a method's answer: items, constraints, notes, usage, total, facets."""
    raise NotImplementedError


def bought_together(
    data: str,
    item: str,
    k: int = 10,
    *,
    user: str | None = None,
    filters: Sequence[Constraint] = (),
    exclude: Sequence[str] = (),
    offset: int = 0,
    seen: str = "hide",
    context: Context | None = None,
) -> dict[str, Any]:
    """Return the items most often bought with one item, in the shape of `similar_items`."""
    raise NotImplementedError
