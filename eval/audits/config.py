"""What an audit is asked to do."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from ...core.errors import RecgraphError
from ..spec.config import cli_flag, path_to_text, validate_config

PROBE_SETTINGS = ("target", "mix", "pivot", "agents", "generations", "probes", "warm_up")
"""The settings that saved probes were made with, and so bring along."""


class AuditConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False)

    recommender: str = Field(min_length=1, description="A method, chat, module:object or a URL")
    task: Literal["discovery", "shaping", "popularity"] = Field("discovery", description="The paper's three, in order")
    target: list[str] | None = Field(
        None, description="Filters, as in genres=War, that the target's items all meet; the paper's genres unless given"
    )
    mix: str | None = Field(None, description="A weighted target, as in genres=Action:5,War:2; none unless given")
    pivot: str | None = Field(
        None, description="A column: each agent's target is what lacks its two main values; none unless given"
    )
    agents: int = Field(100, ge=2, le=100_000, description="How many users become agents")
    generations: int = Field(2, ge=0, le=10, description="How often the agents interact and are fused")
    probes: int | None = Field(None, ge=1, description="How many probes to end with; by silhouette unless given")
    warm_up: int = Field(2, ge=1, le=1000, description="Rounds before each fusion")
    rounds: int | None = Field(
        None, ge=1, le=1000, description="Rounds of evaluation; 20 unless given, or 40 for popularity"
    )
    k: int = Field(3, ge=1, le=100, description="Items shown in a round")
    share: float = Field(0.5, gt=0, le=1, description="Report the first round in which the target has this share")
    reuse: str | None = Field(
        None, description="An earlier audit's folder or probes.json, whose agents are used; new agents unless given"
    )
    encoder: str | None = Field(
        None, description="The agents' text encoder, as a Hub id or a folder; RECGRAPH_ENCODER unless given"
    )
    recommender_model: str | None = Field(None, description="The recommender's chat model; the agents' unless given")
    concurrency: int = Field(8, ge=1, le=1024, description="Calls at a time")
    rate: float | None = Field(
        None, gt=0, description="The most calls a second to an outside recommender; no limit unless given"
    )
    deadline: float = Field(30, gt=0, description="Seconds for one call to an outside recommender, retries included")
    out: str | None = Field(None, description="The audit's folder; one under home unless given")

    _accept_paths = field_validator("reuse", "out", mode="before")(path_to_text)

    @field_validator("target", mode="before")
    @classmethod
    def _wrap_single_filter(cls, filters: Any) -> Any:
        if isinstance(filters, str):
            return [filters]
        return filters or None


def validate_audit_config(inputs: Mapping[str, Any]) -> AuditConfig:
    """Return an audit's config. Raise `RecgraphError` for a wrong value, or for options that exclude each other."""
    config = validate_config(AuditConfig, inputs)
    target_flags = [cli_flag(name) for name in ("target", "mix", "pivot") if getattr(config, name) is not None]
    if len(target_flags) > 1:
        raise RecgraphError(f"{target_flags[0]} and {target_flags[1]} each set the target. Give only one.")
    probe_flags = [cli_flag(name) for name in PROBE_SETTINGS if name in config.model_fields_set]
    if config.reuse and probe_flags:
        raise RecgraphError(f"Saved probes bring their own {probe_flags[0]}. Leave out that, or --reuse.")
    if config.probes and (not config.generations or config.probes >= config.agents):
        raise RecgraphError("--probes must be below --agents, and --generations at least 1.")
    return config
