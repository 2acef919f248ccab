"""The tuned models of one data set, each loaded at first use."""

import hashlib
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ..data.dataset import Dataset
from ..index_store import Arrays, kept
from .checkpoints import TunedFolder
from .settings import Decoding, Tuning
from .train_record import Record, tuned_on

if TYPE_CHECKING:
    from .decoder import Decoder


class Generators:
    """The trie is an index of the data as it is now, so a model goes on serving when items come and go."""

    def __init__(self, dataset: Dataset, indexes: Path, models: Path) -> None:
        self.installed = TunedFolder(models / "igd")
        """The one that serves unless another is named."""
        self._dataset, self._indexes, self._lock = dataset, indexes, Lock()
        self._loaded = lru_cache(maxsize=2)(self._load)

    @cached_property
    def fingerprint(self) -> str:
        return tuned_on(self._dataset)

    def has_model(self, settings: Decoding) -> bool:
        return bool(settings.tuned) or self.installed.record_path.exists()

    def folder(self, settings: Decoding) -> TunedFolder:
        if settings.tuned:
            return TunedFolder(Path(settings.tuned).expanduser().absolute())
        if not self.has_model(settings) and not self.installed.checkpoint.exists():
            raise RecgraphError(
                "No language model is tuned for this data. Run `recgraph train igd` with its --data, "
                "or name a tuned model's folder with --igd tuned=DIR."
            )
        return self.installed

    def decoder(self, settings: Decoding) -> "Decoder":
        folder = self.folder(settings)
        with self._lock:
            return self._loaded(folder.path, folder.record().weights, settings.device)

    def warm_up(self, settings: Decoding) -> None:
        """Load the model, and build what its first request would wait for."""
        decoder = self.decoder(settings)
        if settings.decoder != "beam":
            decoder.guide(settings.alpha, settings.penalty)

    def notes(self, settings: Decoding) -> list[Note]:
        notes = []
        if self.folder(settings).record().data != self.fingerprint:
            text = "IGD's model was tuned on other data, or the data has changed since. `recgraph train igd` renews it."
            notes.append(note("tuned_on_other_data", text))
        if not self.decoder(settings).is_cached:
            text = "IGD's model can't read a tree of tokens, so decoding is slow. One with attention alone is quicker."
            notes.append(note("uncached_decoding", text))
        return notes

    def tune(self, settings: Tuning, path: Path, device: str | None = None, pass_tokens: int | None = None) -> Record:
        from .train import tune

        return tune(self._dataset, path, self._indexes, settings, device, pass_tokens)

    def _load(self, path: Path, weights: str, device: str | None) -> "Decoder":
        from ...core.neural.devices import chosen_device
        from ...core.neural.load_lm import for_inference, load_causal
        from .decoder import Decoder
        from .heuristic import sampled
        from .tokenizer import Speller
        from .trie import Trie, target_counts

        record, catalog, device = TunedFolder(path).record(), self._dataset.catalog, chosen_device(device)
        if not (path / weights).is_dir():
            raise RecgraphError(f"{path} lacks {weights}, which holds its weights. Copy the whole folder.")
        model, tokenizer = load_causal(str(path), path / weights)
        if (speller := Speller(tokenizer)).fingerprint != record.tokenizer:
            raise RecgraphError(
                f"The tokenizer in {path / weights} is not the one that the model and its trie were made with. "
                "Put that one back, or tune a new model with `recgraph train igd`."
            )
        sequences = self._dataset.interactions.sequences()
        counts = target_counts(sequences, len(catalog), record.settings.smoothing)
        trie, histories = Trie.kept(self._indexes, speller, catalog.titles, counts), sampled(sequences)
        decoder = Decoder(for_inference(str(path), model, device, untie=True), speller, trie, record.settings.history)

        def survey_for(penalty: float) -> Arrays:
            """New interactions leave the trie's shape, and so the survey, as they are."""
            shape = hashlib.sha256(trie.token.tobytes() + trie.parent.tobytes()).hexdigest()[:16]
            recipe = {"model": weights, "trie": shape, "penalty": str(penalty)}
            return kept(self._indexes, "survey", recipe, lambda: decoder.survey(histories, penalty))

        decoder.survey_for = survey_for
        return decoder
