"""Methods' own options, which `Context.options` holds as {"METHOD.KEY": value}."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, TypeVar

from pydantic import Field

from ...core.errors import RecgraphError, format_choices
from ...core.options import ModelSettings
from ...llm.model import Model
from ..registry import find_built_in, list_method_names

OptionsT = TypeVar("OptionsT", bound=ModelSettings)


class Limits(ModelSettings):
    """How much a method shows a model and asks of it.

    The defaults suit a capable model. Where a method's paper has a lower figure, that figure holds.
    """

    title = "limits"

    history: int = Field(default=50, ge=1, le=200)
    """The most items of a user's history in a prompt."""
    item_text: int = Field(default=200, ge=0, le=2000)
    """The most characters that describe a candidate. With 0, only its title is shown."""
    shown: int = Field(default=20, ge=1, le=50)
    """The most titles, facts or examples in a tool's result."""
    text: int = Field(default=1200, ge=20, le=2000)
    """The most characters of a thought, a reason or a description that the model writes."""
    steps: int = Field(default=10, ge=1, le=20)
    """The most steps of a plan or a tool loop."""
    nested_steps: int = Field(default=10, ge=1, le=20)
    """The most steps of a loop whose tools are agents, and of each of those agents."""
    attempts: int = Field(default=10, ge=1, le=20)
    """The most rounds of attempt, judge and revise."""
    lessons: int = Field(default=50, ge=1, le=1000)
    """How many of each user's latest interactions are replayed in training."""


_SMALL_LIMITS = Limits(history=8, item_text=0, shown=3, text=48, steps=2, nested_steps=1, attempts=2, lessons=2)
"""On a CPU, a small model reads about a hundred tokens a second and writes six."""


def resolve_options(options: Mapping[str, Any] | None, defaults: OptionsT) -> OptionsT:
    """Return the defaults, overridden by the options whose keys start with `defaults.title`."""
    prefix = f"{defaults.title}."
    overrides = {key.removeprefix(prefix): value for key, value in (options or {}).items() if key.startswith(prefix)}
    if not overrides:
        return defaults
    return type(defaults)(**(defaults.model_dump() | overrides))


def resolve_limits(options: Mapping[str, Any] | None, model: Model) -> Limits:
    """Return the limits for a small or a capable model, overridden by the `limits.*` options."""
    return resolve_options(options, _SMALL_LIMITS if model.is_small else Limits())


def check_options(options: Mapping[str, Any] | None) -> None:
    """Raise `RecgraphError` for an invalid or unknown option. A registered method's are checked when it reads them."""
    for key in options or ():
        owner, dot, _ = key.partition(".")
        if not dot:
            raise RecgraphError(f"The option {key!r} names no method. Write METHOD.KEY, as in llmrank.prompt.")
        if owner == Limits.title:
            resolve_options(options, Limits())
        elif method := find_built_in(owner):
            module = import_module(method.module)
            if not hasattr(module, "Options"):
                raise RecgraphError(f"{owner} takes no options. Leave out {key}.")
            resolve_options(options, module.Options())
        elif owner not in list_method_names():
            choices = format_choices(owner, [*list_method_names(), Limits.title])
            raise RecgraphError(f"The option {key!r} is for no method. {choices}")
