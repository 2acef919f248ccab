"""Indexes on disk: arrays in one safetensors file that records the recipe they were built by."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ..core.errors import RecgraphError
from ..core.files import atomic_write, file_lock

FORMAT = "1"
Arrays = dict[str, np.ndarray]
Recipe = dict[str, str]


def save_index(path: Path, arrays: Arrays, recipe: Recipe) -> None:
    with atomic_write(path) as draft:
        save_file(arrays, draft, metadata={"format": FORMAT, **recipe})


def load_index(path: Path, recipe: Recipe, only: str | None = None, mapped: bool = False) -> Arrays:
    """The arrays, or the one named, if they were built by this recipe. Those that are `mapped` are read-only, are read
    from the file as they are used, and are shared between processes."""
    remedy = "Delete it, and it will be built again."
    try:
        with safe_open(path, framework="np") as file:
            recorded = file.metadata() or {}
            for part, wanted in {"format": FORMAT, **recipe}.items():
                if recorded.get(part) != wanted:
                    raise RecgraphError(f"{path} was built with {part} {recorded.get(part)}, not {wanted}. {remedy}")
            names = [only] if only else file.keys()
        return _mapped(path, names) if mapped else {name: _array(path, name) for name in names}
    except SafetensorError as error:
        raise RecgraphError(f"The index {path} is damaged. {remedy}") from error


def _array(path: Path, name: str) -> np.ndarray:
    """The file is mapped anew for each, or all its pages would stay in memory beside their copies."""
    with safe_open(path, framework="np") as file:
        return file.get_tensor(name)


def _mapped(path: Path, names: list[str]) -> Arrays:
    """safetensors would copy them. Its file is the length of a JSON header, that header, and the arrays' bytes."""
    file = np.asarray(np.memmap(path, mode="r"))
    start = 8 + int.from_bytes(file[:8].tobytes(), "little")
    header, arrays = json.loads(file[8:start].tobytes()), {}
    for name in names:
        kind, (first, end) = header[name]["dtype"], header[name]["data_offsets"]
        cells = file[start + first : start + end].view(f"<{kind[0].lower()}{int(kind[1:]) // 8}")
        arrays[name] = cells.reshape(header[name]["shape"])
    return arrays


def index_path(folder: Path, kind: str, recipe: Recipe) -> Path:
    digest = hashlib.sha256(json.dumps([FORMAT, recipe], sort_keys=True).encode()).hexdigest()[:16]
    return folder / f"{kind}-{digest}.safetensors"


def load_or_build(folder: Path, kind: str, recipe: Recipe, build: Callable[[], Arrays], mapped: bool = False) -> Arrays:
    """Build once for each recipe, however many processes ask at the same time."""
    path = index_path(folder, kind, recipe)
    if not path.exists():
        with file_lock(path):
            if not path.exists():
                save_index(path, build(), recipe)
    return load_index(path, recipe, mapped=mapped)
