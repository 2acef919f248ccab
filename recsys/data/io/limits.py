"""Size limits for users' files. Each is checked before the work that it guards."""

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
"""Past SAFE_UNPACKED_BYTES, a file may unpack to this many times its size. Real tables stay under 30."""
_CHUNK_BYTES = 4 * MB


def read_bytes(path: Path) -> bytes:
    """Return a file's content, unpacked if its name ends in .gz.

    Raises:
        RecgraphError: If the file is too large, or can't be read or unpacked.
    """
    try:
        size = path.stat().st_size
        if size > MAX_FILE_BYTES:
            raise RecgraphError(
                f"{path} has {size // MB:,} MB, and the limit is {MAX_FILE_BYTES // MB:,}. "
                "Leave out columns or old rows, or save it as Parquet."
            )
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        chunks: list[bytes] = []
        with gzip.open(path) as file:
            while chunk := file.read(_CHUNK_BYTES):
                check_unpacked_size(path, _CHUNK_BYTES * len(chunks) + len(chunk))
                chunks.append(chunk)
        return b"".join(chunks)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise RecgraphError(f"Can't unpack {path} ({error}). Copy or download it again.") from error
    except OSError as error:
        message = f"Can't read {path}: {error.strerror}. Check that the file is there."
        raise RecgraphError(message) from error
    except ValueError as error:
        raise RecgraphError(f"{str(path)!r} has a character that no file's name can have. Check the name.") from error


def check_unpacked_size(path: Path, size: int) -> None:
    """Raise `RecgraphError` if `size` bytes is more than a packed file of its size may unpack to."""
    limit = max(MAX_COMPRESSION_RATIO * path.stat().st_size, SAFE_UNPACKED_BYTES)
    limit = min(limit, MAX_FILE_BYTES)
    if size > limit:
        raise RecgraphError(
            f"{path} unpacks to over {limit // MB:,} MB, the limit for a file of its size. "
            "If you trust it, unpack it yourself and pass the result as CSV."
        )


def check_line_lengths(path: Path, data: bytes, first_line: int = 1) -> None:
    """Raise `RecgraphError` if a line is too long. `data` starts at line `first_line` of the file."""
    start = 0
    while len(data) - start > MAX_ROW_BYTES:
        last_newline = data.rfind(b"\n", start, start + MAX_ROW_BYTES + 1)
        if last_newline < 0:
            line_number = data.count(b"\n", 0, start) + first_line
            raise RecgraphError(
                f"{path}, line {line_number:,}, is longer than the limit of "
                f"{MAX_ROW_BYTES // MB} MB. Put one row on each line."
            )
        start = last_newline + 1


def check_shape(path: Path, rows: int, columns: int) -> None:
    """Raise `RecgraphError` if a table has too many columns or cells. `rows` is 0 if not yet known."""
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        shape = f"{columns:,} columns"
        if rows:
            shape += f" and {rows:,} rows"
        raise RecgraphError(
            f"{path} has {shape}; the limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. "
            "Leave out what you don't need."
        )
