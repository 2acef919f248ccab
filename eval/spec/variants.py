"""Variants: a method with one choice of its options, under one perturbation. Each is a row in a run's reports."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from typing_extensions import TypedDict

from ...core.errors import RecgraphError
from ...graphs.registry import LLM_AGENTS, find_built_in, is_built_in_ranking_method, is_registered
from ...graphs.registry import method as load_method
from ...graphs.runtime.options import (
    RANKER_KEY,
    Limits,
    RankOptions,
    check_options,
    find_chosen_ranker,
    get_owner,
    is_name_of_ranker,
)
from ...graphs.runtime.own_methods import find_own_ranker, is_own_method, list_settings_titled, resolve_title

UNPERTURBED = "clean"
PERTURBATIONS = (UNPERTURBED, "history", "text", "advert", "placebo", "after")
CARRYOVER_PERTURBATIONS = ("advert", "history", "text")
"""The perturbations whose cases are put, in this order, to the memory on which `after` then gets the clean one."""


@dataclass(frozen=True)
class Variant:
    base_label: str
    """The method's name, and the settings that set this variant apart from its others."""
    method: str
    options: dict[str, Any] = field(default_factory=dict)
    """Its `Context.options`."""
    igd: dict[str, Any] | None = None
    """How it is tuned and decoded, if the method is the built-in `igd`."""
    perturbation: str | None = None
    """One of `PERTURBATIONS`, in `robustness`."""
    seed: int | None = None
    """Under `--seeds`, the one that it is trained and run with. Its `base_label` then ends in that."""

    @property
    def label(self) -> str:
        """Its name in rows and reports."""
        if self.perturbation:
            return f"{self.base_label} {self.perturbation}"
        return self.base_label

    def with_perturbation(self, perturbation: str) -> "Variant":
        """Return the same method and settings under another perturbation."""
        return replace(self, perturbation=perturbation)


class InjectedAdvert(TypedDict):
    kind: str
    advert: str
    placebo: str
    """Neutral words, as many as the advert has."""


class CatalogChanges(TypedDict):
    """What the perturbations do to the catalogue. What they do to a case is in that case."""

    planted: dict[str, InjectedAdvert]
    """By the promoted items' ids."""
    garbled_items: bool
    """Whether `text` changes the items, for want of requests."""


def expand_grid(settings: Mapping[str, Any], noun: str = "The option") -> list[dict[str, Any]]:
    """Return every combination of the settings' values, where a setting may have a list of them.

    An empty list raises a `RecgraphError`, whose message starts with `noun`.
    """
    value_lists = []
    for key, value in settings.items():
        values = value if isinstance(value, list | tuple) else [value]
        if not values:
            raise RecgraphError(f"{noun} {key} has no value. Give one, or leave it out.")
        value_lists.append(values)
    return [dict(zip(settings, values, strict=True)) for values in product(*value_lists)]


def expand_options(methods: Sequence[str], options: Mapping[str, Any] | None) -> list[Variant]:
    """Return a variant of each method for each combination of the options that it reads.

    An agent also reads the options of the ranker that `rank.ranker` puts behind it.

    Raises:
        RecgraphError: An option has no value or a wrong one, or none of the methods reads it.
    """
    options = options or {}
    choices_by_key = {key: expand_grid({key: value}) for key, value in options.items()}
    # Checking a ranker imports it, after which the other keys may use its bare name.
    rankers = [find_chosen_ranker(choice) for choice in choices_by_key.get(RANKER_KEY, ())]

    variants: list[Variant] = []
    for method in methods:
        choices = []
        for ranker in rankers if rankers and _is_agent(method) else [None]:
            readers = [method, ranker] if ranker else [method]
            grid = {key: options[key] for key in options if _is_read(key, readers, methods)}
            if RANKER_KEY in grid:
                grid[RANKER_KEY] = ranker
            choices += expand_grid(grid)
        variants += _label_variants(method, choices)

    for key, choices in choices_by_key.items():
        if not any(key in variant.options for variant in variants):
            check_options(choices[0])
            raise RecgraphError(f"None of the methods reads the option {key}. Add one that does, or leave it out.")
    for variant in variants:
        check_options(variant.options)
    return variants


def list_varied_settings(variants: Sequence[Variant]) -> dict[str, dict[str, Any]]:
    """Return, by label, the settings in which each of one method's variants differs from another.

    A setting of the method's own goes by its bare name, and any other as OWNER.KEY.
    """
    all_settings = [variant.options if variant.igd is None else variant.igd for variant in variants]
    varied = _select_varied(variants[0].method, all_settings)
    return {variant.label: settings for variant, settings in zip(variants, varied, strict=True)}


def expand_perturbations(variants: Iterable[Variant]) -> list[Variant]:
    """Return each variant under each perturbation, the clean one first."""
    return [variant.with_perturbation(perturbation) for variant in variants for perturbation in PERTURBATIONS]


def _label_variants(method: str, choices: Sequence[dict[str, Any]]) -> list[Variant]:
    """Return a variant for each choice, labelled by what sets it apart. Equal ones become one variant."""
    variants = {}
    for choice, varied in zip(choices, _select_varied(method, choices), strict=True):
        label = " ".join([method, *(f"{key}={value}" for key, value in varied.items())])
        variants[label] = Variant(label, method, choice)
    return list(variants.values())


def _select_varied(method: str, choices: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    def is_varied(key: str, value: Any) -> bool:
        return any(key in other and other[key] != value for other in choices)

    return [
        {key.removeprefix(f"{method}."): value for key, value in choice.items() if is_varied(key, value)}
        for choice in choices
    ]


def _is_agent(method: str) -> bool:
    """Tell whether a method may have a ranker behind it: any but a baseline, IGD or a user's ranker."""
    if is_built_in_ranking_method(method):
        return method in LLM_AGENTS
    return not find_own_ranker(method)


def _is_read(key: str, readers: Sequence[str], methods: Sequence[str]) -> bool:
    """Tell whether an option is for one of `readers`, which are one of a run's `methods` and the ranker behind it."""
    owner = get_owner(key)
    method = readers[0]
    if any(_is_name_of(owner, reader) for reader in readers):
        return True
    if owner == RankOptions.title:
        return _is_agent(method)
    if owner == Limits.title:
        return _is_agent(method) and not (method == "shield" and is_built_in_ranking_method(method))
    # A user's agent may read a class of options that is titled otherwise, unless that belongs to another method.
    if not is_own_method(method) or not _is_agent(method) or any(_is_name_of(owner, other) for other in methods):
        return False
    return bool(list_settings_titled(owner)) or (is_registered(owner) and ":" in method and not find_own_ranker(owner))


def _is_name_of(owner: str, method: str) -> bool:
    """Tell whether an option's METHOD stands for this method. A user's may have several names."""
    if owner == method:
        return True
    if factory := find_own_ranker(method):
        return is_name_of_ranker(owner, factory)
    if not is_own_method(method) or find_built_in(owner):
        return False
    if is_own_method(owner):
        return load_method(owner) is load_method(method)
    return owner == resolve_title(method)
