"""Checksums that tell whether a stored file is still as it was written.

A file holds its own checksum where its format has room for one, so that one rename replaces both and no crash can
part them. Any other file has it in a hidden file beside it. A file without a checksum counts as intact.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import xxhash

from .errors import RecgraphError
from .files import atomic_write, read_versioned_json

_MARKER = "recgraph-xxh3:"
_DIGEST_LENGTH = 16
PLACEHOLDER = _MARKER + "0" * _DIGEST_LENGTH
"""What a writer puts in a file's metadata, for `embed_checksum` to fill in."""
_JSON_START = b'{"checksum":"'
"""It has no space, so an object that another program has rewritten with the key in it counts as having no checksum."""
_RECORD_FORMAT = 1
_METADATA_BYTES = 1 << 20
_CHUNK_BYTES = 1 << 18


def embed_checksum(path: Path, in_footer: bool = False) -> None:
    """Replace the `PLACEHOLDER` near a draft's start, or else `in_footer`, with the checksum of all other bytes."""
    with path.open("rb+") as file:
        position = _find_digest(file, in_footer)
        if position is not None:
            digest = _compute_digest(file, position)
            file.seek(position)
            file.write(digest)


def matches_embedded_checksum(path: Path, in_footer: bool = False) -> bool:
    """Return whether a file is as `embed_checksum` left it, or has no checksum."""
    with path.open("rb") as file:
        position = _find_digest(file, in_footer)
        if position is None:
            return True
        file.seek(position)
        return file.read(_DIGEST_LENGTH) == _compute_digest(file, position)


def write_checked_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write a JSON object, which is not empty, atomically and with a checksum as its first key."""
    members = json.dumps(content).encode().removeprefix(b"{")
    with atomic_write(path) as draft:
        draft.write_bytes(_JSON_START + PLACEHOLDER.encode() + b'", ' + members)
        embed_checksum(draft)


def read_checked_json(path: Path, version: int, remedy: str = "Restore it, or move it away.") -> dict[str, Any]:
    """Return what `write_checked_json` was given, or any other object that `read_versioned_json` accepts.

    Raises:
        RecgraphError: The file's format is newer than `version`. Or it is missing or damaged, with the `remedy`.
    """
    try:
        content = read_versioned_json(path, version)
    except RecgraphError as error:
        if error.__cause__:  # it couldn't be read, as opposed to being newer
            raise damaged_file_error(path, remedy) from error
        raise
    with path.open("rb") as file:
        has_checksum = file.read(len(_JSON_START)) == _JSON_START
    if has_checksum and not matches_embedded_checksum(path):
        raise damaged_file_error(path, remedy)
    content.pop("checksum", None)
    return content


def discard_checksum(path: Path) -> None:
    """Delete the checksum beside a file. Call it before replacing the file, or a crash could leave a wrong one."""
    _get_sidecar(path).unlink(missing_ok=True)


def record_checksum(path: Path) -> None:
    """Store a file's size and checksum beside it. If that can't be done, the file goes unchecked."""
    with suppress(OSError), path.open("rb") as file:
        digest = _compute_digest(file).decode()
        write_checked_json(_get_sidecar(path), {"format": _RECORD_FORMAT, "size": file.tell(), "digest": digest})


def matches_recorded_checksum(path: Path) -> bool:
    """Return False if a file has the size that `record_checksum` saw, and other bytes.

    Another size means an edit or a truncation, which the file's reader can judge.
    """
    record = _read_record(path)
    with suppress(OSError), path.open("rb") as file:
        if record and record["size"] == os.fstat(file.fileno()).st_size:
            # A writer may have replaced both files since the record was read.
            return record["digest"] == _compute_digest(file).decode() or _read_record(path) != record
    return True


def is_truncated(path: Path) -> bool:
    """Return whether a file is shorter than `record_checksum` saw it."""
    record = _read_record(path)
    return record is not None and path.exists() and path.stat().st_size < record["size"]


def damaged_file_error(path: Path, remedy: str) -> RecgraphError:
    """Return the error for a stored file that is gone, unreadable or changed."""
    fault = "damaged" if path.exists() else "missing"
    return RecgraphError(f"{path} is {fault}. {remedy}")


def _get_sidecar(path: Path) -> Path:
    return path.with_name(f".{path.name}.checksum")


def _read_record(path: Path) -> dict[str, Any] | None:
    """Return what `record_checksum` stored, or None if that is missing or is itself damaged."""
    with suppress(RecgraphError, OSError):
        record = read_checked_json(_get_sidecar(path), _RECORD_FORMAT)
        if record.keys() >= {"size", "digest"}:
            return record
    return None


def _find_digest(file: BinaryIO, in_footer: bool) -> int | None:
    """Return the position of the digest that follows the file's first marker, or its last one if `in_footer`."""
    start = 0
    if in_footer:
        start = max(file.seek(0, os.SEEK_END) - _METADATA_BYTES, 0)
    file.seek(start)
    window = file.read(_METADATA_BYTES)
    find = window.rfind if in_footer else window.find
    index = find(_MARKER.encode())
    return None if index < 0 else start + index + len(_MARKER)


def _compute_digest(file: BinaryIO, own_position: int | None = None) -> bytes:
    """Hash a whole file, but for the digest at `own_position`."""
    digest = xxhash.xxh3_64()
    file.seek(0)
    if own_position is not None:
        for start in range(0, own_position, _CHUNK_BYTES):
            digest.update(file.read(min(_CHUNK_BYTES, own_position - start)))
        file.seek(_DIGEST_LENGTH, os.SEEK_CUR)
    while chunk := file.read(_CHUNK_BYTES):
        digest.update(chunk)
    return digest.hexdigest().encode()
