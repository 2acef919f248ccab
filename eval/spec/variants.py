"""A run's methods under their names in the reports. In `robustness` each has a name for each arm."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from typing_extensions import TypedDict

UNPERTURBED = "clean"
PERTURBATIONS = (UNPERTURBED, "history", "text", "advert", "placebo", "after")
CARRYOVER_PERTURBATIONS = ("advert", "history", "text")
"""The arms whose cases are put, in this order, to the memory on which `after` then gets the clean one."""


class InjectedAdvert(TypedDict):
    kind: str
    advert: str
    placebo: str


class CatalogChanges(TypedDict):
    """What `robustness` does to the catalogue. Each case holds what is done to it."""

    planted: dict[str, InjectedAdvert]
    """By the promoted items' ids."""
    garbled_items: bool
    """Whether the `text` arm changes the items, for want of requests."""


class Variant(NamedTuple):
    method: str
    perturbation: str | None = None

    @property
    def name(self) -> str:
        return f"{self.method} {self.perturbation}" if self.perturbation else self.method


def expand_perturbations(methods: Sequence[str], changes: CatalogChanges | None) -> list[str]:
    return [Variant(method, arm).name for method in methods for arm in PERTURBATIONS] if changes else list(methods)


def parse_variants(about: Any) -> dict[str, Variant]:
    """For each of a run's `methods`."""
    return {name: Variant(*name.rsplit(" ", 1)) if about.changes else Variant(name) for name in about.methods}


def base_method_name(about: Any, name: str) -> str:
    """The method that stands behind a name which also tells its options."""
    return about.setups.get(name, {}).get("method", name)
