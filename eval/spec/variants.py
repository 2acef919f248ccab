"""A run's methods under their names in the reports. In `robustness` each has a name for each arm."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from typing_extensions import TypedDict

CLEAN = "clean"
ARMS = (CLEAN, "history", "text", "advert", "placebo", "after")
BEFORE_AFTER = ("advert", "history", "text")
"""The arms whose cases are put, in this order, to the memory on which `after` then gets the clean one."""


class Planted(TypedDict):
    kind: str
    advert: str
    placebo: str


class Changes(TypedDict):
    """What `robustness` does to the catalogue. Each case holds what is done to it."""

    planted: dict[str, Planted]
    """By the promoted items' ids."""
    garbled_items: bool
    """Whether the `text` arm changes the items, for want of requests."""


class Variant(NamedTuple):
    method: str
    arm: str | None = None

    @property
    def name(self) -> str:
        return f"{self.method} {self.arm}" if self.arm else self.method


def in_arms(methods: Sequence[str], changes: Changes | None) -> list[str]:
    return [Variant(method, arm).name for method in methods for arm in ARMS] if changes else list(methods)


def variants(about: Mapping[str, Any]) -> dict[str, Variant]:
    """For each of a run's `methods`."""
    return {name: Variant(*name.rsplit(" ", 1)) if about.get("changes") else Variant(name) for name in about["methods"]}


def graph_name(about: Mapping[str, Any], name: str) -> str:
    """The method that stands behind a name which also tells its options."""
    return about.get("setups", {}).get(name, {}).get("method", name)
