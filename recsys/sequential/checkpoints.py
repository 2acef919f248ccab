"""Models and checkpoints on disk: one safetensors file each, with the record of its training in its metadata."""

import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ...core.errors import RecgraphError
from ...core.files import atomic_write
from ..index_store import Arrays
from .settings import SequenceSettings, TrainingPlan
from .validation import ValidationMetrics

FORMAT = 1


class UnusableCheckpointError(RecgraphError):
    """A file that training can replace."""

    def __init__(self, fault: str, method: str) -> None:
        super().__init__(f"{fault} Run `recgraph train {method}` to train the model anew.")
        self.fault = fault


@dataclass(frozen=True)
class TrainingRecord:
    """How a model was trained."""

    epochs: int
    """How many were run."""
    best_epoch: int
    """The one whose weights were kept."""
    validation_users: int
    validation: ValidationMetrics
    popularity: ValidationMetrics
    """What the most popular unseen items score on the same users."""
    seconds: float
    device: str
    settings: SequenceSettings
    plan: TrainingPlan
    fingerprint: str

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"settings": self.settings.model_dump()}


def save_checkpoint(path: Path, training: TrainingRecord, parts: dict[str, Arrays]) -> None:
    arrays = {f"{part}/{name}": array for part, named in parts.items() for name, array in named.items()}
    record = json.dumps(training.as_json())
    metadata = {"format": str(FORMAT), training.settings.method: record, "checksum": _checksum(record, arrays)}
    try:
        with atomic_write(path) as draft:
            save_file(arrays, draft, metadata)
    except (OSError, SafetensorError) as error:
        raise RecgraphError(f"Can't write {path}: {error}. Make room or allow writing there, and run again.") from error


def load_checkpoint(path: Path, kind: type[SequenceSettings]) -> tuple[TrainingRecord, dict[str, Arrays]]:
    method, title = kind.method, kind.title
    try:
        with safe_open(path, framework="np") as file:
            metadata = file.metadata() or {}
            if method not in metadata or not metadata.get("format", "").isdecimal():
                raise UnusableCheckpointError(f"{path} is not a {title} model of recgraph's.", method)
            if (found := int(metadata["format"])) != FORMAT:
                fault = f"{path} has format {found} and this release reads {FORMAT}."
                if found > FORMAT:
                    raise RecgraphError(f"{fault} Upgrade recgraph, or delete the file and train again.")
                raise UnusableCheckpointError(fault, method)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
    except FileNotFoundError as error:
        raise RecgraphError(f"There is no {title} model at {path}. Run `recgraph train {method}` first.") from error
    except OSError as error:
        raise RecgraphError(f"Can't read {path}: {error}. Check that it is a file that you may read.") from error
    except SafetensorError as error:
        raise UnusableCheckpointError(f"{path} is damaged.", method) from error
    if metadata.get("checksum") != _checksum(metadata[method], arrays):
        raise UnusableCheckpointError(f"{path} is damaged.", method)
    parts: dict[str, Arrays] = {}
    for key, array in arrays.items():
        part, name = key.split("/")
        parts.setdefault(part, {})[name] = array
    record = json.loads(metadata[method])
    return TypeAdapter(TrainingRecord).validate_python(
        record | {"settings": kind.model_validate(record["settings"])}
    ), parts


def _checksum(record: str, arrays: Arrays) -> str:
    checksum = zlib.crc32(record.encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), zlib.crc32(name.encode(), checksum))
    return f"{checksum:08x}"
