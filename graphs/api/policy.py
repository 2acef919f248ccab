"""Read and set the owner's policy of a data set."""

from collections.abc import Mapping
from typing import Any

from ...core.notes import Note
from ...recsys.catalog.policy import Policy
from ...recsys.catalog.policy_check import describe_lapses, parse_policy, validate_policy
from ...recsys.data.dataset import Dataset
from ...recsys.data.live.journal import policy_entry
from ..context import Context
from ..runtime.resources import Resources


def get_policy(data: str) -> dict[str, Any]:
    """Return the policy of the data set named `data`, as JSON.

    Its keys are `filters`, `private`, `boosts`, `pins`, `cap` and `half_life_days`.
    """
    return _load_dataset(data).policy.model_dump(mode="json")


def set_policy(data: str, policy: Policy | Mapping[str, Any] | None) -> dict[str, Any]:
    """Replace a data set's policy. It holds from the next request on, in every server that shares the store.

    Args:
        data: The data set's name.
        policy: A `Policy`, or a dictionary with some of its keys. None or `{}` clears the policy.

    Returns:
        The policy as `get_policy` returns it, with columns and values spelt as the catalogue has them.

    Raises:
        RecgraphError: The policy is malformed, or names a column, value or item that the catalogue lacks. The
            earlier policy then stays.
    """
    parsed = parse_policy(policy)
    live_data = Resources(Context(data=data)).live_data
    live_data.write(lambda dataset: [policy_entry(validate_policy(parsed, dataset.full_catalog))])
    return get_policy(data)


def check_policy(data: str) -> list[Note]:
    """Return a note for the owner on each part of the policy that the catalogue has lost a column or an item for."""
    dataset = _load_dataset(data)
    return describe_lapses(dataset.policy, dataset.full_catalog)


def _load_dataset(data: str) -> Dataset:
    resources = Resources(Context(data=data))
    return resources.live_data.read() if resources.source.is_writable else resources.engine.dataset
