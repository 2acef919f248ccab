"""`environment`, which opens a Gymnasium environment and needs no Gymnasium until it is called."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from ...core.errors import RecgraphError
from ...graphs.context import Context

if TYPE_CHECKING:
    from .environments import SimulatedUserEnv


def environment(simulator: str, context: Context | None = None, *, steps: int | None = None) -> "SimulatedUserEnv":
    """Return a Gymnasium environment in which each step recommends one item to a simulated user.

    Args:
        simulator: `suber` or `lusim`.
        context: Its data gives the users and the items, and its model, if any, rates for the users.
        steps: The length of an episode. With None, episodes end at random.

    Returns:
        The environment, with no wrapper.

    Raises:
        RecgraphError: Gymnasium is not installed, the simulator is unknown, or the data has no users.
    """
    if find_spec("gymnasium") is None:
        raise RecgraphError("The environments need Gymnasium. Install it with: pip install 'recgraph[gym]'")
    from .environments import make_environment

    return make_environment(simulator, context, steps)
