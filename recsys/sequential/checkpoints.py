"""Saving and loading sequence models and their training checkpoints.

Each is one safetensors file. Its arrays are named `part/name`, and its metadata holds the format
version, the training record and a checksum.
"""

import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ...core.checksums import PLACEHOLDER, embed_checksum, matches_embedded_checksum
from ...core.errors import RecgraphError
from ...core.files import atomic_write
from ..index_store import Arrays
from .settings import SequenceSettings, TrainingPlan
from .validation import ValidationMetrics

FORMAT = 2
"""Format 1 is read too. Its models read no times."""


class UnusableCheckpointError(RecgraphError):
    """A damaged, outdated or foreign file, which training may replace. `fault` says what is wrong."""

    def __init__(self, fault: str, method: str) -> None:
        super().__init__(f"{fault} Run `recgraph train {method}` to train the model anew.")
        self.fault = fault


@dataclass(frozen=True)
class TrainingRecord:
    """How a model was trained."""

    epochs: int
    """How many epochs were run."""
    best_epoch: int
    """The epoch whose weights were kept, counted from 1."""
    validation_users: int
    validation: ValidationMetrics
    """The best epoch's metrics."""
    popularity: ValidationMetrics
    """The metrics of recommending the most popular unseen items to the same users."""
    seconds: float
    device: str
    settings: SequenceSettings
    plan: TrainingPlan
    fingerprint: str
    """The digest of the training data."""

    def as_json(self) -> dict[str, Any]:
        """Return the record as plain values that `json.dumps` accepts."""
        return asdict(self) | {"settings": self.settings.model_dump()}


def save_checkpoint(path: Path, record: TrainingRecord, parts: dict[str, Arrays]) -> None:
    """Write a model or a checkpoint atomically. `parts` are groups of arrays, such as "weights"."""
    arrays = {}
    for part, part_arrays in parts.items():
        for name, array in part_arrays.items():
            arrays[f"{part}/{name}"] = array
    record_json = json.dumps(record.as_json())
    metadata = {
        "format": str(FORMAT),
        record.settings.method: record_json,
        "checksum": _compute_checksum(record_json, arrays),
        "file_checksum": PLACEHOLDER,  # the other one leaves out the arrays' shapes and types
    }
    try:
        with atomic_write(path) as temporary:
            save_file(arrays, temporary, metadata)
            embed_checksum(temporary)
    except (OSError, SafetensorError) as error:
        raise RecgraphError(f"Can't write {path}: {error}. Make room or allow writing there, and run again.") from error


def load_checkpoint(path: Path, settings_class: type[SequenceSettings]) -> tuple[TrainingRecord, dict[str, Arrays]]:
    """Return the record and the parts that `save_checkpoint` wrote for this kind of model.

    Raises:
        UnusableCheckpointError: The file is damaged, has an older format or is not such a model.
        RecgraphError: It is missing or unreadable, or has a newer format.
    """
    method = settings_class.method
    title = settings_class.title
    try:
        with safe_open(path, framework="np") as file:
            metadata = file.metadata() or {}
            if method not in metadata or not metadata.get("format", "").isdecimal():
                raise UnusableCheckpointError(f"{path} is not a {title} model of recgraph's.", method)
            file_version = int(metadata["format"])
            if not 1 <= file_version <= FORMAT:
                fault = f"{path} has format {file_version} and this release reads 1 to {FORMAT}."
                if file_version > FORMAT:
                    raise RecgraphError(f"{fault} Upgrade recgraph, or delete the file and train again.")
                raise UnusableCheckpointError(fault, method)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
    except FileNotFoundError as error:
        raise RecgraphError(f"There is no {title} model at {path}. Run `recgraph train {method}` first.") from error
    except OSError as error:
        raise RecgraphError(f"Can't read {path}: {error}. Check that it is a file that you may read.") from error
    except (SafetensorError, TypeError) as error:  # NumPy lacks some of the types that a header can name
        raise UnusableCheckpointError(f"{path} is damaged.", method) from error
    if metadata.get("checksum") != _compute_checksum(metadata[method], arrays) or not matches_embedded_checksum(path):
        raise UnusableCheckpointError(f"{path} is damaged.", method)
    parts: dict[str, Arrays] = {}
    for key, array in arrays.items():
        part, name = key.split("/")
        parts.setdefault(part, {})[name] = array
    fields = json.loads(metadata[method])
    fields["settings"] = settings_class.model_validate(settings_class.former_defaults | fields["settings"])
    return TypeAdapter(TrainingRecord).validate_python(fields), parts


def _compute_checksum(record_json: str, arrays: Arrays) -> str:
    checksum = zlib.crc32(record_json.encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(name.encode(), checksum)
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return f"{checksum:08x}"
