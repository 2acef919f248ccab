"""Tuning a language model step by step, on one device or several, with a state that can be saved."""

import sys
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import torch
from accelerate import Accelerator

from ...core.errors import RecgraphError
from ...core.neural.devices import has_bfloat16, resolve_device
from .examples import TuningExamples
from .losses import LOSS_SUM_COUNT, LossSums, TitleLoss
from .settings import Tuning
from .trie import Trie

Tensors = dict[str, torch.Tensor]

MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True)
class Hardware:
    """Where one process tunes, and in what precision."""

    accelerator: Accelerator
    device: torch.device
    precision: Literal["float32", "bfloat16"]
    pass_tokens: int
    """The token limit of one forward pass. It bounds memory, and does not change the result."""

    @classmethod
    def from_settings(cls, settings: Tuning, device: str | None = None, pass_tokens: int | None = None) -> Self:
        """Choose whatever is None. Under `accelerate launch`, each process is assigned a device."""
        device_name = resolve_device(device)
        accelerator = Accelerator(cpu=device_name == "cpu", device_placement=False)
        process_device = torch.device(device_name)
        if accelerator.num_processes > 1:
            process_device = accelerator.device
        precision = settings.precision
        if not precision:
            precision = "bfloat16" if has_bfloat16(device_name) else "float32"
        if not pass_tokens:
            pass_tokens = 4096 if process_device.type == "cuda" else 1024
        return cls(accelerator, process_device, precision, pass_tokens)

    def log(self, message: str) -> None:
        """Print to standard error, once however many processes there are."""
        self.accelerator.print(message, file=sys.stderr, flush=True)


def add_lora_adapters(model: Any, rank: int) -> Any:
    """Return the model frozen, with LoRA adapters of this rank on all its linear layers."""
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
    return get_peft_model(model, config)


class IgdTrainer:
    """A language model with its loss and optimiser. With several processes, each has a copy."""

    def __init__(self, model: Any, trie: Trie, header: list[int], settings: Tuning, hardware: Hardware) -> None:
        """`header` is the tokens that begin every prompt."""
        torch.manual_seed(settings.seed % 2**63)
        if settings.lora:
            model = add_lora_adapters(model, settings.lora)
        self._model = model.to(hardware.device)
        self._trie = trie
        self._settings = settings
        self._hardware = hardware
        self._accelerator = hardware.accelerator
        self._trainable = {name: weight for name, weight in self._model.named_parameters() if weight.requires_grad}
        self._loss = TitleLoss(self._model, trie, header, settings)
        optimizer = torch.optim.AdamW(self._trainable.values(), betas=(0.9, 0.98), weight_decay=0, fused=True)
        self._distributed_loss, self._optimizer = self._accelerator.prepare(self._loss, optimizer)

    @torch.enable_grad()
    def train_step(self, examples: TuningExamples, step: int, learning_rate: float) -> np.ndarray:
        """Take one optimiser step.

        Args:
            examples: The whole batch, of which each process takes its shard.
            step: The step's number, which seeds dropout.
            learning_rate: The rate for this step.

        Returns:
            A vector of the fields of `LossSums`, summed over all processes.

        Raises:
            RecgraphError: The loss is no longer finite.
        """
        accelerator = self._accelerator
        torch.manual_seed(hash((self._settings.seed, step, accelerator.process_index)) % 2**63)
        self._loss.train()

        shard = self._get_shard(examples)
        shard_weight = 1
        if not len(shard):
            # A process with no example must still take part in the exchange of gradients.
            shard = examples[:1]
            shard_weight = 0
        # The processes' gradients are averaged, and multiplying by their number makes that a sum.
        total_weight = self._loss.total_weight(examples) or 1
        loss_scale = shard_weight * accelerator.num_processes / total_weight

        micro_batches = list(shard.iter_micro_batches(self._trie, self._hardware.pass_tokens))
        sums = torch.zeros(LOSS_SUM_COUNT, device=self._hardware.device)
        for micro_batch in micro_batches:
            is_last = micro_batch is micro_batches[-1]  # only then are gradients exchanged
            with nullcontext() if is_last else accelerator.no_sync(self._distributed_loss):
                with self._autocast():
                    weighted_loss, micro_batch_sums = self._distributed_loss(micro_batch)
                accelerator.backward(weighted_loss * loss_scale)
            sums += micro_batch_sums * shard_weight

        accelerator.clip_grad_norm_(self._trainable.values(), MAX_GRADIENT_NORM)
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate
        self._optimizer.step()
        self._optimizer.zero_grad()
        return self._sum_over_processes(sums)

    @torch.no_grad()
    def validate(self, examples: TuningExamples) -> LossSums:
        """Return the loss on these examples, without dropout, summed over all processes."""
        self._loss.eval()
        shard = self._get_shard(examples)
        sums = torch.zeros(LOSS_SUM_COUNT, device=self._hardware.device)
        for micro_batch in shard.iter_micro_batches(self._trie, self._hardware.pass_tokens):
            with self._autocast():
                _, micro_batch_sums = self._loss(micro_batch)
            sums += micro_batch_sums
        return LossSums(*self._sum_over_processes(sums).tolist())

    def copy_weights(self) -> Tensors:
        """Return CPU copies of the trainable weights. With LoRA, those are the adapters only."""
        return {name: weight.detach().to("cpu", copy=True) for name, weight in self._trainable.items()}

    def optimizer_state(self) -> Tensors:
        """Return the optimiser's state on the CPU, with keys of the form `parameter_index.name`."""
        tensors = {}
        for index, state in self._optimizer.state_dict()["state"].items():
            for name, value in state.items():
                tensors[f"{index}.{name}"] = value.cpu()
        return tensors

    @torch.no_grad()
    def restore(
        self,
        weights: Mapping[str, torch.Tensor],
        optimizer_state: Mapping[str, torch.Tensor] | None = None,
    ) -> None:
        """Load the trainable weights and the optimiser's state. With None, the latter is cleared."""
        for name, weight in self._trainable.items():
            weight.copy_(weights[name])
        state: dict[int, Tensors] = {}
        for key, value in (optimizer_state or {}).items():
            index, name = key.split(".")
            state.setdefault(int(index), {})[name] = value.clone()
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": state})

    def export_model(self) -> Any:
        """Return the model with any adapters merged in, so that it loads and runs like any other."""
        if self._settings.lora:
            return self._model.merge_and_unload()
        return self._model

    def _get_shard(self, examples: TuningExamples) -> TuningExamples:
        return examples[self._accelerator.process_index :: self._accelerator.num_processes]

    def _autocast(self) -> torch.autocast:
        """Return torch's autocast. accelerate's has one precision for the life of the process."""
        enabled = self._hardware.precision == "bfloat16"
        return torch.autocast(self._hardware.device.type, torch.bfloat16, enabled)

    def _sum_over_processes(self, local_sums: torch.Tensor) -> np.ndarray:
        sums = self._accelerator.reduce(local_sums, "sum").cpu().double().numpy()
        if not np.isfinite(sums).all():
            raise RecgraphError("Tuning diverged: the loss is no longer finite. Use a lower learning rate.")
        return sums
