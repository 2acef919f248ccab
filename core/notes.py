"""Notes: how an answer tells of every repair, fallback and unknown item."""

from typing_extensions import TypedDict


class Note(TypedDict):
    code: str
    message: str


def note(code: str, message: str) -> Note:
    return {"code": code, "message": message}
