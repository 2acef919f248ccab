"""Settings, read from the environment and from `.env` in the working folder."""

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
    deadline: float = Field(120.0, gt=0)
    """Seconds that one model call may take, retries included."""
    base_url: str | None = None
    """The server of `compatible:` models."""
    api_key: SecretStr | None = None
    """That server's key, if it wants one."""
    openai_api_key: SecretStr | None = Field(None, validation_alias="OPENAI_API_KEY")
    openai_base_url: str | None = Field(None, validation_alias="OPENAI_BASE_URL")
    deepseek_api_key: SecretStr | None = Field(None, validation_alias="DEEPSEEK_API_KEY")
    deepseek_api_base: str | None = Field(None, validation_alias="DEEPSEEK_API_BASE")

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name = f"RECGRAPH_{first['loc'][0]}".upper()
        raise RecgraphError(f"{name} is {first['input']!r}. {first['msg']}; correct it or unset it.") from None
