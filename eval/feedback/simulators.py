"""The simulated users, as methods that answer one question."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import polars as pl

from ...graphs.context import Context
from ...graphs.runtime.options import Limits
from ...graphs.runtime.resources import Resources
from ..simulation.personas import MAX_STARS, Persona
from ..simulation.sessions import USER_CLASSES
from ..simulation.user_backends import build_user_backend
from ..simulation.users.base import SimulatedUser
from ..simulation.world import SimulationWorld
from ..spec.benchmark import store_training_data
from ..spec.splits import replace_interactions
from ..spec.variants import Variant
from .examiner import Reply, Respondent
from .split import RatingScale

_MIDDLE_TRAITS = {"activity": 1, "conformity": 1, "diversity": 1}


class Simulators:
    """Builds simulated users from a run's training data.

    Args:
        context: The run's, whose `data` is the training data.
        variants: The run's, which have the simulators' options.
    """

    def __init__(self, context: Context, variants: Mapping[str, Variant]) -> None:
        self._context = context
        self._options = {key: value for variant in variants.values() for key, value in variant.options.items()}

    @cached_property
    def _world(self) -> SimulationWorld:
        resources = Resources(self._context)
        dataset = resources.engine.dataset
        scale = RatingScale.from_dataset(dataset)
        users_data = str(self._context.data)
        if scale and not scale.is_in_stars:
            in_stars = dataset.interactions.frame.with_columns(rating=scale.to_stars(pl.col("rating")))
            users_data = store_training_data(replace_interactions(dataset, in_stars), resources.settings.home, None)
        return SimulationWorld(self._context, users_data, self._options)

    def open_simulator(self, name: str, answer: Callable[[SimulatedUser, dict[str, Any]], Any]) -> Respondent:
        """Return a method that builds the question's user as this simulator does, and calls `answer` with both."""
        world = self._world
        if world.has_users and name != "billp":  # it embeds the catalogue only to be bored, which takes several items
            USER_CLASSES[name].warm_up(world)

        def respond(question: dict[str, Any], context: Context) -> Reply:
            limits = {key: value for key, value in (context.options or {}).items() if key.startswith(Limits.title)}
            backend = build_user_backend(world, replace(context, options=limits), sorted(question.items()))
            user = USER_CLASSES[name](self._build_persona(question), world, backend)
            reply = {"answer": answer(user, question)}
            if backend.model:
                reply |= {"usage": backend.model.usage, "notes": backend.model.notes}
            return reply

        return respond

    def _build_persona(self, question: Mapping[str, Any]) -> Persona:
        """Return the user of the training data, or else a stranger who likes the items that the question names."""
        world = self._world
        user = question.get("user", "")
        if world.has_users and user in world.population.user_index:
            return world.population.build_persona(user)
        rows = world.engine.rows(question.get("liked", ()))
        return Persona(user, rows, [float(MAX_STARS)] * len(rows), _MIDDLE_TRAITS)
