"""How a user's file refers to an item."""

from typing_extensions import TypedDict


class ItemReference(TypedDict, total=False):
    """An item as a file names it."""

    id: str | None
    title: str | None
    year: int | None
    author: str | None
    isbn: str | None
    goodreads_id: str | None
