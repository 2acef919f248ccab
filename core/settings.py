"""Settings, read from the environment and from `.env` in the working folder."""

import os
from functools import lru_cache
from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from .errors import RecgraphError

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_VERIFIER = "cross-encoder/nli-MiniLM2-L6-H768"
DEFAULT_POLARITY_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


class Settings(BaseSettings):
    """Process-wide settings. Each is read from `RECGRAPH_<NAME>`, or from its alias if it has one."""

    model_config = SettingsConfigDict(
        env_prefix="RECGRAPH_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
    )

    home: Path = user_data_path("recgraph", appauthor=False)
    """Where downloads, indexes, memory and cached replies are kept."""
    data: str = "demo"
    """The default data set."""
    model: str | None = None
    """The default language model. None selects the local model that suits the hardware."""
    encoder: str = DEFAULT_ENCODER
    """The sentence encoder: a Hub id or a folder."""
    multilingual_encoder: str = DEFAULT_MULTILINGUAL_ENCODER
    """The sentence encoder for requests that are not in English: a Hub id or a folder."""
    verifier: str = DEFAULT_VERIFIER
    """The cross-encoder for natural language inference: a Hub id or a folder."""
    polarity_model: str = DEFAULT_POLARITY_MODEL
    """The model that reads idioms: its Hub id, a folder with a copy of it, or "none"."""
    device: str | None = None
    """Where PyTorch models run: cpu, cuda, cuda:N or mps. None selects the fastest."""
    deadline: float = Field(default=120.0, gt=0)
    """Seconds that one model call may take, retries included."""
    base_url: str | None = None
    """The server of `compatible:` models."""
    api_key: SecretStr | None = None
    """The key of the server at `base_url`, if it needs one."""
    recommender_header: SecretStr | None = None
    """An HTTP header that is sent with each call to an audited server."""
    token: SecretStr | None = None
    """The bearer token that `recgraph serve` asks of its callers."""
    database_url: SecretStr | None = None
    """The PostgreSQL database for memory and threads. None keeps them in SQLite under `home`."""
    hf_token: SecretStr | None = Field(default=None, validation_alias="HF_TOKEN")
    """The Hugging Face Hub's client reads only the environment, so one from `.env` is passed to it."""
    openai_api_key: SecretStr | None = Field(default=None, validation_alias="OPENAI_API_KEY")
    openai_base_url: str | None = Field(default=None, validation_alias="OPENAI_BASE_URL")
    deepseek_api_key: SecretStr | None = Field(default=None, validation_alias="DEEPSEEK_API_KEY")
    deepseek_api_base: str | None = Field(default=None, validation_alias="DEEPSEEK_API_BASE")

    @field_validator("home")
    @classmethod
    def _make_absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()


_ENV_VARIABLES = [
    str(field.validation_alias or f"RECGRAPH_{name.upper()}") for name, field in Settings.model_fields.items()
]


def read_settings() -> Settings:
    """Return the current settings.

    Every graph step calls this, so they are parsed again only when `.env` or a variable changes.

    Raises:
        RecgraphError: A value is invalid, or `.env` is not UTF-8.
    """
    env_file = Path(".env").absolute()
    modified_ns = env_file.stat().st_mtime_ns if env_file.is_file() else 0
    return _parse_settings(env_file, modified_ns, *map(os.environ.get, _ENV_VARIABLES))


@lru_cache(maxsize=1)
def _parse_settings(*cache_key: object) -> Settings:
    try:
        return Settings()
    except UnicodeDecodeError:
        raise RecgraphError(".env is not UTF-8 text. Save it as UTF-8.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        name = f"RECGRAPH_{fault['loc'][0]}".upper()
        raise RecgraphError(f"{name} is {fault['input']!r}. {fault['msg']}; correct it or unset it.") from None
