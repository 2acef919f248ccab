"""Doing a run's jobs on a Ray cluster. The run's own process keeps the order, the budget and the files."""

import logging
import os
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from pydantic import SecretStr

from ...core.cache import LRUCache
from ...core.errors import RecgraphError
from ...core.files import file_lock
from ...core.settings import Settings, read_settings
from ...graphs import registry
from ...graphs.context import Context
from ...graphs.runtime.resources import list_process_registrations
from .failures import ClusterError

MAX_TASK_RETRIES = 3
"""How many workers may die over one job."""
_CONNECT_SECONDS = 10
_JOBS_PER_WORKER = 2
_workers = LRUCache(2)


@dataclass(frozen=True)
class _WorkerSetup:
    """All that a worker process needs in order to work as the run's own process does."""

    open_worker: Callable[[], Any]
    marker: Path
    """A file under home that is there while the run lasts. It shows whether a node sees the same home."""
    working_dir: Path
    environment: dict[str, str]
    release: str


class RayCluster:
    """A connected cluster, each of whose processes opens one worker and keeps it."""

    def __init__(self, ray: Any, setup: _WorkerSetup, concurrency: int | None, wants_gpu: bool) -> None:
        resources = ray.cluster_resources()
        gpus = int(resources.get("GPU", 0)) if wants_gpu else 0
        worker_count = max(1, gpus or int(resources.get("CPU", 0)))
        self.concurrency = concurrency or _JOBS_PER_WORKER * worker_count
        """How many jobs go at a time: unless given, enough to keep every worker busy."""
        self._ray = ray
        self._setup = ray.put(setup)
        # Unless told otherwise, Ray ends a process that has used a GPU after each task, and its models with it.
        as_remote = ray.remote(num_gpus=min(gpus, 1), max_calls=0, max_retries=MAX_TASK_RETRIES)
        self._remote_call = as_remote(_call_in_worker)

    def call_worker(self, method_name: str, *arguments: Any) -> Any:
        """Call a method of some process's worker. It blocks, so call it from several threads.

        The method should return its failures as plain data, since not every exception can be pickled.

        Raises:
            ClusterError: The worker could not be opened, raised an error, or died too often.
        """
        errors = self._ray.exceptions
        try:
            result, refusal = self._ray.get(self._remote_call.remote(self._setup, method_name, arguments))
        except errors.RayTaskError as failure:
            raise ClusterError(
                f"A Ray worker failed: {failure.cause!r}. Every node needs this release of recgraph, and your modules."
            ) from failure
        except errors.RayError as failure:
            raise ClusterError(
                f"Ray lost the work {MAX_TASK_RETRIES + 1} times ({type(failure).__name__}). "
                "See whether the nodes have enough memory, or start them with fewer --num-cpus."
            ) from failure
        if refusal:
            raise ClusterError(refusal)
        return result


def check_ray_compatible(methods: Iterable[str], context: Context) -> None:
    """Refuse a run that needs a method, data set, model or tool that only this process has."""
    local_names = [name for name in methods if registry.is_registered(name)]
    local_names += list_process_registrations(context)
    if local_names:
        raise RecgraphError(
            f"{local_names[0]!r} is registered in this process only, so Ray's workers can't find it. Name a method as "
            "module:object, import the data, or serve the model as compatible:NAME."
        )


@contextmanager
def connect_cluster(
    address: str, open_worker: Callable[[], Any], concurrency: int | None, wants_gpu: bool
) -> Iterator[RayCluster]:
    """Connect to a Ray cluster. A connection that the caller's program has made already is used, and left open.

    Args:
        address: HOST:PORT, or `auto`.
        open_worker: Called once in each worker process, so it must be picklable.
        concurrency: How many jobs go at a time. None suits it to the cluster's size.
        wants_gpu: Whether each worker takes a GPU, if the cluster has any.
    """
    # Without this, Ray keeps asking an address that is no cluster for ten minutes.
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "2")
    try:
        import ray
    except ImportError:
        raise RecgraphError('--ray needs Ray. In the clone, run: pip install ".[ray]"') from None
    was_connected = ray.is_initialized()
    if not was_connected:
        _connect(ray, address.strip())
    settings = read_settings()
    marker = settings.home / f".ray-{uuid4().hex}"
    try:
        with file_lock(settings.home / "ray"):
            marker.touch()
        setup = _WorkerSetup(open_worker, marker, Path.cwd(), _to_environment(settings), version("recgraph"))
        yield RayCluster(ray, setup, concurrency, wants_gpu)
    finally:
        marker.unlink(missing_ok=True)
        if not was_connected:
            ray.shutdown()


def _connect(ray: Any, address: str) -> None:
    try:
        if address != "auto":
            _check_reachable(address)
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        if type(error).__name__ == "AuthenticationError":  # by name, as the earliest Ray that works lacks the class
            raise RecgraphError(
                f"Can't join the Ray cluster at {address!r}: this machine lacks its token. Run `ray get-auth-token` on "
                "the head node, and put what it prints in RAY_AUTH_TOKEN or ~/.ray/auth_token here. "
                "If the cluster was started with RAY_AUTH_MODE=disabled, set that here too."
            ) from error
        raise RecgraphError(
            f"Can't join a Ray cluster at {address!r}: {str(error).rstrip('.')}. Start one with "
            "`ray get-auth-token --generate` and then `ray start --head`, and give the address that it prints, or auto."
        ) from error


def _check_reachable(address: str) -> None:
    """Raise an error that says why the address can't be reached, which Ray's own doesn't."""
    parts = urlsplit(address if "://" in address else f"//{address}")
    if not parts.hostname or not parts.port:
        raise ValueError("it is not HOST:PORT")
    socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()


def _to_environment(settings: Settings) -> dict[str, str]:
    """Return the settings as environment variables, in which an empty value stands for none."""
    shared_names = {"home", *settings.model_fields_set} - {"token"}
    environment = {}
    for name, field in Settings.model_fields.items():
        value = getattr(settings, name) if name in shared_names else ""
        if isinstance(value, SecretStr):
            value = value.get_secret_value()
        environment[str(field.validation_alias or f"RECGRAPH_{name.upper()}")] = str(value)
    return environment


def _call_in_worker(setup: _WorkerSetup, method_name: str, arguments: tuple[Any, ...]) -> tuple[Any, str | None]:
    """Return the call's result, or else why there can be none."""
    try:
        worker = _workers.get_or_create(setup.marker, lambda: _set_up_worker(setup))
        return getattr(worker, method_name)(*arguments), None
    except RecgraphError as error:
        return None, f"The Ray worker on {socket.gethostname()} could not do its work. {error}"


def _set_up_worker(setup: _WorkerSetup) -> Any:
    release = version("recgraph")
    if release != setup.release:
        raise RecgraphError(f"It has recgraph {release}. Install {setup.release} on every node.")
    if not setup.marker.exists():
        home = setup.marker.parent
        raise RecgraphError(f"It can't see {home}. Set RECGRAPH_HOME to storage that all nodes mount alike.")
    # The folder is needed only for relative paths and modules, which then fail by name.
    with suppress(FileNotFoundError):
        os.chdir(setup.working_dir)
    os.environ.update(setup.environment)
    return setup.open_worker()
