"""From a run's manifest to its task."""

from typing import Any

from ...graphs.context import Context
from ..simulation.config import Endpoints
from ..store.run_folder import RunFolder
from .base import Task
from .dialogue import DialogueTask
from .feedback import FeedbackTask
from .ranking import RankingTask
from .simulation import SimulationTask


def create_task(folder: RunFolder, context: Context, endpoints: Endpoints | None) -> Task[Any]:
    """Return the run's task, not yet prepared. `endpoints` says how a simulation calls its recommenders."""
    match folder.manifest.task:
        case "ranking":
            return RankingTask(folder, context)
        case "dialogue":
            return DialogueTask(folder, context)
        case "feedback":
            return FeedbackTask(folder, context)
        case "simulation":
            return SimulationTask(folder, context, endpoints)
