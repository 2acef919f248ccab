"""The tuning loop of IGD's language model.

The model is validated and saved at each check, so that tuning can stop early and resume.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...core.errors import RecgraphError
from ...core.files import file_lock
from ...core.neural.devices import use_device
from ...core.neural.hub import fetch_model
from ...core.neural.load_lm import load_causal_lm
from ...core.progress import track_progress
from ..data.dataset import Dataset
from .checkpoints import TunedModelFolder
from .examples import TuningExamples
from .losses import LOSS_SUM_COUNT, LossSums
from .settings import Tuning
from .tokenizer import TitleTokenizer
from .train_record import Losses, TrieStats, TuningPlan, TuningRecord, ValidationCheck, fingerprint_tuning_data
from .trie import Trie, count_targets

try:
    import matplotlib  # noqa: F401 (so that a missing one shows before the work, not after it)

    from .trainer import Hardware, IgdTrainer, Tensors
except ModuleNotFoundError as error:
    raise RecgraphError(f"Tuning needs {error.name}. Install it with `pip install 'recgraph[train]'`.") from error

MIN_TARGETS = 10
MAX_VALIDATION_TARGETS = 300
MAX_VALIDATION_TARGETS_WITH_CUDA = 2000


def tune(
    dataset: Dataset,
    path: Path,
    indexes: Path,
    settings: Tuning,
    device: str | None = None,
    pass_tokens: int | None = None,
) -> TuningRecord:
    """Tune a model and save it, unless `path` already holds one of this data and these settings.

    An interrupted run resumes from its last check.

    Args:
        dataset: The titles and the interactions to learn from.
        path: The tuned model's folder. Another model there serves until tuning ends.
        indexes: The folder in which the trie is stored.
        settings: The base model and the hyperparameters.
        device: A torch device's name. None selects RECGRAPH_DEVICE, or the fastest.
        pass_tokens: The token limit of one forward pass. None selects one for the device.

    Returns:
        The record of how the model at `path` was tuned.

    Raises:
        RecgraphError: There is too little data, `path` holds other files or another unfinished run,
            or tuning diverged or ran out of memory.
    """
    folder = TunedModelFolder(path)
    settings = settings.to_canonical()
    folder.check_safe_to_overwrite()
    examples = TuningExamples.from_sequences(dataset.interactions.sequences(), settings.history)
    target_count = examples.target_counts.sum()
    if target_count < MIN_TARGETS or len(examples) < 2:
        raise RecgraphError(
            f"IGD learns from what users took next, and this data set has {target_count} such cases. "
            "Add interactions, with two or more items for each of several users."
        )

    hardware = Hardware.from_settings(settings, device, pass_tokens)
    accelerator = hardware.accelerator
    with ExitStack() as stack:
        if accelerator.is_main_process:
            stack.enter_context(file_lock(path / ".igd", "Name a folder with --out."))
        accelerator.wait_for_everyone()
        if folder.record_path.exists():
            record = folder.read_record()
            if record.data == fingerprint_tuning_data(dataset) and record.settings == settings:
                return record
            hardware.log(f"{path} holds a model of other data or settings. It is replaced when tuning ends.")
        too_large = RecgraphError(
            f"Tuning ran out of memory on {hardware.device}. "
            f"Give --pass-tokens below {hardware.pass_tokens}, which changes nothing else; "
            "or use --lora 16, or a smaller model."
        )
        with use_device(hardware.device, too_large):
            try:
                return _TuningRun(dataset, examples, folder, indexes, settings, hardware).run()
            finally:
                accelerator.free_memory()


class _TuningRun:
    """One process's part in a run. All processes train and validate, and only the main one writes."""

    def __init__(
        self,
        dataset: Dataset,
        examples: TuningExamples,
        folder: TunedModelFolder,
        indexes: Path,
        settings: Tuning,
        hardware: Hardware,
    ) -> None:
        self._folder = folder
        self._settings = settings
        self._hardware = hardware
        cuda = hardware.device.type == "cuda"

        # Weights that are tuned stay in float32, as bfloat16 would round most updates away.
        dtype = torch.float32
        if settings.lora and hardware.precision == "bfloat16":
            dtype = torch.bfloat16
        model, self._tokenizer = load_causal_lm(settings.model, fetch_model(settings.model), dtype)
        title_tokenizer = TitleTokenizer(self._tokenizer)
        catalog = dataset.catalog
        counts = count_targets(dataset.interactions.sequences(), len(catalog), settings.smoothing)
        trie = Trie.load_or_build(indexes, title_tokenizer, catalog.titles, counts)

        max_validation_targets = MAX_VALIDATION_TARGETS_WITH_CUDA if cuda else MAX_VALIDATION_TARGETS
        self._training, self._validation = examples.split_validation(max_validation_targets, self._stream_rng(0))
        target_count = int(self._training.target_counts.sum())
        if settings.layout == "rows":
            self._training = self._training.as_single_targets(settings.history)
        self._token_counts = self._training.count_tokens(trie)
        header = title_tokenizer.header_tokens
        _check_context_length(model, len(header) + int(self._token_counts.max()), settings)

        self._trainer = IgdTrainer(model, trie, header, settings, hardware)
        self._best_weights: Tensors = {}
        self._record = TuningRecord(
            settings=settings,
            plan=TuningPlan.from_settings(settings, target_count, cuda, hardware.precision),
            data=fingerprint_tuning_data(dataset),
            interactions=len(dataset.interactions),
            tokenizer=title_tokenizer.fingerprint,
            device=f"{hardware.accelerator.num_processes} x {hardware.device.type}",
            trie=TrieStats(
                titles=len(trie.rows),
                left_out=len(catalog) - len(trie.rows),
                collisions=trie.collision_count,
                nodes=len(trie.token),
                zero_gain_share=trie.zero_gain_share,
            ),
        )

    def run(self) -> TuningRecord:
        """Run the steps that are left, save the best check's weights, and return the saved record."""
        self._log_plan()
        self._resume()
        if not self._record.checks:
            self._run_check(step=0, training_losses=None, seconds=0.0)
        plan = self._record.plan
        last_check = self._record.checks[-1]
        is_main = self._hardware.accelerator.is_main_process
        started = time.perf_counter() - last_check.seconds

        batches: Iterable[tuple[int, TuningExamples]]
        batches = islice(enumerate(self._iter_batches()), last_check.step, plan.steps)
        if is_main:
            batches = track_progress(batches, "Tuning", plan.steps - last_check.step)
        sums = np.zeros(LOSS_SUM_COUNT)
        for step, batch in batches:
            if self._record.is_finished:
                self._hardware.log(f"Stopped early: validation was best at step {self._record.best_check.step}.")
                break
            sums += self._trainer.train_step(batch, step, plan.learning_rate_at(step))
            steps_done = step + 1
            if steps_done % plan.check_every == 0 or steps_done == plan.steps:
                training_losses = Losses.from_sums(LossSums(*sums.tolist()))
                self._run_check(steps_done, training_losses, time.perf_counter() - started)
                sums[:] = 0

        if is_main:
            self._trainer.restore(self._best_weights)
            self._folder.save_model(self._record, self._trainer.export_model(), self._tokenizer)
        self._hardware.accelerator.wait_for_everyone()
        return self._folder.read_record()

    def _log_plan(self) -> None:
        trie = self._record.trie
        plan = self._record.plan
        trie_summary = (
            f"The trie has {trie.titles:,} items, {trie.collisions:,} of which share a title with another. "
            f"{trie.zero_gain_share:.0%} of their tokens have no gain."
        )
        if trie.left_out:
            trie_summary += f" {trie.left_out:,} were never a target, and are left out."
        epochs = plan.steps / plan.steps_an_epoch
        self._hardware.log(
            f"{trie_summary}\n"
            f"Tuning {self._settings.model} on {self._record.device} in {plan.precision}: "
            f"{plan.steps:,} steps of {plan.batch_size} targets, or {epochs:.2g} epochs. "
            "Set that with --steps or --epochs.",
        )

    def _resume(self) -> None:
        """Load the folder's checkpoint, if it has one. That of a different run is an error."""
        if not self._folder.checkpoint_path.exists():
            return
        saved, parts = self._folder.load_checkpoint()
        difference = _describe_difference(saved, self._record)
        if difference:
            raise RecgraphError(
                f"{self._folder.path} holds an unfinished run in which {difference}. "
                "Repeat its settings, name another folder with --out, "
                f"or delete {self._folder.checkpoint_path}."
            )
        self._trainer.restore(parts["weights"], parts["moments"])
        self._record = saved
        self._best_weights = parts.get("kept", parts["weights"])
        self._hardware.log(f"Resuming after step {saved.checks[-1].step}.")

    def _run_check(self, step: int, training_losses: Losses | None, seconds: float) -> None:
        """Validate the model, add the check to the record, and save a checkpoint unless at step 0."""
        validation_losses = Losses.from_sums(self._trainer.validate(self._validation))
        check = ValidationCheck(step=step, seconds=seconds, training=training_losses, validation=validation_losses)
        record = self._record.model_copy(update={"checks": [*self._record.checks, check]})
        self._record = record
        if step and self._hardware.accelerator.is_main_process:
            parts = {
                "weights": self._trainer.copy_weights(),
                "moments": self._trainer.optimizer_state(),
            }
            if record.best_check is check:
                self._best_weights = parts["weights"]
            else:
                parts["kept"] = self._best_weights
            self._folder.save_checkpoint(record, parts)
            self._folder.save_plot(record)
        summary = f"validation {validation_losses}"
        if training_losses:
            summary = f"training {training_losses}, {summary}"
        self._hardware.log(f"Step {step}/{record.plan.steps}: {summary}, {seconds:.0f} s")

    def _iter_batches(self) -> Iterator[TuningExamples]:
        """Yield each step's examples, epoch after epoch, without end."""
        batch_size = self._record.plan.batch_size
        for epoch in count(1):
            rng = self._stream_rng(epoch)
            for indices in self._training.shuffle_into_batches(self._token_counts, batch_size, rng):
                yield self._training[indices]

    def _stream_rng(self, stream: int) -> np.random.Generator:
        """Return stream 0 for the split, or stream n for epoch n, so no generator needs saving."""
        return np.random.default_rng([self._settings.seed % 2**64, stream])


def _describe_difference(saved: TuningRecord, current: TuningRecord) -> str | None:
    """Return the first way in which a checkpoint's run differs from the current one, or None."""
    saved_values = saved.settings.model_dump() | saved.plan.model_dump()
    current_values = current.settings.model_dump() | current.plan.model_dump()
    for name, value in current_values.items():
        if saved_values[name] != value:
            return f"{name} was {saved_values[name]}"
    if saved.data != current.data or saved.tokenizer != current.tokenizer:
        return "the data differed"
    return None


def _check_context_length(model: Any, token_count: int, settings: Tuning) -> None:
    context_length = getattr(model.config.get_text_config(), "max_position_embeddings", token_count)
    if token_count > context_length:
        raise RecgraphError(
            f"{settings.history + 1} titles need up to {token_count:,} tokens, "
            f"and {settings.model} takes {context_length:,}. Use a shorter --history."
        )
