"""From a model's name to its backend.

Heavy libraries are imported only for the provider that is used.
"""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ..core.errors import RecgraphError, format_choices
from ..core.neural.devices import resolve_device
from ..core.neural.hub import find_model_folder
from ..core.settings import Settings, read_settings
from ..core.stopwatch import exclude_from_timing
from .backend import Backend

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

_EXAMPLE_SPECS = {
    "openai": "openai:gpt-6-luna",
    "deepseek": "deepseek:deepseek-flash",
    "compatible": "compatible:NAME, with the name that the server uses",
    "local": "local:HuggingFaceTB/SmolLM2-360M-Instruct",
}


def default_model() -> str:
    """Return the name of the local model that suits the device: a small one for a CPU."""
    size = "360M" if resolve_device() == "cpu" else "1.7B"
    return f"local:HuggingFaceTB/SmolLM2-{size}-Instruct"


def is_hosted(spec: str) -> bool:
    """Tell whether a model's name is that of a model behind an API."""
    provider, colon, _ = spec.partition(":")
    return bool(colon) and provider in _EXAMPLE_SPECS and provider != "local"


def check_model_spec(spec: str, settings: Settings | None = None) -> None:
    """Check a model's name, which is "none" or PROVIDER:NAME, without loading or calling anything.

    Raise `RecgraphError` for an unknown provider, or a missing key, server or folder.
    With no `settings`, they are read from the environment.
    """
    if spec == "none":
        return
    provider, _, name = spec.partition(":")
    if provider not in _EXAMPLE_SPECS:
        forms = ["none", "local:HUB_ID_OR_FOLDER", "openai:NAME", "deepseek:NAME", "compatible:NAME"]
        written_form = f"{provider}:NAME" if name else spec
        raise RecgraphError(f"Unknown model {spec!r}. {format_choices(written_form, forms)}")
    if not name.strip():
        raise RecgraphError(f"{spec!r} names no model. Write it like {_EXAMPLE_SPECS[provider]}.")
    if provider == "local":
        folder = find_model_folder(name)
        if folder and not (folder / "config.json").is_file():
            raise RecgraphError(f"{folder} holds no config.json. Give the folder that save_pretrained wrote.")
    else:
        _resolve_endpoint(provider, settings or read_settings())


@exclude_from_timing()
def load_backend(spec: str, settings: Settings) -> Backend:
    """Return a new backend for PROVIDER:NAME, loading a local model.

    Raise `RecgraphError` if the name is unusable.
    """
    check_model_spec(spec, settings)
    if spec == "none":
        raise RecgraphError("This needs a model, and the model is 'none'. Name one, or leave it unset for a local one.")
    provider, _, name = spec.partition(":")
    if provider == "local":
        from .local.backend import LocalBackend
        from .local.chat import LocalChatModel

        return LocalBackend(spec, LocalChatModel.load(name), settings.deadline)

    from .hosted import CompatibleBackend, DeepSeekBackend, OpenAIBackend

    backend_classes = {"openai": OpenAIBackend, "deepseek": DeepSeekBackend, "compatible": CompatibleBackend}
    url, key = _resolve_endpoint(provider, settings)
    return backend_classes[provider](spec, url, key, settings.deadline)


def backend_from_chat_model(name: str, chat: "BaseChatModel", settings: Settings) -> Backend:
    """Return a backend for a user's LangChain model, which keeps its own temperature and token limit."""
    from .chat import ChatBackend

    if chat._llm_type == "recgraph-local":
        from .local.backend import LocalBackend
        from .local.chat import LocalChatModel

        if isinstance(chat, LocalChatModel):
            return LocalBackend(name, chat, settings.deadline)
    return ChatBackend(name, chat, settings.deadline)


def _resolve_endpoint(provider: str, settings: Settings) -> tuple[str, str]:
    """Return the provider's URL and key.

    Both are always explicit, so that no client falls back on another key.
    """
    url_variable, url, key_variable, secret = {
        "openai": (
            "OPENAI_BASE_URL",
            settings.openai_base_url or "https://api.openai.com/v1",
            "OPENAI_API_KEY",
            settings.openai_api_key,
        ),
        "deepseek": (
            "DEEPSEEK_API_BASE",
            settings.deepseek_api_base or "https://api.deepseek.com/v1",
            "DEEPSEEK_API_KEY",
            settings.deepseek_api_key,
        ),
        "compatible": ("RECGRAPH_BASE_URL", settings.base_url, "RECGRAPH_API_KEY", settings.api_key),
    }[provider]
    if not url or not _is_url(url):
        problem = "not a URL" if url else "not set"
        raise RecgraphError(
            f"{provider}: models need a server, and {url_variable} is {problem}. "
            "Set it to an address like http://localhost:11434/v1."
        )
    key = secret.get_secret_value().strip() if secret else ""
    if not key and provider != "compatible":
        raise RecgraphError(f"{provider}: models need a key. Set {key_variable} in the environment or in .env.")
    if not (key.isascii() and key.isprintable()):
        raise RecgraphError(f"{key_variable} holds characters that no key has. Copy the key again.")
    return url, key or "no-key-needed"


def _is_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
