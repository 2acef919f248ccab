"""The tuned models of one data set, each loaded at first use."""

import hashlib
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ..data.dataset import Dataset
from ..index_store import Arrays, load_or_build
from .checkpoints import TunedModelFolder
from .settings import Decoding, Tuning
from .train_record import TuningRecord, fingerprint_tuning_data

if TYPE_CHECKING:
    from .decoder import IgdDecoder


class IgdRegistry:
    """The trie is an index of the data as it is now, so a model goes on serving when items come and go."""

    def __init__(self, dataset: Dataset, indexes: Path, models: Path) -> None:
        self.default_folder = TunedModelFolder(models / "igd")
        """The one that serves unless another is named."""
        self._dataset, self._indexes, self._lock = dataset, indexes, Lock()
        self._loaded = lru_cache(maxsize=2)(self._load)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_tuning_data(self._dataset)

    def has_model(self, settings: Decoding) -> bool:
        return bool(settings.tuned) or self.default_folder.record_path.exists()

    def resolve_folder(self, settings: Decoding) -> TunedModelFolder:
        if settings.tuned:
            return TunedModelFolder(Path(settings.tuned).expanduser().absolute())
        if not self.has_model(settings) and not self.default_folder.checkpoint_path.exists():
            raise RecgraphError(
                "No language model is tuned for this data. Run `recgraph train igd` with its --data, "
                "or name a tuned model's folder with --igd tuned=DIR."
            )
        return self.default_folder

    def get_decoder(self, settings: Decoding) -> "IgdDecoder":
        folder = self.resolve_folder(settings)
        with self._lock:
            return self._loaded(folder.path, folder.read_record().weights, settings.device)

    def warm_up(self, settings: Decoding) -> None:
        """Load the model, and build what its first request would wait for."""
        decoder = self.get_decoder(settings)
        if settings.decoder != "beam":
            decoder.get_heuristic(settings.alpha, settings.penalty)

    def collect_notes(self, settings: Decoding) -> list[Note]:
        notes = []
        if self.resolve_folder(settings).read_record().data != self.fingerprint:
            text = "IGD's model was tuned on other data, or the data has changed since. `recgraph train igd` renews it."
            notes.append(note("tuned_on_other_data", text))
        if not self.get_decoder(settings).has_kv_cache:
            text = "IGD's model can't read a tree of tokens, so decoding is slow. One with attention alone is quicker."
            notes.append(note("uncached_decoding", text))
        return notes

    def tune(
        self, settings: Tuning, path: Path, device: str | None = None, pass_tokens: int | None = None
    ) -> TuningRecord:
        from .train import tune

        return tune(self._dataset, path, self._indexes, settings, device, pass_tokens)

    def _load(self, path: Path, weights: str, device: str | None) -> "IgdDecoder":
        from ...core.neural.devices import resolve_device
        from ...core.neural.load_lm import load_causal_lm, prepare_for_inference
        from .decoder import IgdDecoder
        from .heuristic import sample_histories
        from .tokenizer import TitleTokenizer
        from .trie import Trie, count_targets

        record, catalog, device = TunedModelFolder(path).read_record(), self._dataset.catalog, resolve_device(device)
        if not (path / weights).is_dir():
            raise RecgraphError(f"{path} lacks {weights}, which holds its weights. Copy the whole folder.")
        model, tokenizer = load_causal_lm(str(path), path / weights)
        if (speller := TitleTokenizer(tokenizer)).fingerprint != record.tokenizer:
            raise RecgraphError(
                f"The tokenizer in {path / weights} is not the one that the model and its trie were made with. "
                "Put that one back, or tune a new model with `recgraph train igd`."
            )
        sequences = self._dataset.interactions.sequences()
        counts = count_targets(sequences, len(catalog), record.settings.smoothing)
        trie, histories = (
            Trie.load_or_build(self._indexes, speller, catalog.titles, counts),
            sample_histories(sequences),
        )
        decoder = IgdDecoder(
            prepare_for_inference(str(path), model, device, untie=True), speller, trie, record.settings.history
        )

        def survey_for(penalty: float) -> Arrays:
            """New interactions leave the trie's shape, and so the survey, as they are."""
            shape = hashlib.sha256(trie.token.tobytes() + trie.parent.tobytes()).hexdigest()[:16]
            recipe = {"model": weights, "trie": shape, "penalty": str(penalty)}
            return load_or_build(
                self._indexes, "survey", recipe, lambda: decoder.estimate_node_priors(histories, penalty)
            )

        decoder.load_node_priors = survey_for
        return decoder
