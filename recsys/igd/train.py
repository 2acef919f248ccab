"""Tuning a model on a data set: validated and saved at each check, so that it can stop early and resume."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...core.errors import RecgraphError
from ...core.files import file_lock
from ...core.neural.devices import is_out_of_memory
from ...core.neural.hub import fetch_model
from ...core.neural.load_lm import load_causal_lm
from ...core.progress import track_progress
from ..data.dataset import Dataset
from .checkpoints import TunedModelFolder
from .examples import TuningExamples
from .losses import LossSums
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


def tune(
    dataset: Dataset,
    path: Path,
    indexes: Path,
    settings: Tuning,
    device: str | None = None,
    pass_tokens: int | None = None,
) -> TuningRecord:
    """See that `path` holds the model of this data and these settings, and say how it was tuned."""
    folder, settings = TunedModelFolder(path), settings.to_canonical()
    folder.check_safe_to_overwrite()
    examples = TuningExamples.from_sequences(dataset.interactions.sequences(), settings.history)
    if examples.target_counts.sum() < MIN_TARGETS or len(examples) < 2:
        raise RecgraphError(
            f"IGD learns from what users took next, and this data set has {examples.target_counts.sum()} such cases. "
            "Add interactions, with two or more items for each of several users."
        )
    hardware = Hardware.from_settings(settings, device, pass_tokens)
    accelerator = hardware.accelerator
    with file_lock(path / ".igd", "Name a folder with --out.") if accelerator.is_main_process else nullcontext():
        accelerator.wait_for_everyone()
        if folder.record_path.exists():
            if ((record := folder.read_record()).data, record.settings) == (fingerprint_tuning_data(dataset), settings):
                return record
            hardware.log(f"{path} holds a model of other data or settings. It is replaced when tuning ends.")
        try:
            return _Run(dataset, examples, folder, indexes, settings, hardware).finish()
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            raise RecgraphError(
                f"Tuning ran out of memory on {hardware.device}. Give --pass-tokens below {hardware.pass_tokens}, "
                "which changes nothing else; or use --lora 16, or a smaller model."
            ) from error
        finally:
            accelerator.free_memory()


class _Run:
    def __init__(
        self,
        dataset: Dataset,
        examples: TuningExamples,
        folder: TunedModelFolder,
        indexes: Path,
        settings: Tuning,
        on: Hardware,
    ) -> None:
        self._folder, self._settings, self._hardware = folder, settings, on
        # Weights that are tuned stay in float32, as bfloat16 would round most updates away.
        dtype = torch.bfloat16 if settings.lora and on.precision == "bfloat16" else torch.float32
        model, self._tokenizer = load_causal_lm(settings.model, fetch_model(settings.model), dtype)
        speller, catalog, cuda = TitleTokenizer(self._tokenizer), dataset.catalog, on.device.type == "cuda"
        counts = count_targets(dataset.interactions.sequences(), len(catalog), settings.smoothing)
        trie = Trie.load_or_build(indexes, speller, catalog.titles, counts)
        training, self._held_out = examples.split_validation(2000 if cuda else 300, self._random(0))
        self._training = training.as_single_targets(settings.history) if settings.layout == "rows" else training
        self._tokens = self._training.count_tokens(trie)
        _check_fits(model, len(speller.header_tokens) + int(self._tokens.max()), settings)
        self._learner = IgdTrainer(model, trie, speller.header_tokens, settings, on)
        self._kept: Tensors = {}
        self._record = TuningRecord(
            settings=settings,
            plan=TuningPlan.from_settings(settings, int(training.target_counts.sum()), cuda, on.precision),
            data=fingerprint_tuning_data(dataset),
            tokenizer=speller.fingerprint,
            device=f"{on.accelerator.num_processes} x {on.device.type}",
            trie=TrieStats(
                titles=len(trie.rows),
                left_out=len(catalog) - len(trie.rows),
                collisions=trie.collision_count,
                nodes=len(trie.token),
                zero_gain_share=trie.zero_gain_share,
            ),
        )

    def finish(self) -> TuningRecord:
        self._introduce()
        self._resume()
        if not self._record.checks:
            self._check(0, None, 0.0)
        plan, last = self._record.plan, self._record.checks[-1]
        started, sums = time.perf_counter() - last.seconds, np.zeros(6)
        steps = islice(enumerate(self._steps()), last.step, plan.steps)
        is_main = self._hardware.accelerator.is_main_process
        for step, examples in track_progress(steps, "Tuning", plan.steps - last.step) if is_main else steps:
            if self._record.is_finished:
                self._hardware.log(f"Stopped early: validation was best at step {self._record.best_check.step}.")
                break
            sums += self._learner.train_step(examples, step, plan.learning_rate_at(step))
            if (step + 1) % plan.check_every == 0 or step + 1 == plan.steps:
                self._check(step + 1, Losses.from_sums(LossSums(*sums.tolist())), time.perf_counter() - started)
                sums[:] = 0
        if is_main:
            self._learner.restore(self._kept)
            self._folder.save_model(self._record, self._learner.export_model(), self._tokenizer)
        self._hardware.accelerator.wait_for_everyone()
        return self._folder.read_record()

    def _introduce(self) -> None:
        trie, plan = self._record.trie, self._record.plan
        left_out = f" {trie.left_out:,} were never a target, and are left out." if trie.left_out else ""
        self._hardware.log(
            f"The trie has {trie.titles:,} items, {trie.collisions:,} of which share a title with another. "
            f"{trie.zero_gain_share:.0%} of their tokens have no gain.{left_out}\n"
            f"Tuning {self._settings.model} on {self._record.device} in {plan.precision}: {plan.steps:,} steps of "
            f"{plan.batch_size} targets, or {plan.steps / plan.steps_an_epoch:.2g} epochs. "
            "Set that with --steps or --epochs.",
        )

    def _resume(self) -> None:
        if not self._folder.checkpoint_path.exists():
            return
        saved, parts = self._folder.load_checkpoint()
        before, now = (own.settings.model_dump() | own.plan.model_dump() for own in (saved, self._record))
        changes = [f"{name} was {before[name]}" for name in now if before[name] != now[name]]
        if changes or (saved.data, saved.tokenizer) != (self._record.data, self._record.tokenizer):
            raise RecgraphError(
                f"{self._folder.path} holds an unfinished run in which {(changes or ['the data differed'])[0]}. "
                f"Repeat its settings, name another folder with --out, or delete {self._folder.checkpoint_path}."
            )
        self._learner.restore(parts["weights"], parts["moments"])
        self._record, self._kept = saved, parts.get("kept", parts["weights"])
        self._hardware.log(f"Resuming after step {saved.checks[-1].step}.")

    def _check(self, step: int, training: Losses | None, seconds: float) -> None:
        validation = Losses.from_sums(self._learner.validate(self._held_out))
        check = ValidationCheck(step=step, seconds=seconds, training=training, validation=validation)
        self._record = record = self._record.model_copy(update={"checks": [*self._record.checks, check]})
        if step and self._hardware.accelerator.is_main_process:
            parts = {"weights": self._learner.copy_weights(), "moments": self._learner.optimizer_state()}
            if record.best_check is check:
                self._kept = parts["weights"]
            else:
                parts["kept"] = self._kept
            self._folder.save_checkpoint(record, parts)
            self._folder.save_plot(record)
        learnt = f"training {training}, " if training else ""
        self._hardware.log(f"Step {step}/{record.plan.steps}: {learnt}validation {validation}, {seconds:.0f} s")

    def _steps(self) -> Iterator[TuningExamples]:
        for epoch in count(1):
            for chosen in self._training.shuffle_into_batches(
                self._tokens, self._record.plan.batch_size, self._random(epoch)
            ):
                yield self._training[chosen]

    def _random(self, stream: int) -> np.random.Generator:
        """Stream 0 is for the split, and the rest for an epoch each: no generator needs saving."""
        return np.random.default_rng([self._settings.seed % 2**64, stream])


def _check_fits(model: Any, tokens: int, settings: Tuning) -> None:
    if tokens > (most := getattr(model.config.get_text_config(), "max_position_embeddings", tokens)):
        raise RecgraphError(
            f"{settings.history + 1} titles need up to {tokens:,} tokens, and {settings.model} takes {most:,}. "
            "Use a shorter --history."
        )
