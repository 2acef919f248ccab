"""The training loop of a sequence model.

The model is validated and saved after each epoch, so that training can stop early and resume.
"""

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
from ...core.neural.devices import resolve_device, use_device
from ..data.dataset import Dataset
from ..index_store import Arrays
from . import checkpoints
from .batches import ValidationSplit, hold_out_validation
from .checkpoints import TrainingRecord
from .ranker import fingerprint_training_data, map_rows_to_embeddings, pack_catalog_arrays
from .settings import SequenceSettings
from .trainer import SPLIT_STREAM, SequenceTrainer, divergence_error, stream_rng
from .validation import ValidationMetrics, rank_targets, select_best_epoch

MIN_TARGETS = 10


def train(dataset: Dataset, path: Path, settings: SequenceSettings, device: str | None = None) -> TrainingRecord:
    """Train a model and save it, unless `path` already holds one of this data and these settings.

    An interrupted run resumes from its last epoch.

    Args:
        dataset: The catalogue and the interactions to learn from.
        path: The model's safetensors file. Another model there serves until training ends.
        settings: The hyperparameters. Their class selects the network.
        device: A torch device's name. None selects RECGRAPH_DEVICE, or the fastest.

    Returns:
        The record of how the model at `path` was trained.

    Raises:
        TooLittleDataError: The data has fewer than `MIN_TARGETS` targets.
        RecgraphError: It has no interactions, or training diverged or ran out of memory.
    """
    if not len(dataset.interactions):
        raise RecgraphError(
            f"{settings.title} learns from interactions, and this data set has none. Add an interactions file."
        )
    torch_device = torch.device(resolve_device(device))
    fingerprint = fingerprint_training_data(dataset)
    with file_lock(path):
        existing = _load_if_matching(path, fingerprint, settings, "It will be replaced when training ends.")
        if existing:
            record, _ = existing
            return record

        sequences = dataset.interactions.sequences()
        counts = np.bincount(np.concatenate(sequences), minlength=len(dataset.catalog))
        embedding_indices = map_rows_to_embeddings(counts)
        has_times = settings.wants_times and dataset.interactions.latest_time > 0
        split = hold_out_validation(
            [embedding_indices[sequence] for sequence in sequences],
            stream_rng(settings.seed, SPLIT_STREAM),
            times=dataset.interactions.sequence_times() if has_times else None,
        )
        del sequences
        target_count = split.training.target_count + len(split.targets)
        if target_count < MIN_TARGETS:
            raise TooLittleDataError(
                f"{settings.title} needs at least {MIN_TARGETS} cases of a user going on to a new item, "
                f"and this data set has {target_count}. "
                "Add interactions, with two or more items for each user."
            )

        item_count = int(embedding_indices.max()) + 1
        checkpoint = checkpoint_path(path)
        too_large = RecgraphError(
            f"{settings.title}'s training ran out of memory on {torch_device}. "
            "Use a smaller batch size, length or width."
        )
        with use_device(torch_device, too_large):
            record, weights = _fit(split, item_count, settings, torch_device, fingerprint, checkpoint)
        catalog = pack_catalog_arrays(dataset.catalog.ids, dataset.catalog.titles, counts)
        checkpoints.save_checkpoint(path, record, {"weights": weights, "catalogue": catalog})
        checkpoint.unlink()
    return record


def checkpoint_path(path: Path) -> Path:
    """Return where an unfinished run of the model at `path` keeps its state."""
    return path.with_name(f"{path.stem}.checkpoint.safetensors")


