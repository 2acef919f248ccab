"""A model with its optimiser, on one device or several: one step at a time, and a state that can be saved."""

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
from .losses import LossSums, TitleLoss
from .settings import Tuning
from .trie import Trie

Tensors = dict[str, torch.Tensor]


@dataclass(frozen=True)
class Hardware:
    accelerator: Accelerator
    device: torch.device
    precision: Literal["float32", "bfloat16"]
    pass_tokens: int
    """The most tokens in one forward pass. It bounds memory, and leaves the result as it is."""

    @classmethod
    def from_settings(cls, settings: Tuning, device: str | None = None, pass_tokens: int | None = None) -> Self:
        """Under `accelerate launch`, each process has the device that it was dealt."""
        name = resolve_device(device)
        accelerator = Accelerator(cpu=name == "cpu", device_placement=False)
        own = accelerator.device if accelerator.num_processes > 1 else torch.device(name)
        precision = settings.precision or ("bfloat16" if has_bfloat16(name) else "float32")
        return cls(accelerator, own, precision, pass_tokens or (4096 if own.type == "cuda" else 1024))

    def log(self, message: str) -> None:
        self.accelerator.print(message, file=sys.stderr, flush=True)


def add_lora_adapters(model: Any, rank: int) -> Any:
    from peft import LoraConfig, get_peft_model

    return get_peft_model(model, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear"))


class IgdTrainer:
    def __init__(self, model: Any, trie: Trie, header: list[int], settings: Tuning, hardware: Hardware) -> None:
        torch.manual_seed(settings.seed % 2**63)
        self._model = (add_lora_adapters(model, settings.lora) if settings.lora else model).to(hardware.device)
        self._trie, self._settings, self._hardware, self._accelerator = trie, settings, hardware, hardware.accelerator
        self._tuned = {name: own for name, own in self._model.named_parameters() if own.requires_grad}
        self._loss = TitleLoss(self._model, trie, header, settings)
        optimiser = torch.optim.AdamW(self._tuned.values(), betas=(0.9, 0.98), weight_decay=0, fused=True)
        self._shared, self._optimiser = self._accelerator.prepare(self._loss, optimiser)

    @torch.enable_grad()
    def train_step(self, examples: TuningExamples, number: int, rate: float) -> np.ndarray:
        """Learn from a step's examples, of which each process takes its share. Returns the fields of `Sums`."""
        accelerator, own = self._accelerator, self._share(examples)
        torch.manual_seed(hash((self._settings.seed, number, accelerator.process_index)) % 2**63)  # for dropout
        self._loss.train()
        # The processes' gradients are averaged. One that has no example must still take part, with a weight of 0.
        factor = bool(len(own)) * accelerator.num_processes / (self._loss.total_weight(examples) or 1)
        passes = list((own if len(own) else examples[:1]).iter_micro_batches(self._trie, self._hardware.pass_tokens))
        total = torch.zeros(6, device=self._hardware.device)
        for group in passes:
            with nullcontext() if group is passes[-1] else accelerator.no_sync(self._shared):
                with self._autocast():
                    weighted, sums = self._shared(group)
                accelerator.backward(weighted * factor)
            total += sums * bool(len(own))
        accelerator.clip_grad_norm_(self._tuned.values(), 1.0)
        for settings in self._optimiser.param_groups:
            settings["lr"] = rate
        self._optimiser.step()
        self._optimiser.zero_grad()
        return self._gathered(total)

    @torch.no_grad()
    def validate(self, examples: TuningExamples) -> LossSums:
        self._loss.eval()
        total = torch.zeros(6, device=self._hardware.device)
        for group in self._share(examples).iter_micro_batches(self._trie, self._hardware.pass_tokens):
            with self._autocast():
                total += self._loss(group)[1]
        return LossSums(*self._gathered(total).tolist())

    def copy_weights(self) -> Tensors:
        """Copies of those that are tuned."""
        return {name: own.detach().to("cpu", copy=True) for name, own in self._tuned.items()}

    def optimizer_state(self) -> Tensors:
        state = self._optimiser.state_dict()["state"]
        return {f"{index}.{name}": value.cpu() for index, own in state.items() for name, value in own.items()}

    @torch.no_grad()
    def restore(self, weights: Mapping[str, torch.Tensor], moments: Mapping[str, torch.Tensor] | None = None) -> None:
        for name, own in self._tuned.items():
            own.copy_(weights[name])
        state: dict[int, Tensors] = {}
        for key, value in (moments or {}).items():
            index, name = key.split(".")
            state.setdefault(int(index), {})[name] = value.clone()
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})

    def export_model(self) -> Any:
        """The model with its adapters merged in, which loads and runs like any other."""
        return self._model.merge_and_unload() if self._settings.lora else self._model

    def _share(self, examples: TuningExamples) -> TuningExamples:
        return examples[self._accelerator.process_index :: self._accelerator.num_processes]

    def _autocast(self) -> torch.autocast:
        """Not accelerate's own, whose precision is fixed for the life of the process."""
        return torch.autocast(self._hardware.device.type, torch.bfloat16, self._hardware.precision == "bfloat16")

    def _gathered(self, total: torch.Tensor) -> np.ndarray:
        sums = self._accelerator.reduce(total, "sum").cpu().double().numpy()
        if not np.isfinite(sums).all():
            raise RecgraphError("Tuning diverged: the loss is no longer finite. Use a lower learning rate.")
        return sums
