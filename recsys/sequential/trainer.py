"""Training a sequence network one epoch at a time, with a state that can be saved between epochs."""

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
from .time_gaps import hide_gaps

WARM_UP_SHARE = 0.03
"""The learning rate rises linearly from zero over this first share of training."""
COOL_DOWN_SHARE = 0.6
"""The learning rate falls linearly to zero over this last share of training."""
MUON_WEIGHT_DECAY = 0.1

SPLIT_STREAM = 0
WEIGHTS_STREAM = 1
FIRST_EPOCH_STREAM = 2


def stream_rng(seed: int, stream: int) -> np.random.Generator:
    """Return one of the seed's independent random streams.

    The validation split, the initial weights and each epoch have their own, so a checkpoint needs
    no generator state.
    """
    return np.random.default_rng([seed % 2**64, stream])


class SequenceTrainer:
    """A newly initialised network, with its loss and optimisers."""

    def __init__(
        self,
        sequences: PackedSequences,
        item_count: int,
        settings: SequenceSettings,
        device: torch.device,
    ) -> None:
        self._sequences = sequences
        self._settings = settings
        self._device = device
        self.plan = settings.build_plan(sequences.target_count, item_count, has_times=sequences.gaps is not None)
        self.network = settings.build_network(item_count, self.plan.reads_times)
        counts = np.bincount(sequences.items, minlength=item_count)
        rng = stream_rng(settings.seed, WEIGHTS_STREAM)
        self.network.initialize(counts, _make_torch_generator(rng, torch.device("cpu")))
        self.network.to(device)
        self._loss = NextItemLoss(self.network, sequences, self.plan.negatives)
        self._optimizers = self._build_optimizers()

    def _build_optimizers(self) -> dict[str, torch.optim.Optimizer]:
        """Return Muon for the hidden matrices, and AdamW for the rest."""
        matrices = []
        others = []
        for name, parameter in self.network.named_parameters():
            if name.endswith(self.network.MUON_WEIGHT_SUFFIXES):
                matrices.append(parameter)
            elif name != "vectors":
                others.append(parameter)
        adamw_groups: list[dict[str, Any]] = [
            {"params": [self.network.vectors], "weight_decay": self.plan.weight_decay},
            {"params": others},
        ]
        learning_rate = self._settings.learning_rate
        return {
            "muon": Muon(matrices, 2 * learning_rate, MUON_WEIGHT_DECAY),
            "adamw": torch.optim.AdamW(adamw_groups, learning_rate, betas=(0.9, 0.98), weight_decay=0, fused=True),
        }

    @torch.enable_grad()
    def train_epoch(
        self,
        epoch_index: int,
        track: Callable[[Sequence[np.ndarray]], Iterable[np.ndarray]] = iter,
    ) -> float:
        """Run one epoch, and return its mean loss per target.

        Args:
            epoch_index: The epoch's number, from 0.
            track: Wraps the list of steps, to show their progress.

        Raises:
            RecgraphError: The loss is no longer finite.
        """
        rng = stream_rng(self._settings.seed, FIRST_EPOCH_STREAM + epoch_index)
        dropout = Dropout(self.plan.dropout, _make_torch_generator(rng, self._device))
        windows = rng.permutation(self._sequences.cut_windows(self._settings.length, rng))
        window_lengths = windows[:, 2] - windows[:, 1]
        groups = group_by_length(window_lengths, self.plan.batch_size)
        groups = [groups[index] for index in rng.permutation(len(groups))]
        total_loss = 0.0
        for step, group in enumerate(track(groups)):
            batch = self._sequences.make_batch(windows[group])
            if not len(batch.prediction_positions):
                continue
            inputs = torch.from_numpy(batch.inputs).to(self._device)
            positions = torch.from_numpy(batch.prediction_positions).to(self._device)
            gaps = None
            if batch.gaps is not None:
                gaps = torch.from_numpy(hide_gaps(batch.gaps, rng)).to(self._device)
            states = self.network(inputs, gaps, dropout).flatten(0, 1)
            loss = self._loss(states.index_select(0, positions), batch, rng)
            total_loss += loss.item()
            if not np.isfinite(total_loss):
                raise divergence_error(self._settings)
            (loss / self.plan.batch_size).backward()
            epochs_elapsed = epoch_index + (step + 0.5) / len(groups)
            self._step_optimizers(progress=epochs_elapsed / self.plan.epochs)
        return total_loss / self._sequences.target_count

    def _step_optimizers(self, progress: float) -> None:
        """Update the weights, at the learning rate for this share of the whole training."""
        schedule = min(progress / WARM_UP_SHARE, 1, (1 - progress) / COOL_DOWN_SHARE)
        for optimizer in self._optimizers.values():
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * schedule
            optimizer.step()
            optimizer.zero_grad()

    def optimizer_state(self) -> Arrays:
        """Return the optimisers' state, with keys of the form `optimizer.parameter_index.name`."""
        arrays = {}
        for optimizer_name, optimizer in self._optimizers.items():
            for index, state in optimizer.state_dict()["state"].items():
                for name, value in state.items():
                    arrays[f"{optimizer_name}.{index}.{name}"] = value.cpu().numpy()
        return arrays

    def restore(self, weights: Arrays, optimizer_state: Arrays) -> None:
        """Load the network's weights and the optimisers' state from a checkpoint."""
        self.network.load_weights(weights)
        states: dict[str, dict[int, dict[str, torch.Tensor]]] = {name: {} for name in self._optimizers}
        for key, value in optimizer_state.items():
            optimizer_name, index, name = key.split(".")
            states[optimizer_name].setdefault(int(index), {})[name] = torch.tensor(value)
        for optimizer_name, optimizer in self._optimizers.items():
            optimizer.load_state_dict(optimizer.state_dict() | {"state": states[optimizer_name]})


def divergence_error(settings: SequenceSettings) -> RecgraphError:
    """Return the error for a loss or a score that is no longer finite."""
    return RecgraphError(
        f"{settings.title}'s training diverged: its scores are no longer finite. "
        f"Use a learning rate below {settings.learning_rate:g}."
    )


def _make_torch_generator(rng: np.random.Generator, device: torch.device) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(rng.integers(2**63)))
