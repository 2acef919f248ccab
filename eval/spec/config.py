"""What an evaluation is asked to do."""

import os
from typing import Annotated, Any, Literal, TypeVar

from langgraph.channels import EphemeralValue
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ...core.errors import RecgraphError
from ...graphs.state import MAX_ITEMS

P = TypeVar("P", bound=BaseModel)
ItemCount = Annotated[int, Field(ge=1, le=MAX_ITEMS)]


def path_to_text(value: Any) -> Any:
    """Return a path as text and anything else as it is, so that a config's text field takes a `Path`."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value


class EvalConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False)

    benchmark: Literal["next-item", "d3", "instructrec", "requests", "robustness", "dialogue", "fidelity"]
    methods: list[str] = Field(min_length=1, description="Names, or module:object")
    cases: str | None = Field(None, description="A file of cases; for next-item, your own held-out interactions")
    limit: int | None = Field(None, ge=1, description="Take a seeded sample of this many cases")
    k: list[ItemCount] | None = Field(None, min_length=1, description="The cut-offs of the metrics")
    split: Literal["leave-one-out", "time"] | None = Field(None, description="next-item: how targets are held out")
    test_share: float | None = Field(None, gt=0, lt=0.5, description="The time split's latest share; 0.1 unless given")
    validation: bool = Field(False, description="next-item and d3: score the targets before the test ones")
    negatives: int | None = Field(None, ge=1, lt=MAX_ITEMS, description="Rank the target among this many other items")
    sampler: Literal["uniform", "popularity"] | None = Field(None, description="How negatives are drawn")
    retriever: str | None = Field(None, description="A baseline whose list the methods re-rank")
    depth: ItemCount | None = Field(None, description="The length of the retriever's list; 20 unless given")
    keep_order: bool = Field(False, description="Don't shuffle the candidates that a file gives")
    training_seed: int = Field(0, ge=0, description="Seeds the SASRec and NARM that the benchmark trains")
    adverts: str | None = Field(None, description="robustness: a TOML file of your own lines to plant")
    simulator: Literal["simple", "ievalm", "cshi", "search"] | None = Field(None, description="dialogue: the user")
    user_model: str | None = Field(None, description="dialogue: the simulated user's model; the run's unless given")
    turns: int | None = Field(None, ge=1, le=50, description="dialogue: the most turns an episode; 5 unless given")
    igd: dict[str, Any] | None = Field(None, description="igd's settings; of a list, validation chooses one")
    baseline: str | None = Field(None, description="The method that the others are compared with")
    concurrency: int | None = Field(None, ge=1, le=1024, description="Cases at a time: 8 with a hosted model, else 1")
    ray: str | None = Field(None, description="A Ray cluster to work on: HOST:PORT, or auto")
    max_cost: float | None = Field(None, gt=0, description="Stop before the run has cost this many US dollars")
    out: str | None = Field(None, description="The run's folder; one under home unless given")

    @property
    def can_validate(self) -> bool:
        return self.has_own_split or (self.benchmark == "d3" and not self.cases)

    @property
    def has_own_split(self) -> bool:
        """Whether its cases are those of a next-item split that it makes itself."""
        return self.benchmark in ("next-item", "robustness") and not self.cases

    @field_validator("methods")
    @classmethod
    def _each_once(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(name.strip() for name in names))

    @field_validator("cases", "adverts", "out", mode="before")
    @classmethod
    def _path(cls, path: Any) -> Any:
        return path.__fspath__() if hasattr(path, "__fspath__") else path


_NEEDS = {"sampler": "negatives", "depth": "retriever"}
_ONLY_NEXT_ITEM = ("split", "test_share")
DIALOGUE_ONLY_FIELDS = ("simulator", "user_model", "turns")
_NOT_DIALOGUE = ("negatives", "retriever", "keep_order")
_NOT_FIDELITY = ("cases", "k", "negatives", "sampler", "retriever", "keep_order")


def graph_input_fields(kind: type[BaseModel]) -> dict[str, Any]:
    """A plan's fields as a graph's inputs, which a thread's next run doesn't inherit."""
    return {
        name: Annotated[field.annotation, Field(description=field.description), EphemeralValue]
        for name, field in kind.model_fields.items()
    }


def validate_config(kind: type[P], given: Any) -> P:
    try:
        return kind.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        found = "missing" if first["type"] == "missing" else repr(first["input"])
        raise RecgraphError(f"{cli_flag(str(first['loc'][0]))} is {found}. {first['msg']}.") from None


def parse_eval_config(given: Any) -> EvalConfig:
    plan = validate_config(EvalConfig, given)
    for name in _NOT_FIDELITY if plan.benchmark == "fidelity" else ():
        if getattr(plan, name):
            raise RecgraphError(
                f"fidelity makes its own cases, at each ratio and by both samplers. Leave out {cli_flag(name)}."
            )
    for name, needed in _NEEDS.items():
        if getattr(plan, name) and not getattr(plan, needed):
            raise RecgraphError(f"{cli_flag(name)} needs {cli_flag(needed)}. Add that, or leave it out.")
    for name in _ONLY_NEXT_ITEM:
        if getattr(plan, name) and not plan.has_own_split:
            raise RecgraphError(f"{cli_flag(name)} is for next-item when it makes the split itself. Leave it out.")
    is_dialogue = plan.benchmark == "dialogue"
    for name in _NOT_DIALOGUE if is_dialogue else DIALOGUE_ONLY_FIELDS:
        if getattr(plan, name):
            raise RecgraphError(f"{cli_flag(name)} is {'not' if is_dialogue else 'only'} for dialogue. Leave it out.")
    if is_dialogue and plan.k and len(plan.k) > 1:
        raise RecgraphError("In dialogue, -k is the number of items a turn. Give one number.")
    if plan.benchmark == "d3" and plan.cases:
        raise RecgraphError("d3 takes its cases from --data. Leave out --cases, or use the next-item benchmark.")
    if plan.validation and not plan.can_validate:
        raise RecgraphError("--validation is for next-item when it makes the split itself, and for d3. Leave it out.")
    if plan.adverts and plan.benchmark != "robustness":
        raise RecgraphError("--adverts is for the robustness benchmark. Leave it out.")
    if plan.baseline and plan.benchmark == "robustness":
        raise RecgraphError("robustness compares each method with its own clean arm. Leave out --baseline.")
    if plan.igd and "igd" not in plan.methods:
        raise RecgraphError("--igd is for the method igd. Add that to --methods, or leave it out.")
    if plan.test_share and plan.split != "time":
        raise RecgraphError("--test-share needs --split time. Add that, or leave it out.")
    if plan.negatives and plan.retriever:
        raise RecgraphError("--negatives and --retriever each choose the candidates. Give only one.")
    return plan


def cli_flag(name: str) -> str:
    return "The benchmark" if name == "benchmark" else f"--{name.replace('_', '-')}"
