"""Doing a run's units of work on a Ray cluster. The run's own process keeps the order, the budget and the files."""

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

from ...core.errors import RecgraphError
from ...core.files import file_lock
from ...core.settings import Settings, read_settings
from ...graphs import registry
from ...graphs.context import Context
from ...graphs.runtime.resources import LRUCache, list_process_registrations

MAX_TASK_RETRIES = 3
"""How many workers may die over one unit."""
_CONNECT_SECONDS = 10
_made = LRUCache(2)


class ClusterError(RecgraphError):
    """The cluster failed, so the unit of work has no result, good or bad."""


@dataclass(frozen=True)
class _Job:
    make: Callable[[], Any]
    mark: Path
    """A file under home that is there while the job lasts."""
    folder: Path
    variables: dict[str, str]
    release: str


class RayCluster:
    """Each worker process calls `make` once, and keeps what it returns."""

    def __init__(self, ray: Any, job: _Job, width: int | None, wants_gpu: bool) -> None:
        has = ray.cluster_resources()
        gpus = int(has.get("GPU", 0)) if wants_gpu else 0
        self.concurrency = width or 2 * max(1, gpus or int(has.get("CPU", 0)))
        """How many units go at a time: unless given, enough to keep every worker busy."""
        self._ray, self._job = ray, ray.put(job)
        # Unless told otherwise, Ray ends a process that has used a GPU after each task, and its models with it.
        self._task = ray.remote(num_gpus=min(gpus, 1), max_calls=0, max_retries=MAX_TASK_RETRIES)(_work)

    def call_worker(self, name: str, *arguments: Any) -> Any:
        """That method of what was made, on some worker. It waits, so call it from several threads. The method returns
        its failures as plain data, since not every exception can travel."""
        errors = self._ray.exceptions
        try:
            result, refusal = self._ray.get(self._task.remote(self._job, name, arguments))
        except errors.RayTaskError as failure:
            raise ClusterError(
                f"A Ray worker failed: {failure.cause!r}. Every node needs this release of recgraph, and your modules."
            ) from failure
        except errors.RayError as failure:
            raise ClusterError(
                f"Ray lost the work {MAX_TASK_RETRIES + 1} times ({type(failure).__name__}). "
                "See whether the nodes have enough "
                "memory, or start them with fewer --num-cpus."
            ) from failure
        if refusal:
            raise ClusterError(refusal)
        return result


def check_ray_compatible(methods: Iterable[str], context: Context) -> None:
    own = [name for name in methods if registry.is_registered(name)] + list_process_registrations(context)
    if own:
        raise RecgraphError(
            f"{own[0]!r} is registered in this process only, so Ray's workers can't find it. Name a method as "
            "module:object, import the data, or serve the model as compatible:NAME."
        )


@contextmanager
def connect_cluster(address: str, make: Callable[[], Any], width: int | None, wants_gpu: bool) -> Iterator[RayCluster]:
    """A connection that the caller's program has made already is used, and left open."""
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "2")  # or else it asks what is no cluster for ten minutes
    try:
        import ray
    except ImportError:
        raise RecgraphError('--ray needs Ray. In the clone, run: pip install ".[ray]"') from None
    is_ours = not ray.is_initialized()
    if is_ours:
        _connect(ray, address.strip())
    settings = read_settings()
    mark = settings.home / f".ray-{uuid4().hex}"
    try:
        with file_lock(settings.home / "ray"):
            mark.touch()
        job = _Job(make, mark, Path.cwd(), _variables(settings), version("recgraph"))
        yield RayCluster(ray, job, width, wants_gpu)
    finally:
        mark.unlink(missing_ok=True)
        if is_ours:
            ray.shutdown()


def _connect(ray: Any, address: str) -> None:
    remedy = "Start one with `ray start --head`, and give the address that it prints, or auto."
    try:
        if address != "auto":  # for the cause, which Ray doesn't tell
            place = urlsplit(address if "://" in address else f"//{address}")
            if not place.hostname or not place.port:
                raise ValueError("it is not HOST:PORT")
            socket.create_connection((place.hostname, place.port), _CONNECT_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        raise RecgraphError(f"Can't join a Ray cluster at {address!r}: {str(error).rstrip('.')}. {remedy}") from error


def _variables(settings: Settings) -> dict[str, str]:
    """The settings as an environment, in which an empty value stands for none."""
    variables = {}
    for name, field in Settings.model_fields.items():
        value = getattr(settings, name) if name in {"home", *settings.model_fields_set} - {"token"} else ""
        text = value.get_secret_value() if isinstance(value, SecretStr) else str(value)
        variables[str(field.validation_alias or f"RECGRAPH_{name.upper()}")] = text
    return variables


def _work(job: _Job, name: str, arguments: tuple[Any, ...]) -> tuple[Any, str | None]:
    """On a worker: the result, or why there can be none."""
    try:
        return getattr(_made.get_or_create(job.mark, lambda: _set_up(job)), name)(*arguments), None
    except RecgraphError as error:
        return None, f"The Ray worker on {socket.gethostname()} could not do its work. {error}"


def _set_up(job: _Job) -> Any:
    if (own := version("recgraph")) != job.release:
        raise RecgraphError(f"It has recgraph {own}. Install {job.release} on every node.")
    if not job.mark.exists():
        raise RecgraphError(f"It can't see {job.mark.parent}. Set RECGRAPH_HOME to storage that all nodes mount alike.")
    with suppress(FileNotFoundError):  # it is needed only for relative paths and modules, which then fail by name
        os.chdir(job.folder)
    os.environ.update(job.variables)
    return job.make()
