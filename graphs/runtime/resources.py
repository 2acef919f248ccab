"""The one place that turns a `Context` into live objects, and caches them between runs."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from ...core.cache import LRUCache
from ...core.errors import RecgraphError
from ...core.hashing import hash_bytes
from ...core.neural.encoder import Encoder
from ...core.neural.nli import Verifier
from ...core.neural.polarity import PolarityClassifier
from ...core.settings import Settings, read_settings
from ...core.sql import open_live_database
from ...llm.cache import SqliteReplyCache, SqlReplyCache
from ...llm.model import Model
from ...llm.registry import backend_from_chat_model, check_model_spec, default_model, load_backend
from ...memory.database import SqliteDatabase
from ...memory.erasures import ErasureRecord, Marks, WriteGuard
from ...memory.layered_store import layer_stores
from ...memory.user import StoredEntry, UserMemory
from ...recsys.data.dataset import Dataset, build_dataset
from ...recsys.data.io.formats import table_from_frame
from ...recsys.data.live.snapshots import LiveData
from ...recsys.data.sources import DataSource, resolve_source
from ...recsys.engine.base import Engine
from ...recsys.engine.candidate_list import CandidateListEngine, CandidateRecords, build_candidate_dataset
from ...recsys.engine.large import LargeEngine
from ...recsys.igd.settings import Decoding
from ...recsys.multilingual.engine import get_multilingual_engine
from ..context import Context
from ..registry import may_require_llm
from .databases import REPLY_CACHE_FILE, open_shared_database, open_shared_reply_cache
from .live_source import LiveSource, SnapshotToken

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.tools import BaseTool

NO_DATA = "none"
"""The name of the data when a request's candidates are its only catalogue."""
_NON_BACKEND_SETTINGS = {
    "home",
    "data",
    "model",
    "encoder",
    "multilingual_encoder",
    "verifier",
    "polarity_model",
    "token",
    "database_url",
}
"""The settings that don't affect how a model is reached, and so aren't part of its cache key."""

_engines = LRUCache(4)
_listing_engines = LRUCache(32)
_encoders = LRUCache(3)
_verifiers = LRUCache(2)
_polarity_classifiers = LRUCache(1)
_backends = LRUCache(2)
_databases = LRUCache(8)
_registered_data: dict[str, DataSource] = {}
_registered_models: dict[str, "BaseChatModel"] = {}
_isolated_resources: dict[str, "Resources"] = {}
"""By the name of the memory space, while `isolate_memory` lasts."""
knowledge_tools: dict[str, "BaseTool"] = {}


def register_data(name: str, items: Any, interactions: Any = None) -> None:
    """Make data frames available as a data set, in this process.

    Args:
        name: The name for `Context(data=name)`.
        items: A Polars or pandas frame with the columns of items.csv.
        interactions: A frame with the columns of interactions.csv, or None for a catalogue alone.
    """
    interaction_table = None
    if interactions is not None:
        interaction_table = table_from_frame("interactions", interactions)
    dataset = build_dataset(table_from_frame("items", items), interaction_table)
    _registered_data[name] = DataSource(name, lambda: dataset, revision=object(), is_writable=False)


def register_model(name: str, model: "BaseChatModel") -> None:
    """Make a chat model available by name, in this process.

    Args:
        name: The name for `Context(model=name)`.
        model: A LangChain chat model.

    Raises:
        RecgraphError: If `model` is not a LangChain model.
    """
    if not hasattr(model, "_llm_type"):
        raise RecgraphError(f"Can't register a {type(model).__name__} as a model. Give a LangChain chat model.")
    _registered_models[name] = model


def register_tool(tool: "BaseTool") -> None:
    """Offer a knowledge tool, such as a web search, to iAgent's and i2Agent's parser.

    Args:
        tool: A LangChain tool that takes one text.

    Raises:
        RecgraphError: If the tool doesn't have exactly one argument, or is named `none` or `search`.
    """
    if len(tool.args) != 1 or tool.name in ("none", "search"):
        raise RecgraphError(f"Can't register {tool.name!r}. Give a tool with one argument, not named none or search.")
    knowledge_tools[tool.name] = tool


