"""The owner's policy: what holds for every request to a data set."""

from pydantic import BaseModel, ConfigDict


class Policy(BaseModel):
    """A data set's policy. The default one changes nothing."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    private: tuple[str, ...] = ()
    """The columns that no request, reason, prompt or answer can reach."""
