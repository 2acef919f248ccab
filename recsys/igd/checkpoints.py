"""A tuned model's folder. `igd.json` is written last and names the weights, so an old model serves until then."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from ...core.errors import RecgraphError
from ...core.files import atomic_write, newer_format_error, read_versioned_json
from ...core.neural.hub import quiet_loading
from .train_record import FORMAT, TuningRecord

if TYPE_CHECKING:
    from .trainer import Tensors

RECORD_FILE, CHECKPOINT_FILE, PLOT_FILE = "igd.json", "checkpoint.safetensors", "losses.svg"
_WEIGHTS = re.compile("model-[0-9a-f]{8}")


class TunedModelFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.record_path, self.checkpoint_path = path, path / RECORD_FILE, path / CHECKPOINT_FILE

    def read_record(self) -> TuningRecord:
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

    def check_safe_to_overwrite(self) -> None:
        """Tuning replaces files, so it must not be pointed at a folder of other things."""
        names = [own.name for own in self.path.glob("[!.]*")]
        ours = all(name == PLOT_FILE or _WEIGHTS.fullmatch(name) for name in names) or {
            RECORD_FILE,
            CHECKPOINT_FILE,
        } & {*names}
        if self.path.is_file() or not ours:
            raise RecgraphError(f"{self.path} is neither empty nor a tuned model's folder. Name a new one with --out.")

    def save_checkpoint(self, record: TuningRecord, parts: dict[str, "Tensors"]) -> None:
        from safetensors.torch import save_file

        tensors = {f"{part}/{name}": own for part, named in parts.items() for name, own in named.items()}
        with self._writing(), atomic_write(self.checkpoint_path) as draft:
            save_file(tensors, draft, {"format": str(FORMAT), "igd": record.model_dump_json()})

    def load_checkpoint(self) -> tuple[TuningRecord, dict[str, "Tensors"]]:
        parts: dict[str, Tensors] = {}
        try:
            with safe_open(self.checkpoint_path, framework="pt") as file:
                metadata = file.metadata() or {}
                if (found := int(metadata["format"])) > FORMAT:
                    raise newer_format_error(self.checkpoint_path, found, FORMAT)
                record = TuningRecord.model_validate_json(metadata["igd"])
                for key in file.keys():  # noqa: SIM118 (it is no dict)
                    part, name = key.split("/")
                    parts.setdefault(part, {})[name] = file.get_tensor(key)
        except (OSError, SafetensorError, KeyError, ValueError) as error:
            raise RecgraphError(f"{self.checkpoint_path} is damaged. Delete it, and tuning starts again.") from error
        return record, parts

    def save_model(self, record: TuningRecord, model: Any, tokenizer: Any) -> TuningRecord:
        name = f"model-{uuid4().hex[:8]}"
        record = record.model_copy(update={"weights": name})
        with self._writing(), quiet_loading():
            model.save_pretrained(self.path / name)
            tokenizer.save_pretrained(self.path / name)
            with atomic_write(self.record_path) as draft:
                draft.write_text(record.model_dump_json(indent=2), encoding="utf-8")
            for old in self.path.iterdir():
                if _WEIGHTS.fullmatch(old.name) and old.name != name:
                    shutil.rmtree(old)
            self.checkpoint_path.unlink(missing_ok=True)
        return record

    def save_plot(self, record: TuningRecord) -> None:
        from .plot import plot_losses

        with self._writing(), atomic_write(self.path / PLOT_FILE) as draft:
            plot_losses(record, draft)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, SafetensorError) as error:
            raise RecgraphError(f"Can't write to {self.path}: {error}. Make room there, and run again.") from error
