"""A network with its optimisers: one epoch at a time, and a state that can be saved between two."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch

from ...core.errors import RecgraphError
from ..index_store import Arrays
from .batches import PackedSequences, group_by_length
from .loss import NextItemLoss
from .muon import Muon
from .network import Dropout
from .settings import SequenceSettings

WARM_UP_SHARE = 0.03
COOL_DOWN_SHARE = 0.6
MUON_WEIGHT_DECAY = 0.1


def stream_rng(seed: int, stream: int) -> np.random.Generator:
    """Stream 0 is for the split, 1 for the weights, and the rest for an epoch each: no generator needs saving."""
    return np.random.default_rng([seed % 2**64, stream])


class SequenceTrainer:
    def __init__(
        self, sequences: PackedSequences, items: int, settings: SequenceSettings, device: torch.device
    ) -> None:
        self._sequences, self._settings, self._device = sequences, settings, device
        self.plan = settings.build_plan(sequences.target_count, items)
        self.network = settings.build_network(items)
        counts = np.bincount(sequences.items, minlength=items)
        self.network.initialize(counts, _generator(stream_rng(settings.seed, 1), torch.device("cpu")))
        self.network.to(device)
        self._loss = NextItemLoss(self.network, sequences, self.plan.negatives)
        named = dict(self.network.named_parameters())
        matrices = [named.pop(name) for name in list(named) if name.endswith(self.network.MUON_WEIGHT_SUFFIXES)]
        decayed: dict[str, Any] = {"params": [named.pop("vectors")], "weight_decay": self.plan.weight_decay}
        self._optimisers: dict[str, torch.optim.Optimizer] = {
            "muon": Muon(matrices, 2 * settings.learning_rate, MUON_WEIGHT_DECAY),
            "adamw": torch.optim.AdamW(
                [decayed, {"params": list(named.values())}],
                settings.learning_rate,
                betas=(0.9, 0.98),
                weight_decay=0,
                fused=True,
            ),
        }

    @torch.enable_grad()
    def train_epoch(self, done: int, track: Callable[[Sequence[np.ndarray]], Iterable[np.ndarray]] = iter) -> float:
        """Run the epoch that follows `done` others, and return its mean loss. `track` may show the steps go by."""
        random = stream_rng(self._settings.seed, 2 + done)
        drop = Dropout(self.plan.dropout, _generator(random, self._device))
        windows = random.permutation(self._sequences.cut_windows(self._settings.length, random))
        groups = group_by_length(windows[:, 2] - windows[:, 1], self.plan.batch_size)
        total = 0.0
        for step, group in enumerate(track([groups[index] for index in random.permutation(len(groups))])):
            batch = self._sequences.make_batch(windows[group])
            if not len(batch.prediction_positions):
                continue
            states = self.network(torch.from_numpy(batch.inputs).to(self._device), drop).flatten(0, 1)
            loss = self._loss(
                states.index_select(0, torch.from_numpy(batch.prediction_positions).to(self._device)), batch, random
            )
            total += loss.item()
            if not np.isfinite(total):
                raise divergence_error(self._settings)
            (loss / self.plan.batch_size).backward()
            self._step((done + (step + 0.5) / len(groups)) / self.plan.epochs)
        return total / self._sequences.target_count

    def _step(self, elapsed: float) -> None:
        for optimiser in self._optimisers.values():
            for group in optimiser.param_groups:
                group["lr"] = optimiser.defaults["lr"] * min(
                    elapsed / WARM_UP_SHARE, 1, (1 - elapsed) / COOL_DOWN_SHARE
                )
            optimiser.step()
            optimiser.zero_grad()

    def optimizer_state(self) -> Arrays:
        """The optimisers' state."""
        return {
            f"{kind}.{index}.{name}": value.cpu().numpy()
            for kind, optimiser in self._optimisers.items()
            for index, state in optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }

    def restore(self, weights: Arrays, moments: Arrays) -> None:
        self.network.load_weights(weights)
        states: dict[str, dict[int, dict[str, torch.Tensor]]] = {kind: {} for kind in self._optimisers}
        for key, value in moments.items():
            kind, index, name = key.split(".")
            states[kind].setdefault(int(index), {})[name] = torch.tensor(value)
        for kind, optimiser in self._optimisers.items():
            optimiser.load_state_dict(optimiser.state_dict() | {"state": states[kind]})


def divergence_error(settings: SequenceSettings) -> RecgraphError:
    return RecgraphError(
        f"{settings.title}'s training diverged: its scores are no longer finite. "
        f"Use a learning rate below {settings.learning_rate:g}."
    )


def _generator(random: np.random.Generator, device: torch.device) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(random.integers(2**63)))
