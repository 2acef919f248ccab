"""Read and set the owner's policy of a data set."""

from collections.abc import Mapping
from typing import Any

from ...recsys.catalog.policy import Policy
from ..context import Context
from ..runtime.resources import Resources


def get_policy(data: str) -> dict[str, Any]:
    """Return a data set's policy as JSON, with the keys `filters`, `private`, `boosts`, `pins` and `cap`."""
    return Resources(Context(data=data)).engine.dataset.policy.model_dump(mode="json")


def set_policy(data: str, policy: Policy | Mapping[str, Any] | None) -> dict[str, Any]:
    """Replace a data set's policy, and return it as `get_policy` does. None or `{}` clears it."""
    raise NotImplementedError
