"""The tuned models of one data set, each loaded at first use."""

from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from ...core.errors import RecgraphError
from ...core.hashing import hash_bytes
from ...core.notes import Note, note
from ..data.dataset import Dataset
from ..index_store import Arrays, load_or_build
from .checkpoints import TunedModelFolder
from .settings import Decoding, Tuning
from .train_record import TuningRecord, fingerprint_tuning_data

if TYPE_CHECKING:
    from .decoder import IgdDecoder


class IgdRegistry:
    """Finds, loads and tunes the IGD models of a data set.

    The trie is built from the data as imported or last folded, so a model goes on serving when items come and go.
    """

    def __init__(self, dataset: Dataset, indexes: Path, models: Path) -> None:
        """`indexes` is the folder for tries and node priors, and `models` that for trained models."""
        self.default_folder = TunedModelFolder(models / "igd")
        """The folder of the model that serves unless the settings name another."""
        self._dataset = dataset
        self._indexes = indexes
        self._lock = Lock()
        self._get_cached_decoder = lru_cache(maxsize=2)(self._load_decoder)

    @cached_property
    def fingerprint(self) -> str:
        """The digest of the current titles and sequences."""
        return fingerprint_tuning_data(self._dataset)

    def has_model(self, settings: Decoding) -> bool:
        """Return whether the settings name a tuned model, or the data set has a default one."""
        return bool(settings.tuned) or self.default_folder.record_path.exists()

    def resolve_folder(self, settings: Decoding) -> TunedModelFolder:
        """Return the folder that the settings name, or else the default one.

        Raises:
            RecgraphError: None is named, and no tuning has been started for this data.
        """
        if settings.tuned:
            return TunedModelFolder(Path(settings.tuned).expanduser().absolute())
        if not self.has_model(settings) and not self.default_folder.checkpoint_path.exists():
            raise RecgraphError(
                "No language model is tuned for this data. Run `recgraph train igd` with its --data, "
                "or name a tuned model's folder with --igd tuned=DIR."
            )
        return self.default_folder

    def get_decoder(self, settings: Decoding) -> "IgdDecoder":
        """Return the decoder of the settings' model, which is reloaded after a new tuning."""
        folder = self.resolve_folder(settings)
        with self._lock:
            weights_name = folder.read_record().weights
            return self._get_cached_decoder(folder.path, weights_name, settings.device)

    def warm_up(self, settings: Decoding) -> None:
        """Load the model, and build what its first request would wait for."""
        decoder = self.get_decoder(settings)
        if settings.decoder != "beam":
            decoder.get_heuristic(settings.alpha, settings.penalty)

    def collect_notes(self, settings: Decoding) -> list[Note]:
        """Return notes for an answer if the model was tuned on other data, or decodes slowly."""
        notes = []
        if self.resolve_folder(settings).read_record().data != self.fingerprint:
            message = (
                "IGD's model was tuned on other data, or the data has changed since. `recgraph train igd` renews it."
            )
            notes.append(note("tuned_on_other_data", message))
        if not self.get_decoder(settings).has_kv_cache:
            message = (
                "IGD's model can't read a tree of tokens, so decoding is slow. One with attention alone is quicker."
            )
            notes.append(note("uncached_decoding", message))
        return notes

    def tune(
        self, settings: Tuning, path: Path, device: str | None = None, pass_tokens: int | None = None
    ) -> TuningRecord:
        """Tune a model on this data set into the folder `path`. See `train.tune`."""
        from .train import tune

        return tune(self._dataset, path, self._indexes, settings, device, pass_tokens)

    def _load_decoder(self, path: Path, weights_name: str, device: str | None) -> "IgdDecoder":
        from ...core.neural.devices import resolve_device
        from ...core.neural.load_lm import load_causal_lm, prepare_for_inference
        from .decoder import IgdDecoder
        from .heuristic import DEFAULT_TOKEN_COST, sample_histories
        from .tokenizer import TitleTokenizer
        from .trie import Trie, count_targets

        record = TunedModelFolder(path).read_record()
        catalog = self._dataset.catalog
        device = resolve_device(device)
        weights_folder = path / weights_name
        if not weights_folder.is_dir():
            raise RecgraphError(f"{path} lacks {weights_name}, which holds its weights. Copy the whole folder.")
        TunedModelFolder(path).check_model_files(weights_name)
        model, tokenizer = load_causal_lm(str(path), weights_folder)
        title_tokenizer = TitleTokenizer(tokenizer)
        if title_tokenizer.fingerprint != record.tokenizer:
            raise RecgraphError(
                f"The tokenizer in {weights_folder} is not the one that the model and its trie were made with. "
                "Put that one back, or tune a new model with `recgraph train igd`."
            )

        sequences = self._dataset.interactions.sequences()
        counts = count_targets(sequences, len(catalog), record.settings.smoothing)
        trie = Trie.load_or_build(self._indexes, title_tokenizer, catalog.titles, counts)
        histories = sample_histories(sequences)
        model = prepare_for_inference(str(path), model, device, untie=True)
        token_cost = record.best_check.validation.zero_gain or DEFAULT_TOKEN_COST
        decoder = IgdDecoder(model, title_tokenizer, trie, record.settings.history, token_cost)

        def load_node_priors(penalty: float) -> Arrays:
            # Stored by the trie's shape alone, so that new interactions don't invalidate them.
            trie_shape = hash_bytes(trie.token.tobytes() + trie.parent.tobytes())
            recipe = {"model": weights_name, "trie": trie_shape, "penalty": str(penalty)}
            return load_or_build(
                self._indexes, "survey", recipe, lambda: decoder.estimate_node_priors(histories, penalty)
            )

        decoder.load_node_priors = load_node_priors
        return decoder
