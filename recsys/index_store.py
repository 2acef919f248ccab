"""Indexes on disk: arrays in one safetensors file that records the recipe they were built by, and a checksum."""

import json
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ..core import checksums
from ..core.errors import RecgraphError
from ..core.files import atomic_write, file_lock
from ..core.hashing import hash_json

FORMAT = "1"
Arrays = dict[str, np.ndarray]
"""The contents of an index: its arrays, by name."""
Recipe = dict[str, str]
"""All that an index depends on, such as the data's fingerprint, the encoder and the settings."""
_HEADER_LENGTH_BYTES = 8
_TOUCH_INTERVAL_SECONDS = 86_400
_REMEDY = "Delete it, and it will be built again."
_MAX_CHECKED_MAPPED_BYTES = 500_000_000
"""A larger file that is memory-mapped has only its header and its length checked, or no start would be quick."""

_logger = logging.getLogger("recgraph")


def save_index(path: Path, arrays: Arrays, recipe: Recipe) -> None:
    """Write the arrays atomically, with the recipe as the file's metadata."""
    path.parent.mkdir(parents=True, exist_ok=True)  # the folder is safe to delete, even while an index is built
    with atomic_write(path) as draft:
        save_file(arrays, draft, metadata={"format": FORMAT, "checksum": checksums.PLACEHOLDER, **recipe})
        checksums.embed_checksum(draft)


def check_index(path: Path) -> None:
    """Raise `RecgraphError` if a stored index has a checksum and doesn't match it."""
    if not checksums.matches_embedded_checksum(path):
        raise checksums.damaged_file_error(path, _REMEDY)


def load_index(path: Path, recipe: Recipe, only: str | None = None, mapped: bool = False) -> Arrays:
    """Read the arrays of a stored index. Only its header and its length are checked: see `check_index`.

    Args:
        path: The index file.
        recipe: What the file must have been built with. Parts that it doesn't name aren't checked.
        only: The name of the one array to read, or None for all.
        mapped: Whether to memory-map the arrays. They are then read-only, are read from the file
            as they are used, and are shared between processes.

    Raises:
        RecgraphError: The file is damaged, or has another format or recipe.
    """
    try:
        with safe_open(path, framework="np") as file:
            metadata = file.metadata() or {}
            for key, expected in {"format": FORMAT, **recipe}.items():
                actual = metadata.get(key)
                if actual != expected:
                    raise RecgraphError(f"{path} was built with {key} {actual}, not {expected}. {_REMEDY}")
            names = [only] if only else file.keys()
        if mapped:
            return _map_arrays(path, names)
        return {name: _read_array(path, name) for name in names}
    except (SafetensorError, KeyError, TypeError) as error:
        raise checksums.damaged_file_error(path, _REMEDY) from error


def read_recipe(path: Path) -> Recipe:
    """Return what a stored index was built with. Raises `RecgraphError` if it is damaged."""
    try:
        with safe_open(path, framework="np") as file:
            return {key: value for key, value in (file.metadata() or {}).items() if key != "checksum"}
    except SafetensorError as error:
        raise checksums.damaged_file_error(path, _REMEDY) from error


def _read_array(path: Path, name: str) -> np.ndarray:
    # The file is opened anew for each array, or all its pages would stay in memory beside their copies.
    with safe_open(path, framework="np") as file:
        return file.get_tensor(name)


def _map_arrays(path: Path, names: list[str]) -> Arrays:
    """Memory-map arrays of a safetensors file, which the library itself would copy.

    The file holds the length of a JSON header, that header, and the arrays' bytes.
    """
    content = np.asarray(np.memmap(path, mode="r"))
    header_length = int.from_bytes(content[:_HEADER_LENGTH_BYTES].tobytes(), "little")
    data_start = _HEADER_LENGTH_BYTES + header_length
    header = json.loads(content[_HEADER_LENGTH_BYTES:data_start].tobytes())
    arrays = {}
    for name in names:
        dtype = _to_numpy_type(header[name]["dtype"])
        start, end = header[name]["data_offsets"]
        values = content[data_start + start : data_start + end].view(dtype)
        arrays[name] = values.reshape(header[name]["shape"])
    return arrays


def _to_numpy_type(type_code: str) -> str:
    """Return NumPy's name for a safetensors type: "<f4" for "F32"."""
    if type_code == "BOOL":
        return "bool"
    return f"<{type_code[0].lower()}{int(type_code[1:]) // 8}"


def index_path(folder: Path, name: str, recipe: Recipe) -> Path:
    """Return the file in which the index of this name and recipe is stored."""
    return folder / f"{name}-{hash_json([FORMAT, recipe])}.safetensors"


def load_or_build(folder: Path, name: str, recipe: Recipe, build: Callable[[], Arrays], mapped: bool = False) -> Arrays:
    """Load an index, after building and storing it if this recipe has none yet, or a damaged one.

    It is built once, however many processes ask at the same time.

    Args:
        folder: Where indexes are stored.
        name: The type of index, such as "dense". It starts the file's name.
        recipe: All that the index depends on. Each recipe has its own file.
        build: Computes the arrays.
        mapped: Whether to memory-map the arrays, as in `load_index`.
    """
    path = index_path(folder, name, recipe)
    arrays = _load_if_intact(path, recipe, mapped)
    if arrays is None:
        with file_lock(path):
            arrays = _load_if_intact(path, recipe, mapped)
            if arrays is None:
                if path.exists():
                    _logger.warning("%s is damaged, so it is built again.", path)
                save_index(path, build(), recipe)
                arrays = load_index(path, recipe, mapped=mapped)
    _record_use(path)
    return arrays


def _load_if_intact(path: Path, recipe: Recipe, mapped: bool) -> Arrays | None:
    """Return an index's arrays, or None if it is missing or damaged.

    The file's name is a hash of the format and the recipe, so any others in it are damage too.
    """
    with suppress(RecgraphError, FileNotFoundError):
        if not mapped or path.stat().st_size <= _MAX_CHECKED_MAPPED_BYTES:
            check_index(path)
        return load_index(path, recipe, mapped=mapped)
    return None


def _record_use(path: Path) -> None:
    """Keep the file's time within a day of its last use, by which `recgraph clean` tells its age."""
    with suppress(OSError):
        if time.time() - path.stat().st_mtime > _TOUCH_INTERVAL_SECONDS:
            os.utime(path)
