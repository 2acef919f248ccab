"""How large a file may be. Each limit is checked before the work that it guards."""

import gzip
import zlib
from pathlib import Path

from ....core.errors import RecgraphError

MB = 1_000_000
LONGEST_ROW = 16 * MB
LONGEST_CELL = MB
LARGEST_FILE = 4000 * MB
MOST_CELLS = 500_000_000
MOST_COLUMNS = 2000
ALWAYS_UNPACKED = 100 * MB
GROWTH = 200
"""Past ALWAYS_UNPACKED, a file may unpack to this many times its size. Real tables stay under 30."""


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if its name ends in .gz."""
    try:
        if (size := path.stat().st_size) > LARGEST_FILE:
            raise RecgraphError(
                f"{path} has {size // MB:,} MB, and the limit is {LARGEST_FILE // MB:,}. "
                "Leave out columns or old rows, or save it as Parquet."
            )
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as file:
            parts: list[bytes] = []
            while part := file.read(4 * MB):
                check_unpacked(path, 4 * MB * len(parts) + len(part))
                parts.append(part)
        return b"".join(parts)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise RecgraphError(f"Can't unpack {path} ({error}). Copy or download it again.") from error
    except OSError as error:
        raise RecgraphError(f"Can't read {path}: {error.strerror}. Check that the file is there.") from error


def check_unpacked(path: Path, size: int) -> None:
    if size > (limit := min(max(GROWTH * path.stat().st_size, ALWAYS_UNPACKED), LARGEST_FILE)):
        raise RecgraphError(
            f"{path} unpacks to over {limit // MB:,} MB, the limit for a file of its size. "
            "If you trust it, unpack it yourself and pass the result as CSV."
        )


def check_lines(path: Path, data: bytes, first_line: int = 1) -> None:
    start = 0
    while len(data) - start > LONGEST_ROW:
        if (end := data.rfind(b"\n", start, start + LONGEST_ROW + 1)) < 0:
            line = data.count(b"\n", 0, start) + first_line
            raise RecgraphError(
                f"{path}, line {line:,}, is longer than the limit of {LONGEST_ROW // MB} MB. Put one row on each line."
            )
        start = end + 1


def check_shape(path: Path, rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise RecgraphError(
            f"{path} has {columns:,} columns{f' and {rows:,} rows' if rows else ''}; the limits are {MOST_COLUMNS:,} "
            f"columns and {MOST_CELLS:,} cells. Leave out what you don't need."
        )
