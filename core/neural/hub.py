"""Finding a model's files in a folder, or downloading them from the Hugging Face Hub."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import Any

from ..errors import RecgraphError
from ..settings import read_settings

_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_NEEDED_FILES = ["*.json", "*model*.safetensors", "*.jinja", "*.model", "vocab.txt", "merges.txt"]
# Of the subfolders, only the numbered modules of sentence-transformers (1_Pooling) are needed.
# Training logs are skipped too: a mirror may list them and not serve them.
_SKIPPED_FILES = ["[!0-9]*/*", "*_results.json", "trainer_state.json", "data_config.json"]
_MODULES_FILE = "modules.json"
_LOADING_LOCK = RLock()


def find_model_folder(name: str) -> Path | None:
    """Return `name` as an existing folder, or None if it has the form of a Hub id. Uses no network.

    Raises:
        RecgraphError: It is neither.
    """
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        return folder
    if not _HUB_ID.fullmatch(name):
        raise RecgraphError(
            f"There is no model folder {name!r}. Give a folder that holds config.json and safetensors weights, "
            "or a Hub id of the form OWNER/NAME."
        )
    return None


def fetch_model(name: str) -> Path:
    """Return the folder with a model's files, given a local folder or a Hub id.

    A Hub id's snapshot is downloaded unless it is complete in the Hub client's cache.

    Raises:
        RecgraphError: There is no such model, it has no safetensors weights, or the download failed.
    """
    return find_model_folder(name) or find_cached_snapshot(name) or _download(name)


def fetch_encoder(name: str) -> Path:
    """Return the folder of a sentence encoder, as `fetch_model` does, with the files that say how it pools.

    A cache that transformers filled lacks those, and sentence-transformers would then take mean pooling in silence.

    Raises:
        RecgraphError: As `fetch_model`, or the cache may lack those files and the Hub can't be asked.
    """
    from huggingface_hub import _CACHED_NO_EXIST, errors, hf_hub_download, try_to_load_from_cache

    folder = fetch_model(name)
    if find_model_folder(name) or (folder / _MODULES_FILE).exists():
        return folder
    if try_to_load_from_cache(name, _MODULES_FILE) is _CACHED_NO_EXIST:
        return folder
    try:
        folder = _download(name)
    except RecgraphError as error:
        raise RecgraphError(
            f"The cached copy of {name} has no {_MODULES_FILE}, which says how to pool its tokens. {error} "
            f"If the model has none, name its folder: {folder}."
        ) from error
    # If the model has no such file, this makes the cache record that, so that the Hub is not asked again.
    with _explain_hub_errors(name), suppress(errors.RemoteEntryNotFoundError):
        hf_hub_download(name, _MODULES_FILE, **_credentials())
    return folder


def fetch_files(name: str, files: Sequence[str]) -> list[Path]:
    """Return the paths of some files of a Hub model. Only those that are not in the cache use the network.

    Raises:
        RecgraphError: There is no such model, or the download failed.
    """
    from huggingface_hub import HfApi, constants, hf_hub_download, try_to_load_from_cache

    cached = [try_to_load_from_cache(name, file) for file in files]
    if all(isinstance(path, str) for path in cached):
        return [Path(str(path)) for path in cached]
    with _explain_hub_errors(name):
        # This call fails at once if the Hub is out of reach.
        HfApi(**_credentials()).model_info(name, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        return [Path(hf_hub_download(name, file, **_credentials())) for file in files]


@contextmanager
def quiet_loading() -> Iterator[None]:
    """Keep transformers' progress bars and warnings off standard error.

    One thread at a time may enter, since transformers changes process-wide state while it loads.
    """
    from transformers.utils import logging

    with _LOADING_LOCK:
        verbosity = logging.get_verbosity()
        had_progress_bars = logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            if had_progress_bars:
                logging.enable_progress_bar()


def find_cached_snapshot(name: str) -> Path | None:
    """Return the folder of a Hub model that has been downloaded whole, or None. Uses no network."""
    from huggingface_hub import errors, snapshot_download

    with suppress(errors.LocalEntryNotFoundError, errors.HFValidationError):
        snapshot = snapshot_download(
            name,
            allow_patterns=_NEEDED_FILES,
            ignore_patterns=_SKIPPED_FILES,
            local_files_only=True,
        )
        folder = Path(snapshot)
        # Without a cached file listing, the Hub client takes any snapshot for a complete one.
        if _is_complete(folder):
            return folder
    return None


def _is_complete(folder: Path) -> bool:
    """Return whether a snapshot has a tokenizer, a config and every shard of the weights."""
    required_files = {"config.json"}
    shard_index = folder / "model.safetensors.index.json"
    if shard_index.exists():
        required_files.update(json.loads(shard_index.read_bytes())["weight_map"].values())
    else:
        required_files.add("model.safetensors")
    tokenizer_patterns = ("tokenizer.json", "vocab.*", "*.model")
    has_tokenizer = any(any(folder.glob(pattern)) for pattern in tokenizer_patterns)
    return has_tokenizer and all((folder / file).exists() for file in required_files)


def _download(name: str) -> Path:
    """Download a Hub model's needed files, and return the snapshot's folder."""
    from huggingface_hub import HfApi, constants, hf_hub_download
    from huggingface_hub.utils import filter_repo_objects

    with _explain_hub_errors(name):
        # This call is first because it has a timeout, and tells an unknown id from an unreachable Hub.
        listing = HfApi(**_credentials()).model_info(name, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        repo_files = [file.rfilename for file in listing.siblings or []]
        files = list(filter_repo_objects(repo_files, allow_patterns=_NEEDED_FILES, ignore_patterns=_SKIPPED_FILES))
        if not any(file.endswith(".safetensors") for file in files):
            raise RecgraphError(
                f"{name} has no safetensors weights, and pickled ones are unsafe. Choose another model."
            )
        # File by file, since snapshot_download asks for another listing, which a mirror may lack.
        # The weights come last, so that a snapshot which has them is complete.
        files.sort(key=lambda file: file.endswith(".safetensors"))
        paths = [hf_hub_download(name, file, **_credentials()) for file in files]
        subfolder_depth = files[-1].count("/")
        return Path(paths[-1]).parents[subfolder_depth]


def _credentials() -> dict[str, Any]:
    """Return the Hub client's arguments for HF_TOKEN. Without one, it uses the token of `hf auth login`."""
    token = read_settings().hf_token
    return {"token": token.get_secret_value()} if token else {}


