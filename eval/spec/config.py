"""What an evaluation is asked to do."""

import operator
import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ...core.errors import RecgraphError
from ...graphs.state import MAX_ITEMS
from .episode import DialogueSimulator

ConfigT = TypeVar("ConfigT", bound=BaseModel)
ItemCount = Annotated[int, Field(ge=1, le=MAX_ITEMS)]


def path_to_text(value: Any) -> Any:
    """Return a path as text and anything else as it is, so that a config's text field takes a `Path`."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value


class EvalConfig(BaseModel):
    """An evaluation's inputs, which are the options of `recgraph eval`.

    A benchmark's `prepare` may read any, such as `cases`. The runner applies `limit`, `k`, `negatives` and `retriever`
    to the cases that it returns.
    """

    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False)

    benchmark: str = Field(
        description="next-item, d3, instructrec, requests, robustness, dialogue, fidelity, rating, explanation, "
        "user-tasks, or module:function"
    )
    methods: list[str] = Field(min_length=1, description="The methods to compare: names, or module:object")
    cases: str | None = Field(None, description="A file of cases, or next-item's held-out rows; none unless given")
    limit: int | None = Field(None, ge=1, description="Take a seeded sample of this many cases; all unless given")
    k: list[ItemCount] | None = Field(
        None, min_length=1, description="The metrics' cut-offs; 1, 5 and 10 unless given (d3: 5 and 10; dialogue: 10)"
    )
    split: Literal["leave-one-out", "time"] | None = Field(
        None, description="next-item: how targets are held out; leave-one-out unless given"
    )
    test_share: float | None = Field(None, gt=0, lt=0.5, description="The time split's latest share; 0.1 unless given")
    # A dump leaves the default out, since the folders of unfinished runs are named by a digest of the dump.
    targets: Literal["next", "all"] = Field(
        "next",
        exclude_if=lambda targets: targets == "next",
        description="The time split's targets: each user's next item, or all their later ones",
    )
    request_time: bool = Field(
        False, exclude_if=operator.not_, description="next-item: tell the methods when the target was taken"
    )
    validation: bool = Field(False, description="Score the targets before the test ones, for tuning")
    negatives: int | None = Field(
        None,
        ge=1,
        lt=MAX_ITEMS,
        description="Rank the target among this many other items; the whole catalogue unless given",
    )
    sampler: Literal["uniform", "popularity"] | None = Field(
        None, description="How negatives are drawn; uniform unless given"
    )
    retriever: str | None = Field(None, description="A baseline whose list the methods re-rank; none unless given")
    depth: ItemCount | None = Field(None, description="The length of the retriever's list; 20 unless given")
    keep_order: bool = Field(False, description="Don't shuffle the candidates that a file gives")
    training_seed: int = Field(0, ge=0, description="Seeds the SASRec and NARM that the benchmark trains")
    seeds: list[Annotated[int, Field(ge=0)]] | None = Field(
        None, min_length=1, description="Train and run each method with each seed, on the same cases; once unless given"
    )
    metrics: list[str] | None = Field(
        None, description="More metrics, as novelty, diversity or module:function; none unless given"
    )
    adverts: str | None = Field(None, description="robustness: a TOML file of lines to plant; ours unless given")
    simulator: DialogueSimulator | None = Field(None, description="dialogue: the simulated user; mixed unless given")
    user_model: str | None = Field(None, description="dialogue: the simulated user's model; the run's unless given")
    turns: int | None = Field(None, ge=1, le=50, description="dialogue: the most turns an episode; 5 unless given")
    igd: dict[str, Any] | None = Field(
        None, description="igd's settings, its defaults unless given; of a list, validation chooses one"
    )
    tune: bool = Field(False, description="Of several values of an option, test only the best on validation cases")
    baseline: str | None = Field(
        None, description="What the others are compared with; the retriever or the first method unless given"
    )
    concurrency: int | None = Field(
        None, ge=1, le=1024, description="Cases at a time; 1 unless given, or 8 with a hosted model"
    )
    ray: str | None = Field(None, description="A Ray cluster to work on, as HOST:PORT or auto; none unless given")
    max_cost: float | None = Field(
        None, gt=0, description="Stop before the run has cost this many US dollars; no limit unless given"
    )
    out: str | None = Field(None, description="The run's folder; one under home unless given")

    @property
    def all_methods(self) -> list[str]:
        """The methods that take part: those named, and the retriever, whose own score is reported too."""
        if self.retriever and self.retriever not in self.methods:
            return [*self.methods, self.retriever]
        return self.methods

    @field_validator("methods")
    @classmethod
    def _drop_repeats(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(name.strip() for name in names))

    @field_validator("seeds")
    @classmethod
    def _sort_seeds(cls, seeds: list[int] | None) -> list[int] | None:
        return seeds and sorted(set(seeds))

    _accept_paths = field_validator("cases", "adverts", "out", mode="before")(path_to_text)


def check_option_pairs(config: EvalConfig) -> None:
    """Refuse an option without the one that it needs, or with one that it excludes."""
    for name, needed in (("sampler", "negatives"), ("depth", "retriever")):
        if getattr(config, name) and not getattr(config, needed):
            raise RecgraphError(f"{cli_flag(name)} needs {cli_flag(needed)}. Add that, or leave it out.")
    if config.igd and "igd" not in config.methods:
        raise RecgraphError("--igd is for the method igd. Add that to --methods, or leave it out.")
    if config.test_share and config.split != "time":
        raise RecgraphError("--test-share needs --split time. Add that, or leave it out.")
    if config.targets == "all" and config.split != "time":
        raise RecgraphError("--targets all needs next-item's --split time. Add that, or leave it out.")
    if config.negatives and config.retriever:
        raise RecgraphError("--negatives and --retriever each choose the candidates. Give only one.")


def validate_config(config_class: type[ConfigT], inputs: Mapping[str, Any]) -> ConfigT:
    """Build a config from inputs in which None means not given. A mistake is a `RecgraphError` that names the flag."""
    try:
        return config_class.model_validate({name: value for name, value in inputs.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        value = "missing" if fault["type"] == "missing" else repr(fault["input"])
        raise RecgraphError(f"{cli_flag(str(fault['loc'][0]))} is {value}. {fault['msg']}.") from None


def cli_flag(name: str) -> str:
    """Return what messages call a config's field."""
    if name == "benchmark":
        return "The benchmark"
    return f"--{name.replace('_', '-')}"