def _fit(
    split: ValidationSplit,
    item_count: int,
    settings: SequenceSettings,
    device: torch.device,
    fingerprint: str,
    checkpoint: Path,
) -> tuple[TrainingRecord, Arrays]:
    """Run the epochs that `checkpoint` lacks, and return the record and the best epoch's weights."""
    started = time.perf_counter()
    trainer = SequenceTrainer(split.training, item_count, settings, device)
    max_epochs = trainer.plan.epochs
    popularity = _evaluate_popularity(split, item_count)
    _log(
        f"Training {settings.title} on {device}: "
        f"{len(split.training.items):,} interactions with {item_count:,} items. "
        f"On {len(split.targets):,} validation users, popularity has {popularity}."
    )

    epoch_ranks: list[np.ndarray] = []
    resumed = _load_if_matching(checkpoint, fingerprint, settings, "Training starts from the beginning.")
    if resumed:
        record, parts = resumed
        trainer.restore(parts["weights"], parts["moments"])
        epoch_ranks = list(parts["validation"]["ranks"])
        best_weights = parts["kept"]
        started -= record.seconds
        _log(f"Resuming after epoch {record.epochs}.")

    console = Console(stderr=True)
    progress_bar = partial(track, console=console, transient=True, disable=not console.is_terminal)
    while not _should_stop(epoch_ranks, max_epochs, settings.patience):
        epoch = len(epoch_ranks) + 1
        label = f"Epoch {epoch}/{max_epochs}"
        loss = trainer.train_epoch(epoch - 1, partial(progress_bar, description=label))
        ranks = rank_targets(trainer.network.compute_logits, split, item_count)
        if np.isnan(ranks).any():
            raise divergence_error(settings)
        epoch_ranks.append(ranks)

        weights = trainer.network.copy_weights()
        best_epoch = select_best_epoch(epoch_ranks)
        if best_epoch == epoch:
            best_weights = weights
        record = TrainingRecord(
            epochs=epoch,
            best_epoch=best_epoch,
            validation_users=len(split.targets),
            validation=ValidationMetrics.from_ranks(epoch_ranks[best_epoch - 1]),
            popularity=popularity,
            seconds=time.perf_counter() - started,
            device=str(device),
            settings=settings,
            plan=trainer.plan,
            fingerprint=fingerprint,
        )
        state = {
            "weights": weights,
            "moments": trainer.optimizer_state(),
            "validation": {"ranks": np.stack(epoch_ranks)},
            "kept": best_weights,
        }
        checkpoints.save_checkpoint(checkpoint, record, state)
        metrics = ValidationMetrics.from_ranks(ranks)
        _log(f"{label}: loss {loss:.3f}, {metrics}, {record.seconds:.0f} s")

    if record.epochs < max_epochs:
        _log(f"Stopped early: validation has been worse since epoch {record.best_epoch}.")
    if record.validation.ndcg <= popularity.ndcg:
        _log("The model did no better than popularity on validation. It may need more data, or other settings.")
    return record, best_weights


def _evaluate_popularity(split: ValidationSplit, item_count: int) -> ValidationMetrics:
    """Return the validation metrics of ranking by popularity, as a baseline."""
    counts = np.bincount(split.training.items, minlength=item_count)
    ranks = rank_targets(lambda histories: np.tile(counts, (len(histories), 1)), split, item_count)
    return ValidationMetrics.from_ranks(ranks)


def _should_stop(epoch_ranks: list[np.ndarray], max_epochs: int, patience: int) -> bool:
    """Return whether all epochs have run, or `patience` of them have passed since the best."""
    epochs = len(epoch_ranks)
    if epochs == 0:
        return False
    return epochs >= max_epochs or epochs - select_best_epoch(epoch_ranks) >= patience


def _load_if_matching(
    path: Path, fingerprint: str, settings: SequenceSettings, consequence: str
) -> tuple[TrainingRecord, dict[str, Arrays]] | None:
    """Load a model or a checkpoint if it is of this data and these settings, or return None.

    If the file exists but can't be used, log why, followed by the sentence `consequence`.
    """
    if not path.exists():
        return None
    try:
        record, parts = checkpoints.load_checkpoint(path, type(settings))
    except checkpoints.UnusableCheckpointError as error:
        _log(f"{error.fault} {consequence}")
        return None
    if record.fingerprint != fingerprint:
        _log(f"{path} is from other data. {consequence}")
        return None
    if record.settings != settings:
        _log(f"{path} is from other settings. {consequence}")
        return None
    return record, parts


def _log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
