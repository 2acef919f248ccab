"""Recognises CSV that writes a quote as \\", as MySQL, PHP and Spark do, and not as ""."""

import re
from pathlib import Path

import polars as pl

from ....core.errors import RecgraphError

QUOTE_PLACEHOLDER = "\ufdd0"
"""Stands for an escaped quote while the file is parsed. Unicode reserves it for such use."""
_BACKSLASH_PLACEHOLDER = "\ufdd1"
_STANDARD_CONTENT = r'(?:[^"]|"")*'
_ESCAPED_CONTENT = r'(?:[^"\\]|\\.|"")*'


def has_backslash_quotes(path: Path, data: bytes, separator: str, header_row: int) -> bool:
    """Return whether the file's quotes pair up only if a backslash escapes a quote.

    Standard CSV always goes first, since its cells may end in a backslash, or hold JSON.

    Raises:
        RecgraphError: If the file has such quotes, and a cell that they don't explain either.
    """
    if b"\\" not in data or b'\\"' not in data:  # the search for one byte is many times faster
        return False
    body = data.split(b"\n", header_row)[-1] if header_row else data
    text = pl.Series([body + b"\n"]).cast(pl.String)
    standard, escaped = (_build_rows_pattern(content, separator) for content in (_STANDARD_CONTENT, _ESCAPED_CONTENT))
    if text.str.contains(f"{standard}$").item():
        return False
    if text.str.contains(f"{escaped}$").item():
        return True

    standard_part, escaped_part = (text.str.extract(pattern, 0).item() for pattern in (standard, escaped))
    if len(escaped_part) <= len(standard_part):
        return False
    line_number = header_row + escaped_part.count("\n") + 1
    raise RecgraphError(
        f'{path} writes a quote as \\", but line {line_number} has a stray quote, or a cell that ends in a backslash. '
        'Write them as \\" and \\\\ there.'
    )


def hide_escaped_quotes(data: bytes) -> bytes:
    """Replace each \\" with `QUOTE_PLACEHOLDER`, and each doubled backslash with one."""
    backslash = _BACKSLASH_PLACEHOLDER.encode()
    data = data.replace(b"\\\\", backslash).replace(b'\\"', QUOTE_PLACEHOLDER.encode())
    return data.replace(backslash, b"\\")


def _build_rows_pattern(content: str, separator: str) -> str:
    """Return the pattern of well-formed cells from a text's start, given that of a quoted cell's content."""
    end = f"{re.escape(separator)}\n"
    return f'(?s)^(?:(?:"{content}" *|[^"{end}][^{end}]*)?[{end}])*'
