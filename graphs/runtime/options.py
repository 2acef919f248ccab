"""Methods' own options, which `Context.options` holds as {"METHOD.KEY": value}."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from pydantic import Field

from ...core.errors import RecgraphError, format_choices
from ...core.options import ModelSettings
from ...llm.model import Model
from ...recsys.rankers.custom import RankerFactory
from ...recsys.scoring.baselines import HISTORY_BASELINES, find_settings_class
from ..registry import MethodInfo, find_built_in, is_baseline, is_registered, list_method_names
from .own_methods import find_own_ranker, is_own_method, list_rankers_titled, list_settings_titled, resolve_title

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


class RankOptions(ModelSettings):
    """Which ranker is behind an agent's `rank` tool, its candidates and its scores of a history."""

    title = "rank"

    ranker: str | None = None
    """A baseline that reads a history, or a ranker of one's own. None is SASRec if the data has one, else item-kNN."""


RANKER_KEY = f"{RankOptions.title}.ranker"


def get_owner(key: str) -> str:
    """Return the METHOD of METHOD.KEY, which has dots of its own if it is `package.module:object`."""
    return key.rpartition(".")[0]


def select_options(options: Mapping[str, Any] | None, title: str) -> dict[str, Any]:
    """Return, by KEY, the options of the method that has this name, or is a user's and gives itself this name."""

    def is_wanted(owner: str) -> bool:
        if owner == title:
            return True
        return resolve_title(owner) == title and not find_own_ranker(owner)  # which may be titled like a baseline

    return _select_by_owner(options, is_wanted)


def select_ranker_options(options: Mapping[str, Any] | None, factory: RankerFactory) -> dict[str, Any]:
    """Return, by KEY, the options of a user's ranker."""
    return _select_by_owner(options, partial(is_name_of_ranker, factory=factory))


def is_name_of_ranker(name: str, factory: RankerFactory) -> bool:
    """Tell whether a name stands for this ranker. Its bare name does too, unless another method has it."""
    if is_own_method(name) or find_built_in(name):
        return find_own_ranker(name) is factory
    return name == factory.name


def resolve_options(options: Mapping[str, Any] | None, defaults: OptionsT) -> OptionsT:
    """Return the defaults, overridden by the options of the method that `defaults.title` names."""
    overrides = select_options(options, defaults.title)
    if not overrides:
        return defaults
    return type(defaults)(**(defaults.model_dump() | overrides))


def resolve_limits(options: Mapping[str, Any] | None, model: Model) -> Limits:
    """Return the limits for a small or a capable model, overridden by the `limits.*` options."""
    return resolve_options(options, _SMALL_LIMITS if model.is_small else Limits())


def find_chosen_ranker(options: Mapping[str, Any] | None) -> str | None:
    """Return the option `rank.ranker`, if it is set. Raise `RecgraphError` if it names no ranker."""
    name = RankOptions(**select_options(options, RankOptions.title)).ranker if options else None
    if name is None or (name in HISTORY_BASELINES and is_baseline(name)) or find_own_ranker(name):
        return name
    raise RecgraphError(
        f"{RANKER_KEY} is {name!r}, which is no ranker. {format_choices(name, HISTORY_BASELINES)} "
        "Or give module:Class, for a class with fit and score."
    )


def check_options(options: Mapping[str, Any] | None) -> None:
    """Raise `RecgraphError` for an invalid or unknown option.

    Those of a user's method that has no class of options, or several, are checked when it reads them.
    """
    if not options:
        return
    find_chosen_ranker(options)  # first, since it imports the ranker that other options may name
    for key in options:
        owner = get_owner(key)
        if not owner:
            raise RecgraphError(f"The option {key!r} names no method. Write METHOD.KEY, as in llmrank.prompt.")
        if owner == Limits.title:
            resolve_options(options, Limits())
        elif method := find_built_in(owner):
            _check_built_in_options(key, method, select_options(options, owner))
        elif owner != RankOptions.title:
            _check_own_options(key, options)


def _check_built_in_options(key: str, method: MethodInfo, given: Mapping[str, Any]) -> None:
    if method.name == "igd":
        raise RecgraphError(f"igd takes its settings as --igd KEY=VALUE here. Leave out {key}.")
    if is_baseline(method.name):
        kind = find_settings_class(method.name)
    else:
        kind = getattr(import_module(method.module), "Options", None)
    if kind is None:
        raise RecgraphError(f"{method.name} takes no options. Leave out {key}.")
    kind(**given)


def _check_own_options(key: str, options: Mapping[str, Any]) -> None:
    owner, _, name = key.rpartition(".")
    factory = find_own_ranker(owner)
    factories = [factory] if factory else list_rankers_titled(owner)
    if len(factories) == 1:
        factories[0].arguments.parse(select_ranker_options(options, factories[0]))
    if factory:
        return
    title = resolve_title(owner)
    kinds = list_settings_titled(owner) or list_settings_titled(title)
    if len(kinds) == 1:
        kinds[0](**select_options(options, kinds[0].title))
    if kinds or factories or is_registered(owner):
        return
    if is_own_method(owner):
        raise RecgraphError(
            f"{owner} declares no options, so it can't take {name}. Give it a subclass of ModelSettings with "
            f'title = "{title}", and read that with run.options. If it has one with another title, write TITLE.{name}.'
        )
    choices = format_choices(owner, [*list_method_names(), Limits.title, RankOptions.title])
    raise RecgraphError(
        f"The option {key!r} is for no method. {choices} For a method of your own, write it as you name the method: "
        f"module:object.{name}."
    )


def _select_by_owner(options: Mapping[str, Any] | None, is_wanted: Callable[[str], bool]) -> dict[str, Any]:
    selected: dict[str, Any] = {}
    for key, value in (options or {}).items():
        owner, _, name = key.rpartition(".")
        if is_wanted(owner) and selected.setdefault(name, value) is not value:
            raise RecgraphError(f"The option {key} is given twice, under two names of its method. Give it once.")
    return selected
