"""Settings, read from the environment and from `.env` in the working folder."""

import os
from functools import lru_cache
from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from .errors import RecgraphError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RECGRAPH_", env_file=".env", env_file_encoding="utf-8-sig", env_ignore_empty=True, extra="ignore"
    )

    home: Path = user_data_path("recgraph", appauthor=False)
    """Where downloads, indexes, memory and cached replies are kept."""
    data: str = "demo"
    model: str | None = None
    """None selects the local model that suits this machine."""
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    verifier: str = "cross-encoder/nli-MiniLM2-L6-H768"
    deadline: float = Field(default=120.0, gt=0)
    """Seconds that one model call may take, retries included."""
    base_url: str | None = None
    """The server of `compatible:` models."""
    api_key: SecretStr | None = None
    """That server's key, if it wants one."""
    recommender_header: SecretStr | None = None
    """Sent with each call to a server that is audited."""
    token: SecretStr | None = None
    """The bearer token that `recgraph serve` asks of its callers."""
    database_url: SecretStr | None = None
    """The PostgreSQL database that holds memory and threads. None keeps them in SQLite under home."""
    openai_api_key: SecretStr | None = Field(default=None, validation_alias="OPENAI_API_KEY")
    openai_base_url: str | None = Field(default=None, validation_alias="OPENAI_BASE_URL")
    deepseek_api_key: SecretStr | None = Field(default=None, validation_alias="DEEPSEEK_API_KEY")
    deepseek_api_base: str | None = Field(default=None, validation_alias="DEEPSEEK_API_BASE")

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()


_VARIABLES = [
    str(field.validation_alias or f"RECGRAPH_{name.upper()}") for name, field in Settings.model_fields.items()
]


def read_settings() -> Settings:
    """The settings as they are now. Every step of a graph asks, so they are parsed again only after a change."""
    file = Path(".env").absolute()
    return _parsed(file, file.is_file() and file.stat().st_mtime_ns, *map(os.environ.get, _VARIABLES))


@lru_cache(maxsize=1)
def _parsed(*sources: object) -> Settings:
    try:
        return Settings()
    except UnicodeDecodeError:
        raise RecgraphError(".env is not UTF-8 text. Save it as UTF-8.") from None
    except ValidationError as error:
        first = error.errors()[0]
        name = f"RECGRAPH_{first['loc'][0]}".upper()
        raise RecgraphError(f"{name} is {first['input']!r}. {first['msg']}; correct it or unset it.") from None
