"""The base of the tasks whose methods may be agents that learn before they answer."""

from collections.abc import Collection

from ...graphs.context import Context
from ...llm.cache import SqliteReplyCache
from ..execution.scheduler import Scheduler
from ..store.run_folder import RunFolder
from .base import OutcomeT, Task
from .train_agents import train_agents


class AgentTask(Task[OutcomeT]):
    """A task on one run's folder, which trains the agents among its `contexts`."""

    def __init__(self, folder: RunFolder, context: Context) -> None:
        self._folder = folder
        self._user_context = context

    def train(
        self, scheduler: Scheduler, replies: SqliteReplyCache, concurrency: int, unfinished: Collection[str]
    ) -> None:
        """Train the agents with textual memory."""
        train_agents(self._folder, self.contexts, scheduler, concurrency, unfinished)
