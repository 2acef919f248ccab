"""The folder of a tuned model: its record, its weights, and the checkpoint of an unfinished run.

The record, `igd.json`, is written last and names the weights, so an old model serves until then.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from ...core import checksums
from ...core.errors import RecgraphError
from ...core.files import atomic_write, newer_format_error, read_versioned_json
from ...core.neural.hub import quiet_loading
from .train_record import FORMAT, TuningRecord

if TYPE_CHECKING:
    from .trainer import Tensors

RECORD_FILE = "igd.json"
CHECKPOINT_FILE = "checkpoint.safetensors"
PLOT_FILE = "losses.svg"
_WEIGHTS_FOLDER = re.compile("model-[0-9a-f]{8}")


class TunedModelFolder:
    """Reads and writes the files of one tuned model."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.record_path = path / RECORD_FILE
        self.checkpoint_path = path / CHECKPOINT_FILE

    def read_record(self) -> TuningRecord:
        """Return the record of the finished model.

        Raises:
            RecgraphError: There is no finished model, or its record is damaged or of a newer format.
        """
        if not self.record_path.exists():
            if self.checkpoint_path.exists():
                raise RecgraphError(f"The tuning in {self.path} has not ended. Run `recgraph train igd` to finish it.")
            raise RecgraphError(
                f"{self.path} holds no model that was tuned for IGD, and an untuned one can't recommend. "
                "Run `recgraph train igd --model MODEL --out FOLDER` with your --data, and name that folder."
            )
        try:
            return TuningRecord.model_validate(read_versioned_json(self.record_path, FORMAT))
        except ValidationError as error:
            raise RecgraphError(f"{self.record_path} is damaged. Restore it, or move it away.") from error

    def check_model_files(self, weights_name: str) -> None:
        """Raise `RecgraphError` if the record, or a file in the weights' folder, doesn't match its checksum."""
        for path in self._list_model_files(weights_name):
            if not checksums.matches_recorded_checksum(path):
                raise checksums.damaged_file_error(path, "Restore it, or tune a new model with `recgraph train igd`.")

    def _list_model_files(self, weights_name: str) -> list[Path]:
        return [self.record_path, *(self.path / weights_name).glob("[!.]*")]

    def check_safe_to_overwrite(self) -> None:
        """Raise `RecgraphError` unless the folder is absent, empty or a tuned model's.

        Tuning replaces files, so it must not be pointed at a folder of other things.
        """
        names = [entry.name for entry in self.path.glob("[!.]*")]
        has_record_or_checkpoint = RECORD_FILE in names or CHECKPOINT_FILE in names
        has_only_our_files = all(name == PLOT_FILE or _WEIGHTS_FOLDER.fullmatch(name) for name in names)
        if self.path.is_file() or not (has_record_or_checkpoint or has_only_our_files):
            raise RecgraphError(f"{self.path} is neither empty nor a tuned model's folder. Name a new one with --out.")

    def save_checkpoint(self, record: TuningRecord, parts: dict[str, "Tensors"]) -> None:
        """Write the state of an unfinished run. `parts` are groups of tensors, such as "weights"."""
        from safetensors.torch import save_file

        tensors = {}
        for part, part_tensors in parts.items():
            for name, tensor in part_tensors.items():
                tensors[f"{part}/{name}"] = tensor
        metadata = {"format": str(FORMAT), "igd": record.model_dump_json(), "checksum": checksums.PLACEHOLDER}
        with self._explain_write_errors(), atomic_write(self.checkpoint_path) as temporary:
            save_file(tensors, temporary, metadata)
            checksums.embed_checksum(temporary)

    def load_checkpoint(self) -> tuple[TuningRecord, dict[str, "Tensors"]]:
        """Return the record and the parts that `save_checkpoint` wrote.

        Raises:
            RecgraphError: The checkpoint is damaged or of a newer format.
        """
        parts: dict[str, Tensors] = {}
        try:
            with safe_open(self.checkpoint_path, framework="pt") as file:
                metadata = file.metadata() or {}
                file_version = int(metadata["format"])
                if file_version > FORMAT:
                    raise newer_format_error(self.checkpoint_path, file_version, FORMAT)
                if not checksums.matches_embedded_checksum(self.checkpoint_path):
                    raise ValueError("The checksum doesn't match.")
                record = TuningRecord.model_validate_json(metadata["igd"])
                for key in file.keys():  # noqa: SIM118 (it is no dict)
                    part, name = key.split("/")
                    parts.setdefault(part, {})[name] = file.get_tensor(key)
        except (OSError, SafetensorError, KeyError, ValueError) as error:
            raise RecgraphError(f"{self.checkpoint_path} is damaged. Delete it, and tuning starts again.") from error
        return record, parts

    def save_model(self, record: TuningRecord, model: Any, tokenizer: Any) -> TuningRecord:
        """Save a finished model, and delete any earlier model and the checkpoint.

        Returns:
            The record as it was saved, with the name of the weights' folder.
        """
        name = f"model-{uuid4().hex[:8]}"
        record = record.model_copy(update={"weights": name})
        with self._explain_write_errors(), quiet_loading():
            model.save_pretrained(self.path / name)
            tokenizer.save_pretrained(self.path / name)
            checksums.discard_checksum(self.record_path)
            with atomic_write(self.record_path) as temporary:
                temporary.write_text(record.model_dump_json(indent=2), encoding="utf-8")
            for path in self._list_model_files(name):
                checksums.record_checksum(path)
            for entry in self.path.iterdir():
                if _WEIGHTS_FOLDER.fullmatch(entry.name) and entry.name != name:
                    shutil.rmtree(entry)
            self.checkpoint_path.unlink(missing_ok=True)
        return record

    def save_plot(self, record: TuningRecord) -> None:
        """Redraw the plot of the loss curves."""
        from .plot import plot_losses

        with self._explain_write_errors(), atomic_write(self.path / PLOT_FILE) as temporary:
            plot_losses(record, temporary)

    @contextmanager
    def _explain_write_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, SafetensorError) as error:
            raise RecgraphError(f"Can't write to {self.path}: {error}. Make room there, and run again.") from error