@contextmanager
def _explain_hub_errors(name: str) -> Iterator[None]:
    """Turn the Hub client's errors into ours, with their remedies."""
    import httpx2
    from huggingface_hub import constants, errors

    try:
        yield
    except errors.GatedRepoError as error:
        raise RecgraphError(f"{name} is gated. Accept its terms on the Hugging Face Hub, then set HF_TOKEN.") from error
    except (errors.HFValidationError, errors.HfHubHTTPError) as error:
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code not in (401, 403, 404):
            raise _unreachable_error(name, f"status {error.response.status_code}") from error
        raise RecgraphError(
            f"{name!r} is neither a folder nor a model that the Hugging Face Hub offers. "
            "Check the spelling, or set HF_TOKEN if it is private."
        ) from error
    except errors.OfflineModeIsEnabled as error:
        raise RecgraphError(
            f"{name} is not downloaded yet, and HF_HUB_OFFLINE is set. Unset it for one run."
        ) from error
    except (httpx2.HTTPError, json.JSONDecodeError, errors.LocalEntryNotFoundError, errors.XetDownloadError) as error:
        raise _unreachable_error(name, type(error).__name__) from error
    except OSError as error:
        raise RecgraphError(
            f"Can't store {name} in {constants.HF_HUB_CACHE}: {error.strerror or error}. "
            "Make room there, or set HF_HOME to another folder."
        ) from error


def _unreachable_error(name: str, cause: str) -> RecgraphError:
    return RecgraphError(
        f"Can't reach the Hugging Face Hub to download {name} ({cause}). Check the connection and run again, "
        "set HF_ENDPOINT to a mirror, or give a folder that holds the model."
    )
