"""Variants: a method with one choice of its options, under one perturbation. Each is a row in a run's reports."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from typing_extensions import TypedDict

from ...core.errors import RecgraphError
from ...graphs.papers import RANKING_PAPERS
from ...graphs.registry import is_built_in_ranking_method
from ...graphs.runtime.options import Limits, check_options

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

    Raises:
        RecgraphError: An option has no value or a wrong one, or none of the methods reads it.
    """
    options = options or {}
    varied_keys = set()
    for key, value in options.items():
        choices = expand_grid({key: value})
        for choice in choices:
            check_options(choice)
        if not any(_reads_option(method, key) for method in methods):
            raise RecgraphError(f"None of the methods reads the option {key}. Add one that does, or leave it out.")
        if len(choices) > 1:
            varied_keys.add(key)

    variants = {}
    for method in methods:
        for choice in expand_grid({key: options[key] for key in options if _reads_option(method, key)}):
            differences = [f"{key.removeprefix(f'{method}.')}={choice[key]}" for key in choice if key in varied_keys]
            label = " ".join([method, *differences])
            variants[label] = Variant(label, method, choice)
    return list(variants.values())


def expand_perturbations(variants: Iterable[Variant]) -> list[Variant]:
    """Return each variant under each perturbation, the clean one first."""
    return [variant.with_perturbation(perturbation) for variant in variants for perturbation in PERTURBATIONS]


def _reads_option(method: str, key: str) -> bool:
    owner = key.partition(".")[0]
    if is_built_in_ranking_method(method):
        return owner == method or (owner == Limits.title and method in (*RANKING_PAPERS, "search"))
    if owner in (method, Limits.title):
        return True
    # A method that is named as module:object may read any options but a built-in method's.
    return ":" in method and not is_built_in_ranking_method(owner)
