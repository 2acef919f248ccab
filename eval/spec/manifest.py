"""run.json: what a run was asked to do, and how its cases were made."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)
from typing_extensions import TypedDict

from .episode import EpisodeConfig, SimulationSettings
from .seeds import strip_seed
from .variants import PERTURBATIONS, UNPERTURBED, CatalogChanges, Variant, expand_perturbations

Number = int | float
"""Unlike with `float`, a whole number is written back as one."""


class _StoredModel(BaseModel):
    """A JSON object that is dumped with the very keys that it was given, in their order, which reports follow."""

    model_config = ConfigDict(frozen=True, extra="allow")

    _keys: tuple[str, ...] = PrivateAttr()

    @model_validator(mode="wrap")
    @classmethod
    def _remember_keys(cls, source: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        model = validate(source)
        if isinstance(source, dict):
            model._keys = tuple(source)
        return model

    @model_serializer(mode="wrap")
    def _restore_keys(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = serialize(self)
        return {key: fields[key] for key in self._keys if key in fields}


class RunProtocol(_StoredModel):
    """The conditions of a run, without which its figures can't be compared with any others.

    The fields are those that code reads. A benchmark may add any others, and reports list them as they are.
    """

    benchmark: str
    data: str
    """The name of the user's data."""
    model: str
    """The methods' chat model, or "none"."""
    seed: int
    split: str
    """How the targets were held out, in words."""
    candidates: str
    """What the methods choose from, in words."""
    candidate_count: int | None
    """None unless every case has the same number of candidates."""
    seen_items: str
    """What becomes of the items that a user has seen, in words."""
    cases: int
    items: int
    """The size of the catalogue."""
    cutoffs: list[int] = Field(min_length=1)
    headline: list[str]
    """The metrics that tables show, the chief one first."""
    fingerprint: str
    """A digest of the data and the cases. Runs can be compared only if theirs are equal."""
    concurrency: int
    caveats: list[str]
    ceiling: Number | None = None
    """The share of the cases in which a target can be reached at all."""
    chance: dict[str, Number] = {}
    """By metric, the score of a method that knows nothing."""
    ceilings: dict[str, Number] = {}
    """By metric, the greatest value, where that is not 1."""
    method_seeds: list[int] = []
    """Those of `--seeds`. `seed` is then that of the cases and candidates, and of the methods that ran once."""
    slice_definitions: dict[str, str] = {}
    """By slice, which cases it has, in words."""
    metric_definitions: dict[str, str] = {}
    """By the name of each metric that `--metrics` added, what it measures."""

    simulator: str | None = None
    """The simulated user, where each case is an episode with one."""
    user_model: str | None = None
    turns: int = 0
    """The most turns of a dialogue."""
    users: int | None = None
    """How many users a simulation has. It has fewer cases if they form communities."""
    pages: int | None = None
    page_size: int | None = None
    reward: str | None = None
    """What a simulation's reward is, in words."""
    models: dict[str, str] = {}
    """By method, its chat model, where the methods may differ in that."""
    fidelity_key: str | None = None
    """What a simulation's simulator has its measured fidelity stored under."""
    fidelity: dict[str, Any] | None = None
    """That measure, as it was when the run began."""
    fidelity_keys: dict[str, str] = {}
    """By simulator, where a run of `fidelity` stores its measure."""
    held_out_feedback: str | None = None
    """Which of `rating`, `explanation` and `user-tasks` the run is. `benchmark` may be a user's of the same name."""

    def get_model(self, label: str) -> str:
        """Return the chat model of one of the run's methods, or "none"."""
        return self.models.get(label, self.model)


class MethodSetup(TypedDict):
    method: str
    options: dict[str, Any]


class RunManifest(_StoredModel):
    """The content of run.json. It is all that a worker needs to know of a run, besides the cases."""

    id: str = ""
    """Random, and kept when the run resumes. It names the run's memory. The folder gives a new run one."""
    settings: dict[str, Any]
    """What a resumed run must repeat."""
    methods: list[str] = Field(min_length=1)
    """The labels of the methods' variants, in the order of the reports."""
    baseline: str | None
    """The label that the others are compared with. None stands for the first."""
    data: str
    """What the methods get as `Context.data`."""
    protocol: RunProtocol

    arms: dict[str, dict[str, Any]] = {}
    """By label, the settings of each variant of `igd`."""
    setups: dict[str, MethodSetup] = {}
    """By label, each variant that has options."""
    seeds: dict[str, int] = {}
    """By label, the seed of each variant that is one of a method's runs under `--seeds`."""
    extra_metrics: list[str] = []
    """What `--metrics` names."""
    changes: CatalogChanges | None = None
    """The perturbations of `robustness`."""
    episodes: EpisodeConfig | None = None
    """The settings of `dialogue`."""

    simulation: SimulationSettings | None = None
    """The settings of a simulation or of `fidelity`."""
    rehearsal: list[str] = []
    """The user of each episode that a simulation's planner learns from."""
    recommender_options: dict[str, Any] | None = None
    """A simulation's `Context.options` for its recommenders."""
    igd: dict[str, Any] | None = None
    """The settings of `igd`, if it is among a simulation's recommenders."""

    @property
    def task(self) -> Literal["ranking", "dialogue", "simulation", "feedback"]:
        """What a method does with a case."""
        if self.protocol.held_out_feedback:
            return "feedback"
        if self.simulation is not None:
            return "simulation"
        if self.episodes is not None:
            return "dialogue"
        return "ranking"

    @property
    def training_seed(self) -> int:
        """The seed of the sequence models that the run trains."""
        return self.settings["training_seed"]

    @cached_property
    def variants(self) -> dict[str, Variant]:
        """Each of `methods`, by its label and in their order."""
        if self.changes is None:
            return {label: self._build_variant(label) for label in self.methods}
        clean_labels = self.methods[:: len(PERTURBATIONS)]
        unperturbed = [self._build_variant(label.removesuffix(f" {UNPERTURBED}")) for label in clean_labels]
        return {variant.label: variant for variant in expand_perturbations(unperturbed)}

    def _build_variant(self, base_label: str) -> Variant:
        seed = self.seeds.get(base_label)
        variant = Variant(base_label, strip_seed(base_label, seed), seed=seed)
        if base_label in self.arms:
            return replace(variant, method="igd", igd=self.arms[base_label])
        if setup := self.setups.get(base_label):
            return replace(variant, method=setup["method"], options=setup["options"])
        return variant

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if list(self.variants) != self.methods:
            raise ValueError("a method is repeated, or lacks a perturbation")
        return self


def describe_model_use(model: str, left_out: Sequence[str]) -> str:
    """Return a run's model as a setting, so that it can't resume with that model named for the agents `left_out`."""
    return f"{model}, but none for {', '.join(left_out)}" if left_out else model
