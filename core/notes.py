"""Notes, by which an answer reports every repair, fallback and unknown item."""

from typing_extensions import TypedDict


# It has no docstring, which would become a description in the served schemas.
class Note(TypedDict):
    code: str
    message: str


def note(code: str, message: str) -> Note:
    """Build a note from a stable `code` for programs and a `message` for people."""
    return {"code": code, "message": message}
