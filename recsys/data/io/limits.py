"""How large a file may be. Each limit is checked before the work that it guards."""

import gzip
import zlib
from pathlib import Path

from ....core.errors import RecgraphError

MB = 1_000_000
MAX_ROW_BYTES = 16 * MB
MAX_CELL_BYTES = MB
MAX_FILE_BYTES = 4000 * MB
MAX_CELLS = 500_000_000
MAX_COLUMNS = 2000
SAFE_UNPACKED_BYTES = 100 * MB
MAX_COMPRESSION_RATIO = 200
"""Past ALWAYS_UNPACKED, a file may unpack to this many times its size. Real tables stay under 30."""


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if its name ends in .gz."""
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise RecgraphError(
                f"{path} has {size // MB:,} MB, and the limit is {MAX_FILE_BYTES // MB:,}. "
                "Leave out columns or old rows, or save it as Parquet."
            )
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as file:
            parts: list[bytes] = []
            while part := file.read(4 * MB):
                check_unpacked_size(path, 4 * MB * len(parts) + len(part))
                parts.append(part)
        return b"".join(parts)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise RecgraphError(f"Can't unpack {path} ({error}). Copy or download it again.") from error
    except OSError as error:
        raise RecgraphError(f"Can't read {path}: {error.strerror}. Check that the file is there.") from error


def check_unpacked_size(path: Path, size: int) -> None:
    if size > (limit := min(max(MAX_COMPRESSION_RATIO * path.stat().st_size, SAFE_UNPACKED_BYTES), MAX_FILE_BYTES)):
        raise RecgraphError(
            f"{path} unpacks to over {limit // MB:,} MB, the limit for a file of its size. "
            "If you trust it, unpack it yourself and pass the result as CSV."
        )


def check_line_lengths(path: Path, data: bytes, first_line: int = 1) -> None:
    start = 0
    while len(data) - start > MAX_ROW_BYTES:
        if (end := data.rfind(b"\n", start, start + MAX_ROW_BYTES + 1)) < 0:
            line = data.count(b"\n", 0, start) + first_line
            raise RecgraphError(
                f"{path}, line {line:,}, is longer than the limit of "
                f"{MAX_ROW_BYTES // MB} MB. Put one row on each line."
            )
        start = end + 1


def check_shape(path: Path, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise RecgraphError(
            f"{path} has {columns:,} columns{f' and {rows:,} rows' if rows else ''}; the limits are {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells. Leave out what you don't need."
        )
