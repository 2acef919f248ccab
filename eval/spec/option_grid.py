"""The methods' options in a run. Where one has a list of values, the method takes part once with each."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from typing_extensions import TypedDict

from ...core.errors import RecgraphError
from ...graphs.papers import RANKING_PAPERS
from ...graphs.registry import is_built_in_ranking_method
from ...graphs.runtime.options import Limits, check_options


class OptionVariant(TypedDict):
    method: str
    options: dict[str, Any]


def expand_option_grid(methods: Sequence[str], given: Mapping[str, Any] | None) -> dict[str, OptionVariant]:
    """By their names in the reports, which say what sets each apart."""
    lists = {key: list(own) if isinstance(own, list | tuple) else [own] for key, own in (given or {}).items()}
    for key, values in lists.items():
        if not values:
            raise RecgraphError(f"The option {key} has no value. Give one, or leave it out.")
        for value in values:
            check_options({key: value})
        if not any(_reads(name, key) for name in methods):
            raise RecgraphError(f"None of the methods reads the option {key}. Add one that does, or leave it out.")
    found = {}
    for name in methods:
        own = {key: values for key, values in lists.items() if _reads(name, key)}
        for chosen in product(*own.values()):
            options = dict(zip(own, chosen, strict=True))
            apart = [f"{key.removeprefix(f'{name}.')}={options[key]}" for key in own if len(own[key]) > 1]
            found[" ".join([name, *apart])] = OptionVariant(method=name, options=options)
    return found


def _reads(name: str, key: str) -> bool:
    """A method of the user's own that is named as module:object may read any options but a built-in one's."""
    owner = key.partition(".")[0]
    if is_built_in_ranking_method(name):
        return owner == name or (owner == Limits.title and name in (*RANKING_PAPERS, "search"))
    return owner in (name, Limits.title) or (":" in name and not is_built_in_ranking_method(owner))
