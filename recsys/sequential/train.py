"""Training a model of a data set: validated and saved after each epoch, so that it can stop early and resume."""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import track

from ...core.errors import RecgraphError, TooLittleDataError
from ...core.files import file_lock
from ...core.neural.devices import is_out_of_memory, resolve_device
from ..data.dataset import Dataset
from ..index_store import Arrays
from . import checkpoints
from .batches import ValidationSplit, hold_out_validation
from .checkpoints import TrainingRecord
from .ranker import fingerprint_training_data, map_rows_to_embeddings, pack_catalog_arrays
from .settings import SequenceSettings
from .trainer import SequenceTrainer, divergence_error, stream_rng
from .validation import ValidationMetrics, rank_targets, select_best_epoch

MIN_TARGETS = 10


def train(dataset: Dataset, path: Path, settings: SequenceSettings, device: str | None = None) -> TrainingRecord:
    """See that `path` holds the model of this data and these settings, and say how it was trained."""
    if not len(dataset.interactions):
        raise RecgraphError(
            f"{settings.title} learns from interactions, and this data set has none. Add an interactions file."
        )
    chosen, fingerprint = torch.device(resolve_device(device)), fingerprint_training_data(dataset)
    with file_lock(path):
        if finished := _matching(path, fingerprint, settings, "It will be replaced when training ends."):
            return finished[0]
        sequences = dataset.interactions.sequences()
        counts = np.bincount(np.concatenate(sequences), minlength=len(dataset.catalog))
        numbers = map_rows_to_embeddings(counts)
        split = hold_out_validation([numbers[rows] for rows in sequences], stream_rng(settings.seed, 0))
        del sequences
        if (targets := split.training.target_count + len(split.targets)) < MIN_TARGETS:
            raise TooLittleDataError(
                f"{settings.title} needs at least {MIN_TARGETS} cases of a user going on to a new item, and this "
                f"data set has {targets}. Add interactions, with two or more items for each user."
            )
        try:
            training, weights = _fit(
                split, int(numbers.max()) + 1, settings, chosen, fingerprint, checkpoint_path(path)
            )
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            raise RecgraphError(
                f"{settings.title}'s training ran out of memory on {chosen}. Use a smaller batch size, length or width."
            ) from error
        checkpoints.save_checkpoint(
            path, training, {"weights": weights, "catalogue": pack_catalog_arrays(dataset.catalog.ids, counts)}
        )
        checkpoint_path(path).unlink()
    return training


def checkpoint_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}.checkpoint.safetensors")


def _fit(
    split: ValidationSplit,
    items: int,
    settings: SequenceSettings,
    device: torch.device,
    fingerprint: str,
    checkpoint: Path,
) -> tuple[TrainingRecord, Arrays]:
    started = time.perf_counter()
    learner = SequenceTrainer(split.training, items, settings, device)
    counts, planned = np.bincount(split.training.items, minlength=items), learner.plan.epochs
    popularity = ValidationMetrics.from_ranks(
        rank_targets(lambda users: np.tile(counts, (len(users), 1)), split, items)
    )
    _say(
        f"Training {settings.title} on {device}: {len(split.training.items):,} interactions with {items:,} items. "
        f"On {len(split.targets):,} validation users, popularity has {popularity}."
    )
    ranks: list[np.ndarray] = []
    if resumed := _matching(checkpoint, fingerprint, settings, "Training starts from the beginning."):
        training, parts = resumed
        learner.restore(parts["weights"], parts["moments"])
        ranks, kept, started = list(parts["validation"]["ranks"]), parts["kept"], started - training.seconds
        _say(f"Resuming after epoch {training.epochs}.")
    console = Console(stderr=True)
    bar = partial(track, console=console, transient=True, disable=not console.is_terminal)
    while not ranks or (len(ranks) < planned and len(ranks) - select_best_epoch(ranks) < settings.patience):
        label = f"Epoch {len(ranks) + 1}/{planned}"
        loss = learner.train_epoch(len(ranks), partial(bar, description=label))
        ranks.append(rank_targets(learner.network.compute_logits, split, items))
        if np.isnan(ranks[-1]).any():
            raise divergence_error(settings)
        weights, best = learner.network.copy_weights(), select_best_epoch(ranks)
        if best == len(ranks):
            kept = weights
        training = TrainingRecord(
            epochs=len(ranks),
            best_epoch=best,
            validation_users=len(split.targets),
            validation=ValidationMetrics.from_ranks(ranks[best - 1]),
            popularity=popularity,
            seconds=time.perf_counter() - started,
            device=str(device),
            settings=settings,
            plan=learner.plan,
            fingerprint=fingerprint,
        )
        state = {"weights": weights, "moments": learner.optimizer_state(), "validation": {"ranks": np.stack(ranks)}}
        checkpoints.save_checkpoint(checkpoint, training, state | {"kept": kept})
        _say(f"{label}: loss {loss:.3f}, {ValidationMetrics.from_ranks(ranks[-1])}, {training.seconds:.0f} s")
    if training.epochs < planned:
        _say(f"Stopped early: validation has been worse since epoch {training.best_epoch}.")
    if training.validation.ndcg <= popularity.ndcg:
        _say("The model did no better than popularity on validation. It may need more data, or other settings.")
    return training, kept


def _matching(
    path: Path, fingerprint: str, settings: SequenceSettings, otherwise: str
) -> tuple[TrainingRecord, dict[str, Arrays]] | None:
    """The file's contents, if it is of this data and these settings. If it is not, say why, and what follows."""
    if not path.exists():
        return None
    try:
        training, parts = checkpoints.load_checkpoint(path, type(settings))
    except checkpoints.UnusableCheckpointError as error:
        _say(f"{error.fault} {otherwise}")
        return None
    if (training.fingerprint, training.settings) == (fingerprint, settings):
        return training, parts
    _say(f"{path} is from other {'data' if training.fingerprint != fingerprint else 'settings'}. {otherwise}")
    return None


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
