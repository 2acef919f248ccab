"""What a simulation is asked to do, and each simulator's defaults and options."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, field_validator
from typing_extensions import TypedDict

from ...core.errors import RecgraphError, format_choices
from ...core.options import ModelSettings
from ...graphs.runtime.options import Limits, check_options, resolve_options
from ..spec.config import path_to_text, validate_config

POLICIES = ("billp", "greedy")
"""Recommenders that belong to an environment: they are told each item's reward, which no black box is."""
POPULARITY_RULE = "popular"
"""The baseline that `fidelity` sets beside the simulators."""


class SimulatorDefaults(NamedTuple):
    pages: int
    k: int
    max_reward: int
    """The greatest reward of one item."""
    reward_description: str


SIMULATORS = {
    "agent4rec": SimulatorDefaults(5, 4, 1, "how many items the user takes and rates 4 or 5"),
    "recagent": SimulatorDefaults(
        5, 5, 1, "how many recommended items a user takes and rates 4 or 5, as a community's mean"
    ),
    "suber": SimulatorDefaults(11, 1, 10, "the sum of the user's ratings, each from 1 to 10"),
    "lusim": SimulatorDefaults(11, 1, 1, "how many items win two of the three votes"),
    "billp": SimulatorDefaults(50, 1, 5, "the sum of the expected ratings, each from 1 to 5, until the user quits"),
}
STEPWISE_SIMULATORS = ("suber", "lusim", "billp")
"""The simulators that give each item a reward."""


class SuberOptions(ModelSettings):
    title = "suber"

    retrieval: Literal["latest", "features", "embedding"] = "latest"
    """Which three of the user's past items the rater reads."""
    noise: float = Field(default=0, ge=0, le=5)
    """The standard deviation of the noise on a rating from 1 to 10."""


class RecAgentOptions(ModelSettings):
    title = "recagent"

    community: int = Field(default=10, ge=1, le=1000)
    """The most users who share one social world."""


class BillpOptions(ModelSettings):
    title = "billp"

    episodes: int = Field(default=100, ge=0, le=1000)
    """How many episodes the planner learns from."""
    boredom: float = Field(default=0.05, ge=0, le=1)
    """The share of all pairs of items that are too alike to come within four steps of each other."""


_DEFAULT_OPTIONS = {options.title: options for options in (SuberOptions(), RecAgentOptions(), BillpOptions())}


class SimulationConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False)

    simulator: Literal["agent4rec", "recagent", "suber", "lusim", "billp"] = Field(description="The simulated user")
    recommenders: list[str] | None = Field(
        None,
        description="Methods, chat, module:object, URLs, billp or greedy. Only the simulator billp can do without: "
        "it tries greedy, random and billp unless given",
    )
    users: int = Field(100, ge=1, description="Take a seeded sample of this many users")
    pages: int | None = Field(
        None,
        ge=1,
        le=200,
        description="The most pages, steps or rounds of an episode; 5 unless given (suber and lusim: 11; billp: 50)",
    )
    k: int | None = Field(None, ge=1, le=50, description="Items on a page; 1 unless given (agent4rec: 4; recagent: 5)")
    baseline: str | None = Field(None, description="What the others are compared with; the first unless given")
    recommender_model: str | None = Field(None, description="The recommenders' chat model; the users' unless given")
    training_seed: int = Field(0, ge=0, description="Seeds the SASRec and NARM that the split trains")
    concurrency: int | None = Field(
        None, ge=1, le=1024, description="Episodes at a time; 1 unless given, or 8 if they wait on a server"
    )
    rate: float | None = Field(
        None, gt=0, description="The most calls a second to an outside recommender; no limit unless given"
    )
    deadline: float = Field(30, gt=0, description="Seconds for one call to an outside recommender, retries included")
    ray: str | None = Field(None, description="A Ray cluster to work on, as HOST:PORT or auto; none unless given")
    max_cost: float | None = Field(
        None, gt=0, description="Stop before the run has cost this many US dollars; no limit unless given"
    )
    out: str | None = Field(None, description="The run's folder; one under home unless given")

    @field_validator("recommenders", mode="before")
    @classmethod
    def _wrap_single_name(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names

    @field_validator("recommenders")
    @classmethod
    def _drop_repeats(cls, names: list[str] | None) -> list[str] | None:
        return names and list(dict.fromkeys(name.strip() for name in names))

    _accept_paths = field_validator("out", mode="before")(path_to_text)


class Endpoints(TypedDict):
    """How the recommenders are called. It is never stored, since an address may hold a key."""

    addresses: dict[str, str]
    """By the recommenders' names in the reports."""
    rate: float | None
    deadline: float


def validate_simulation_config(inputs: Mapping[str, Any]) -> SimulationConfig:
    """Return the config with the simulator's defaults filled in. Raise `RecgraphError` for a mistake in it."""
    simulator = inputs.get("simulator")
    if simulator and simulator not in SIMULATORS:
        raise RecgraphError(f"There is no simulator {simulator!r}. {format_choices(str(simulator), SIMULATORS)}")
    config = validate_config(SimulationConfig, inputs)
    recommenders = config.recommenders
    if not recommenders and config.simulator == "billp":
        recommenders = ["greedy", "random", "billp"]
    if not recommenders:
        raise RecgraphError("There is no recommender to try. Name one or more, as in --recommender popular,itemknn.")
    defaults = SIMULATORS[config.simulator]
    config = config.model_copy(
        update={"recommenders": recommenders, "pages": config.pages or defaults.pages, "k": config.k or defaults.k}
    )

    if config.rate and config.ray:
        raise RecgraphError("--rate can't be kept across Ray's workers. Limit the calls with --concurrency instead.")
    if config.simulator == "billp" and config.k != 1:
        raise RecgraphError("billp's user is shown one item a step. Leave out -k.")
    policies = [name for name in recommenders if name in POLICIES]
    if policies and (config.simulator not in STEPWISE_SIMULATORS or config.k != 1):
        raise RecgraphError(
            f"{policies[0]} chooses one item a step, by its reward. Use it with one of "
            f"{', '.join(STEPWISE_SIMULATORS)}, without -k."
        )
    return config


def split_simulator_options(
    options: Mapping[str, Any] | None, readers: list[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Check `Context.options`, and return the simulators' share of them and the recommenders'. Both have the limits.

    `readers` names the run's simulators and policies. An option for any other is refused.
    """
    simulator_options = {}
    recommender_options = {}
    for key, value in (options or {}).items():
        if isinstance(value, list | tuple):
            if len(value) != 1:
                raise RecgraphError(f"The option {key} has {len(value)} values. Here it takes one.")
            (value,) = value
        owner = key.partition(".")[0]
        if owner in SIMULATORS and (owner not in readers or owner not in _DEFAULT_OPTIONS):
            raise RecgraphError(f"Nothing in this run reads the option {key}. Leave it out.")
        if owner not in _DEFAULT_OPTIONS:
            check_options({key: value})
            recommender_options[key] = value
        if owner in (*_DEFAULT_OPTIONS, Limits.title):
            simulator_options[key] = value
    for defaults in _DEFAULT_OPTIONS.values():
        resolve_options(simulator_options, defaults)
    return simulator_options, recommender_options
