"""SHA-256 digests that name stored files and tell whether data has changed."""

import hashlib
import json
from pathlib import Path


def hash_bytes(data: bytes | memoryview, length: int = 16) -> str:
    """Return the first `length` hexadecimal digits of the data's digest, which has 64."""
    return hashlib.sha256(data).hexdigest()[:length]


def hash_text(text: str, length: int = 16) -> str:
    """Hash a text as UTF-8. Half a surrogate pair, which a user's name may hold, is no error."""
    return hash_bytes(text.encode(errors="surrogatepass"), length)


def hash_json(value: object, length: int = 16, *, sort_keys: bool = True) -> str:
    """Hash a value's JSON. What JSON can't hold, such as a path, counts as its `str`."""
    return hash_text(json.dumps(value, sort_keys=sort_keys, default=str), length)


def hash_file(path: Path) -> str:
    """Return the whole digest of a file, without reading it into memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
