"""A model's files, from a folder or from the Hugging Face Hub."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock

from ..errors import RecgraphError

_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_NEEDED = ["*.json", "*model*.safetensors", "*.jinja", "*.model", "vocab.txt", "merges.txt"]
# Of the subfolders, only the numbered modules of sentence-transformers (1_Pooling) are needed.
# Nor are the records of training, which a mirror may list and not serve.
_SKIPPED = ["[!0-9]*/*", "*_results.json", "trainer_state.json", "data_config.json"]
_loading = RLock()


def find_model_folder(name: str) -> Path | None:
    """The folder that `name` is, or None if it has the form of a Hub id. Uses no network."""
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
    """A local folder as it is, or the snapshot of a Hub id, which is downloaded unless it is whole in the cache."""
    return find_model_folder(name) or _cached(name) or _download(name)


@contextmanager
def quiet_loading() -> Iterator[None]:
    """Keep the bars and advice of transformers off standard error.

    Models load one at a time in here, since transformers changes process-wide state while it loads one.
    """
    from transformers.utils import logging

    with _loading:
        verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            if bars:
                logging.enable_progress_bar()


def _cached(name: str) -> Path | None:
    from huggingface_hub import errors, snapshot_download

    with suppress(errors.LocalEntryNotFoundError, errors.HFValidationError):
        folder = Path(snapshot_download(name, allow_patterns=_NEEDED, ignore_patterns=_SKIPPED, local_files_only=True))
        # Without a cached file listing, the Hub client takes any snapshot for a whole one.
        if _is_whole(folder):
            return folder
    return None


def _is_whole(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    weights = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ["model.safetensors"]
    has_tokenizer = any(any(folder.glob(pattern)) for pattern in ("tokenizer.json", "vocab.*", "*.model"))
    return has_tokenizer and all((folder / file).exists() for file in {"config.json", *weights})


def _download(name: str) -> Path:
    import httpx2
    from huggingface_hub import HfApi, constants, errors, hf_hub_download
    from huggingface_hub.utils import filter_repo_objects

    try:
        # Asked first, because this call has a time limit and tells an unknown id from an unreachable hub.
        listing = HfApi().model_info(name, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        offered = [file.rfilename for file in listing.siblings or []]
        files = list(filter_repo_objects(offered, allow_patterns=_NEEDED, ignore_patterns=_SKIPPED))
        if not any(file.endswith(".safetensors") for file in files):
            raise RecgraphError(
                f"{name} has no safetensors weights, and pickled ones are unsafe. Choose another model."
            )
        # By this listing, since snapshot_download asks for another that a mirror may lack. The weights come last, so
        # that a snapshot which has them is whole.
        for file in sorted(files, key=lambda file: file.endswith(".safetensors")):
            last = hf_hub_download(name, file)
        return Path(last).parents[file.count("/")]
    except errors.GatedRepoError as error:
        raise RecgraphError(f"{name} is gated. Accept its terms on the Hugging Face Hub, then set HF_TOKEN.") from error
    except (errors.HFValidationError, errors.HfHubHTTPError) as error:
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code not in (401, 403, 404):
            raise _unreachable(name, f"status {error.response.status_code}") from error
        raise RecgraphError(
            f"{name!r} is neither a folder nor a model that the Hugging Face Hub offers. "
            "Check the spelling, or set HF_TOKEN if it is private."
        ) from error
    except errors.OfflineModeIsEnabled as error:
        raise RecgraphError(
            f"{name} is not downloaded yet, and HF_HUB_OFFLINE is set. Unset it for one run."
        ) from error
    except (httpx2.HTTPError, json.JSONDecodeError, errors.LocalEntryNotFoundError, errors.XetDownloadError) as error:
        raise _unreachable(name, type(error).__name__) from error
    except OSError as error:
        raise RecgraphError(
            f"Can't store {name} in {constants.HF_HUB_CACHE}: {error.strerror or error}. "
            "Make room there, or set HF_HOME to another folder."
        ) from error


def _unreachable(name: str, cause: str) -> RecgraphError:
    return RecgraphError(
        f"Can't reach the Hugging Face Hub to download {name} ({cause}). Check the connection and run again, "
        "set HF_ENDPOINT to a mirror, or give a folder that holds the model."
    )
