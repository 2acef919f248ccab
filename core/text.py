"""Formatting text for messages and prompts."""


def join_words(parts: list[str], conjunction: str = "and") -> str:
    """Join the parts as an English list: "a, b and c"."""
    if len(parts) <= 1:
        return "".join(parts)
    return f"{', '.join(parts[:-1])} {conjunction} {parts[-1]}"


def truncate(text: str, length: int) -> str:
    """Return the text as one line of at most `length` characters.

    A longer text is cut between words, and ends with an ellipsis.
    """
    line = " ".join(text.split())
    if len(line) <= length:
        return line
    whole_words = line[: length - 1].rsplit(" ", 1)[0]
    return whole_words.rstrip(",;:.") + "…"