def list_process_registrations(context: Context) -> list[str]:
    """Return the names of the data, model and tools that a run would use and only this process has."""
    settings = read_settings()
    data = os.fspath(context.data or settings.data)
    model = context.model or settings.model or ""
    names = []
    if data in _registered_data:
        names.append(data)
    if model in _registered_models:
        names.append(model)
    return [*names, *knowledge_tools]


def home_store() -> BaseStore:
    """Return the memory store that the settings name.

    `langgraph.json` names this function, so that Studio and the command line share one memory.
    """
    return _get_database(read_settings()).store


def _get_database(settings: Settings) -> Any:
    def open_database() -> Any:
        if settings.database_url:
            return open_shared_database(settings.database_url.get_secret_value(), settings.home)
        return SqliteDatabase(settings.home)

    # The key holds the process id, since a forked process must not use its parent's connections.
    return _databases.get_or_create((settings.home, settings.database_url, os.getpid()), open_database)


def _get_encoder(name: str) -> Encoder:
    return _encoders.get_or_create(name, lambda: Encoder(name))


def reserve_cache_capacity(data_sets: int, models: int) -> None:
    """Let at least this many data sets and chat models stay loaded at once."""
    _engines.ensure_capacity(data_sets)
    _backends.ensure_capacity(models)


@contextmanager
def isolate_memory(context: Context, replies: SqliteReplyCache) -> Iterator[None]:
    """Give the runs that name `context.memory` an empty memory that nothing else sees, until the block ends.

    Their replies are cached in `replies`, with the memory's name as their owner.
    """
    _isolated_resources[context.memory] = Resources(context, InMemoryStore(), replies)
    try:
        yield
    finally:
        del _isolated_resources[context.memory]


def get_resources(context: Context | None, store: BaseStore | None) -> "Resources":
    """Return a step's resources.

    The steps in an isolated memory space share one object, so they don't each read the settings and the data's files.
    """
    isolated = _isolated_resources.get(context.memory) if context else None
    if isolated and isolated.context == context:
        return isolated
    return Resources(context, store)


