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
from ...core.files import locked
from ...core.neural.devices import is_out_of_memory
from ...core.neural.hub import fetch
from ...core.neural.load_lm import load_causal
from ...core.progress import progress
from ..data.dataset import Dataset
from .checkpoints import TunedFolder
from .examples import Examples
from .losses import Sums
from .settings import Tuning
from .tokenizer import Speller
from .train_record import Check, Losses, Plan, Record, TrieFacts, tuned_on
from .trie import Trie, target_counts

try:
    import matplotlib  # noqa: F401 (so that a missing one shows before the work, not after it)

    from .trainer import Hardware, Learner, Tensors
except ModuleNotFoundError as error:
    raise RecgraphError(f"Tuning needs {error.name}. Install it with `pip install 'recgraph[train]'`.") from error

FEWEST_TARGETS = 10


def tune(
    dataset: Dataset,
    path: Path,
    indexes: Path,
    settings: Tuning,
    device: str | None = None,
    pass_tokens: int | None = None,
) -> Record:
    """See that `path` holds the model of this data and these settings, and say how it was tuned."""
    folder, settings = TunedFolder(path), settings.canonical()
    folder.check_free()
    examples = Examples.packed(dataset.interactions.sequences(), settings.history)
    if examples.targets.sum() < FEWEST_TARGETS or len(examples) < 2:
        raise RecgraphError(
            f"IGD learns from what users took next, and this data set has {examples.targets.sum()} such cases. "
            "Add interactions, with two or more items for each of several users."
        )
    hardware = Hardware.of(settings, device, pass_tokens)
    accelerator = hardware.accelerator
    with locked(path / ".igd", "Name a folder with --out.") if accelerator.is_main_process else nullcontext():
        accelerator.wait_for_everyone()
        if folder.record_path.exists():
            if ((record := folder.record()).data, record.settings) == (tuned_on(dataset), settings):
                return record
            hardware.say(f"{path} holds a model of other data or settings. It is replaced when tuning ends.")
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
        self, dataset: Dataset, examples: Examples, folder: TunedFolder, indexes: Path, settings: Tuning, on: Hardware
    ) -> None:
        self._folder, self._settings, self._hardware = folder, settings, on
        # Weights that are tuned stay in float32, as bfloat16 would round most updates away.
        dtype = torch.bfloat16 if settings.lora and on.precision == "bfloat16" else torch.float32
        model, self._tokenizer = load_causal(settings.model, fetch(settings.model), dtype)
        speller, catalog, cuda = Speller(self._tokenizer), dataset.catalog, on.device.type == "cuda"
        counts = target_counts(dataset.interactions.sequences(), len(catalog), settings.smoothing)
        trie = Trie.kept(indexes, speller, catalog.titles, counts)
        training, self._held_out = examples.split(2000 if cuda else 300, self._random(0))
        self._training = training.as_rows(settings.history) if settings.layout == "rows" else training
        self._tokens = self._training.tokens(trie)
        _check_fits(model, len(speller.header) + int(self._tokens.max()), settings)
        self._learner = Learner(model, trie, speller.header, settings, on)
        self._kept: Tensors = {}
        self._record = Record(
            settings=settings,
            plan=Plan.of(settings, int(training.targets.sum()), cuda, on.precision),
            data=tuned_on(dataset),
            tokenizer=speller.fingerprint,
            device=f"{on.accelerator.num_processes} x {on.device.type}",
            trie=TrieFacts(
                titles=len(trie.rows),
                left_out=len(catalog) - len(trie.rows),
                collisions=trie.collisions,
                nodes=len(trie.token),
                zero_gain_share=trie.zero_gain_share,
            ),
        )

    def finish(self) -> Record:
        self._introduce()
        self._resume()
        if not self._record.checks:
            self._check(0, None, 0.0)
        plan, last = self._record.plan, self._record.checks[-1]
        started, sums = time.perf_counter() - last.seconds, np.zeros(6)
        steps = islice(enumerate(self._steps()), last.step, plan.steps)
        is_main = self._hardware.accelerator.is_main_process
        for step, examples in progress(steps, "Tuning", plan.steps - last.step) if is_main else steps:
            if self._record.is_over:
                self._hardware.say(f"Stopped early: validation was best at step {self._record.best.step}.")
                break
            sums += self._learner.step(examples, step, plan.rate(step))
            if (step + 1) % plan.check_every == 0 or step + 1 == plan.steps:
                self._check(step + 1, Losses.of(Sums(*sums.tolist())), time.perf_counter() - started)
                sums[:] = 0
        if is_main:
            self._learner.restore(self._kept)
            self._folder.save_model(self._record, self._learner.finished(), self._tokenizer)
        self._hardware.accelerator.wait_for_everyone()
        return self._folder.record()

    def _introduce(self) -> None:
        trie, plan = self._record.trie, self._record.plan
        left_out = f" {trie.left_out:,} were never a target, and are left out." if trie.left_out else ""
        self._hardware.say(
            f"The trie has {trie.titles:,} items, {trie.collisions:,} of which share a title with another. "
            f"{trie.zero_gain_share:.0%} of their tokens have no gain.{left_out}\n"
            f"Tuning {self._settings.model} on {self._record.device} in {plan.precision}: {plan.steps:,} steps of "
            f"{plan.batch_size} targets, or {plan.steps / plan.steps_an_epoch:.2g} epochs. "
            "Set that with --steps or --epochs.",
        )

    def _resume(self) -> None:
        if not self._folder.checkpoint.exists():
            return
        saved, parts = self._folder.load_checkpoint()
        before, now = (own.settings.model_dump() | own.plan.model_dump() for own in (saved, self._record))
        changes = [f"{name} was {before[name]}" for name in now if before[name] != now[name]]
        if changes or (saved.data, saved.tokenizer) != (self._record.data, self._record.tokenizer):
            raise RecgraphError(
                f"{self._folder.path} holds an unfinished run in which {(changes or ['the data differed'])[0]}. "
                f"Repeat its settings, name another folder with --out, or delete {self._folder.checkpoint}."
            )
        self._learner.restore(parts["weights"], parts["moments"])
        self._record, self._kept = saved, parts.get("kept", parts["weights"])
        self._hardware.say(f"Resuming after step {saved.checks[-1].step}.")

    def _check(self, step: int, training: Losses | None, seconds: float) -> None:
        validation = Losses.of(self._learner.validate(self._held_out))
        check = Check(step=step, seconds=seconds, training=training, validation=validation)
        self._record = record = self._record.model_copy(update={"checks": [*self._record.checks, check]})
        if step and self._hardware.accelerator.is_main_process:
            parts = {"weights": self._learner.weights(), "moments": self._learner.moments()}
            if record.best is check:
                self._kept = parts["weights"]
            else:
                parts["kept"] = self._kept
            self._folder.save_checkpoint(record, parts)
            self._folder.save_plot(record)
        learnt = f"training {training}, " if training else ""
        self._hardware.say(f"Step {step}/{record.plan.steps}: {learnt}validation {validation}, {seconds:.0f} s")

    def _steps(self) -> Iterator[Examples]:
        for epoch in count(1):
            for chosen in self._training.steps(self._tokens, self._record.plan.batch_size, self._random(epoch)):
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