class Resources:
    """The engine, model, memory and databases that a context names. Each is loaded at first use.

    Args:
        context: The run's configuration, or None for the defaults.
        store: A store of users' memory, to use beside the one that the settings name.
        replies: The reply cache, or None for the one that the settings name.
    """

    def __init__(
        self, context: Context | None, store: BaseStore | None = None, replies: SqliteReplyCache | None = None
    ) -> None:
        self.context = context or Context()
        self.settings = read_settings()
        self._store: BaseStore | None = store
        self._replies: SqliteReplyCache | None = replies
        self._listing: CandidateRecords = ()
        self._snapshot: Engine | None = None
        if isolated := _isolated_resources.get(self.context.memory):
            self._store = isolated._store
            self._replies = isolated._replies

    def with_listing(self, listing: CandidateRecords) -> "Resources":
        """Return a copy whose only catalogue is a platform's list of candidates."""
        resources = Resources(self.context, self._store, self._replies)
        resources._listing = listing
        return resources

    def pin(self, token: object) -> None:
        """Use the data as a run's first step saw it, given the `snapshot` of its state. Call it before any use."""
        if isinstance(token, SnapshotToken):
            self._snapshot = token.engine

    @property
    def has_catalog(self) -> bool:
        """Whether the context or the settings name a data set other than `none`."""
        return self._is_data_named and self.source.name != NO_DATA

    @property
    def _is_data_named(self) -> bool:
        return bool(self.context.data) or "data" in self.settings.model_fields_set

    @cached_property
    def source(self) -> DataSource:
        """Where the data set is loaded from."""
        name = os.fspath(self.context.data or self.settings.data)
        if self._listing or name == NO_DATA:
            load = partial(build_candidate_dataset, self._listing)
            return DataSource(NO_DATA, load, revision=json.dumps(self._listing), is_writable=False)
        return _registered_data.get(name) or resolve_source(name, self.settings.home)

    @cached_property
    def engine(self) -> Engine:
        """The data set with its indexes and rankers."""
        return self.load_engine(self.settings.encoder)

    @property
    def encoder(self) -> Encoder:
        """The encoder of items and requests."""
        return _get_encoder(self.settings.encoder)

    @property
    def multilingual_encoder(self) -> Encoder:
        """The encoder for requests that are not in English."""
        return _get_encoder(self.settings.multilingual_encoder)

    def find_multilingual_engine(self, languages: Collection[str]) -> Engine | None:
        """Return the engine for requests in these languages besides English, given by their codes.

        It is None if there are none, or if the catalogue is large and no import has embedded it for them.
        """
        if not languages:
            return None
        return get_multilingual_engine(self.engine, self.multilingual_encoder, languages)

    def load_engine(self, name: str) -> Engine:
        """Return the data set's engine with the text encoder of this name."""
        if self._snapshot and self._snapshot.encoder.name == name:
            return self._snapshot
        source = self.source
        key = (name, self.settings.verifier)
        if source.is_writable:
            # A copy builds the engine, since the builder is kept, and must not keep a snapshot alive.
            build = partial(Resources(self.context).build_engine, encoder_name=name)
            return self._live_source.get_engine(source, key, build)
        cache = _listing_engines if source.name == NO_DATA else _engines
        key_of_data = (source.name, source.revision, *key, self.settings.home)
        return cache.get_or_create(key_of_data, lambda: self.build_engine(source.load(), name))

    def build_engine(self, dataset: Dataset, encoder_name: str) -> Engine:
        """Make a new engine for a stored version of the data set."""
        settings = self.settings
        encoder = _get_encoder(encoder_name)
        verifier = _verifiers.get_or_create(settings.verifier, lambda: Verifier(settings.verifier))
        if self.source.name == NO_DATA:
            return CandidateListEngine(dataset, encoder, verifier)
        engine_class = LargeEngine if dataset.catalog.is_large else Engine
        index_dir = settings.home / "indexes"
        return engine_class(dataset, encoder, index_dir, self.models_dir, verifier, open_live_database(settings))

    @property
    def models_dir(self) -> Path:
        """The folder of the models that were trained for the data set."""
        return self.settings.home / "models" / hash_bytes(os.fsencode(self.source.name))

    @property
    def live_data(self) -> LiveData:
        """The data set with its journal, for reading and writing it without an engine."""
        if not self.source.is_writable:
            raise RecgraphError(
                f"The data {self.source.name!r} is not stored, so it takes no live writes. "
                "Store it with `import_data` or `recgraph data import` first."
            )
        return self._live_source.get_data(self.source)

    @property
    def _live_source(self) -> LiveSource:
        database = open_live_database(self.settings)
        return _engines.get_or_create((self.source.name, self.settings.home, database), lambda: LiveSource(database))

    def judge_polarity(self, message: str, mention: str) -> float:
        """Return the probability that a message wants what it mentions. Raises `RecgraphError` if no model can tell."""
        name = self.settings.polarity_model
        if name == "none":
            raise RecgraphError("RECGRAPH_POLARITY_MODEL is none, so idioms are not read.")
        return _polarity_classifiers.get_or_create(name, lambda: PolarityClassifier(name)).predict(message, mention)

    @cached_property
    def decoding(self) -> Decoding:
        """IGD's decoding settings."""
        return Decoding.model_validate(self.context.igd or {})

    @property
    def model_name(self) -> str:
        """The chat model of a step that can do without one: what the context or the settings name, or else `none`.

        No such step has been measured to gain from the default model, so none of them waits for it.
        """
        return self.context.model or self.settings.model or "none"

    @property
    def has_model(self) -> bool:
        """Whether a step that can do without a chat model should use one."""
        return self.model_name != "none"

    @property
    def is_evaluation(self) -> bool:
        """Whether the run is a case of an evaluation, in which every item of the history counts as seen."""
        return self.context.memory in _isolated_resources

    @property
    def allows_fallback(self) -> bool:
        """Whether a step may go on without a model that fails.

        Evaluations, which isolate their memory, never may: they would measure another method than they report.
        """
        return self.context.fallback and self.context.memory not in _isolated_resources

    @property
    def allows_model(self) -> bool:
        """Whether a step that needs a chat model can have one, which it can unless `none` is named."""
        return (self.context.model or self.settings.model) != "none"

    @property
    def required_model_name(self) -> str:
        """The chat model of a step that needs one: what the context or the settings name, or else the default."""
        return self.context.model or self.settings.model or default_model()

    def get_model_name_for(self, method: str) -> str:
        """Return the chat model that a method would use, or `none`."""
        return self.required_model_name if may_require_llm(method) else self.model_name

    def check_model(self) -> None:
        """Raise `RecgraphError` for a wrong model name or a missing API key, without loading anything."""
        if self.model_name not in _registered_models:
            check_model_spec(self.model_name, self.settings)

    def model(self, owner: str, guard: WriteGuard | None = None) -> Model:
        """Return the chat model, with a fresh count of usage.

        Its cached replies are erased when `owner`'s are, and are stored only while `guard` admits them.
        """
        settings = self.settings
        name = self.required_model_name
        if self._replies:
            owner = self.context.memory
        chat_model = _registered_models.get(name)
        if chat_model is not None:
            backend = backend_from_chat_model(name, chat_model, settings)
        else:
            key = (name, *settings.model_dump(exclude=_NON_BACKEND_SETTINGS).values())
            backend = _backends.get_or_create(key, lambda: load_backend(name, settings))
        cache = self.replies if self.context.cache else None
        if cache and guard:
            cache = cache.guard(partial(guard.admit, "derived"))
        return Model(backend, seed=self.context.seed, cache=cache, owner=owner)

    @property
    def replies(self) -> SqlReplyCache:
        """The cache of the model's replies."""
        if self._replies:
            return self._replies
        settings = self.settings

        def open_cache() -> SqlReplyCache:
            if settings.database_url:
                return open_shared_reply_cache(_get_database(settings))
            return SqliteReplyCache(settings.home / REPLY_CACHE_FILE)

        key = (settings.home, settings.database_url, os.getpid(), "replies")
        return _databases.get_or_create(key, open_cache)

    @property
    def checkpointer(self) -> BaseCheckpointSaver[str]:
        """The checkpointer that stores chat threads."""
        return _get_database(self.settings).checkpointer

    def hold_lock(self, name: str) -> AbstractContextManager[None]:
        """Return the lock of this name among all who share the database. It is not reentrant."""
        return _get_database(self.settings).lock(name)

    def open_erasure_record(self, user: str, data: str | None = None) -> ErasureRecord:
        """Return the user's erasures on the data set named `data`, by default the context's."""
        database = open_live_database(self.settings)
        return ErasureRecord(database, self.hold_lock, self.context.memory, user, data or self.source.name)

    def guard_writes(self, user: str | None, marks: Marks | None = None) -> WriteGuard:
        """Return the guard of work for a user, which began when `marks` were read, or else begins now."""
        if not user or self.is_evaluation:
            return WriteGuard()
        return WriteGuard(self.open_erasure_record(user), marks)

    def memory(self, user: str, data: str | None = None, guard: WriteGuard | None = None) -> UserMemory:
        """Return the user's memory for the data set named `data`, by default the context's."""
        store = self._store
        if store is None or self.context.memory not in _isolated_resources:
            store = layer_stores(store, home_store())
        return UserMemory(store, self.context.memory, user, data or self.source.name, guard)

    def default_memory_entries(self, user: str) -> list[StoredEntry]:
        """Return the entries that the user stored with no data set named, or nothing if this run names one."""
        if self._is_data_named:
            return []
        return self.memory(user, self.settings.data).entries()
