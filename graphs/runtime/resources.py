"""The one place that turns a Context into live objects, and keeps them between runs."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from ...core.cache import LRUCache
from ...core.errors import RecgraphError
from ...core.neural.encoder import Encoder
from ...core.neural.nli import Verifier
from ...core.settings import Settings, read_settings
from ...llm.cache import SqliteReplyCache, SqlReplyCache
from ...llm.model import Model
from ...llm.registry import backend_from_chat_model, check_model_spec, default_model, load_backend
from ...memory.database import SqliteDatabase
from ...memory.user import Entry, UserMemory
from ...recsys.data.dataset import build_dataset
from ...recsys.data.io.formats import table_from_frame
from ...recsys.data.sources import DataSource, resolve_source
from ...recsys.engine.base import Engine
from ...recsys.engine.candidate_list import CandidateListEngine, CandidateRecords, build_candidate_dataset
from ...recsys.engine.large import LargeEngine
from ...recsys.igd.settings import Decoding
from ...tools.toolkit import make_catalog_tools
from ..context import Context
from .databases import REPLY_CACHE_FILE, open_shared_database, open_shared_reply_cache

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.tools import BaseTool

NO_DATA = "none"
"""The name of the data where a request's candidates are its only catalogue."""
_NOT_OF_MODELS = {"home", "data", "model", "encoder", "verifier", "token", "database_url"}

_engines, _encoders, _verifiers, _backends, _databases = LRUCache(4), LRUCache(2), LRUCache(2), LRUCache(2), LRUCache(8)
_lists = LRUCache(32)
_registered_data: dict[str, DataSource] = {}
_registered_models: dict[str, "BaseChatModel"] = {}
_private: dict[str, "Resources"] = {}
knowledge_tools: dict[str, "BaseTool"] = {}


def register_data(name: str, items: Any, interactions: Any = None) -> None:
    """Make Polars or pandas frames, with the columns of items.csv and interactions.csv, available as `data=name`."""
    events = None if interactions is None else table_from_frame("interactions", interactions)
    dataset = build_dataset(table_from_frame("items", items), events)
    _registered_data[name] = DataSource(name, lambda: dataset, revision=object())


def register_model(name: str, model: "BaseChatModel") -> None:
    """Make a LangChain chat model available as `model=name`."""
    if not hasattr(model, "_llm_type"):
        raise RecgraphError(f"Can't register a {type(model).__name__} as a model. Give a LangChain chat model.")
    _registered_models[name] = model


def register_tool(tool: "BaseTool") -> None:
    """Offer a LangChain tool that takes one text, such as a web search, to iAgent's and i2Agent's parser."""
    if len(tool.args) != 1 or tool.name in ("none", "search"):
        raise RecgraphError(f"Can't register {tool.name!r}. Give a tool with one argument, not named none or search.")
    knowledge_tools[tool.name] = tool


def list_process_registrations(context: Context) -> list[str]:
    """What a run would use that only this process has."""
    settings = read_settings()
    data, model = os.fspath(context.data or settings.data), context.model or settings.model or ""
    return [*[data] * (data in _registered_data), *[model] * (model in _registered_models), *knowledge_tools]


def home_store() -> BaseStore:
    """The memory that the settings name. `langgraph.json` names it too, so Studio and the command line remember the
    same things."""
    return _database(read_settings()).store


def _database(settings: Settings) -> Any:
    """A forked process must not use its parent's connections."""
    home, url = settings.home, settings.database_url
    make = partial(open_shared_database, url.get_secret_value(), home) if url else partial(SqliteDatabase, home)
    return _databases.get_or_create((home, url, os.getpid()), make)


def reserve_cache_capacity(data_sets: int, models: int) -> None:
    """Keep at least so many loaded at once."""
    _engines.ensure_capacity(data_sets)
    _backends.ensure_capacity(models)


@contextmanager
def isolate_memory(context: Context, replies: SqliteReplyCache) -> Iterator[None]:
    """While this lasts, runs that name the context's memory start with an empty one that nothing else sees, and keep
    their replies in `replies`, under its name."""
    _private[context.memory] = Resources(context, InMemoryStore(), replies)
    try:
        yield
    finally:
        del _private[context.memory]


def get_resources(context: Context | None, store: BaseStore | None) -> "Resources":
    """The steps of a private space share one, which spares each a look at the settings and the data's files."""
    private = _private.get(context.memory) if context else None
    return private if private and private.context == context else Resources(context, store)


class Resources:
    """Each part is loaded when it is first asked for."""

    def __init__(
        self, context: Context | None, store: BaseStore | None = None, replies: SqliteReplyCache | None = None
    ) -> None:
        self.context = context or Context()
        self.settings = read_settings()
        private = _private.get(self.context.memory)
        self._store: BaseStore | None = private._store if private else store
        self._replies: SqliteReplyCache | None = private._replies if private else replies
        self._listing: CandidateRecords = ()

    def with_listing(self, listing: CandidateRecords) -> "Resources":
        """With a platform's list in the place of the data."""
        own = Resources(self.context, self._store, self._replies)
        own._listing = listing
        return own

    @property
    def has_catalog(self) -> bool:
        """Whether one is named, by the context or the settings."""
        return self._names_data and self.source.name != NO_DATA

    @property
    def _names_data(self) -> bool:
        return bool(self.context.data) or "data" in self.settings.model_fields_set

    @cached_property
    def source(self) -> DataSource:
        name = os.fspath(self.context.data or self.settings.data)
        if self._listing or name == NO_DATA:
            return DataSource(
                NO_DATA, partial(build_candidate_dataset, self._listing), revision=json.dumps(self._listing)
            )
        return _registered_data.get(name) or resolve_source(name, self.settings.home)

    @cached_property
    def engine(self) -> Engine:
        return self.load_engine(self.settings.encoder)

    def load_engine(self, name: str) -> Engine:
        """With the text encoder of that name."""
        source, home, nli = self.source, self.settings.home, self.settings.verifier

        def load() -> Engine:
            models = home / "models" / hashlib.sha256(os.fsencode(source.name)).hexdigest()[:16]
            encoder, verifier = (
                _encoders.get_or_create(name, lambda: Encoder(name)),
                _verifiers.get_or_create(nli, lambda: Verifier(nli)),
            )
            dataset = source.load()
            if source.name == NO_DATA:
                return CandidateListEngine(dataset, encoder, verifier)
            return (LargeEngine if dataset.catalog.is_large else Engine)(
                dataset, encoder, home / "indexes", models, verifier
            )

        kept = _lists if source.name == NO_DATA else _engines
        return kept.get_or_create((source.name, source.revision, name, nli, home), load)

    @cached_property
    def decoding(self) -> Decoding:
        return Decoding.model_validate(self.context.igd or {})

    @property
    def has_model(self) -> bool:
        return (self.context.model or self.settings.model) != "none"

    def check_model(self) -> None:
        """Refuse a wrong name or a missing key before anything slow is done."""
        name = self.context.model or self.settings.model
        if name and name not in _registered_models:
            check_model_spec(name, self.settings)

    @property
    def model_name(self) -> str:
        return self.context.model or self.settings.model or default_model()

    def model(self, owner: str) -> Model:
        settings, name = self.settings, self.model_name
        owner = self.context.memory if self._replies else owner
        if (own := _registered_models.get(name)) is not None:
            backend = backend_from_chat_model(name, own, settings)
        else:
            reached_by = settings.model_dump(exclude=_NOT_OF_MODELS).values()
            backend = _backends.get_or_create((name, *reached_by), lambda: load_backend(name, settings))
        return Model(backend, seed=self.context.seed, cache=self.replies if self.context.cache else None, owner=owner)

    @property
    def replies(self) -> SqlReplyCache:
        if self._replies:
            return self._replies
        home, url = self.settings.home, self.settings.database_url
        return _databases.get_or_create(
            (home, url, os.getpid(), "replies"),
            lambda: (
                open_shared_reply_cache(_database(self.settings)) if url else SqliteReplyCache(home / REPLY_CACHE_FILE)
            ),
        )

    @property
    def checkpointer(self) -> BaseCheckpointSaver[str]:
        """Where conversations' threads are kept."""
        return _database(self.settings).checkpointer

    def hold_lock(self, name: str) -> AbstractContextManager[None]:
        """Wait until nobody who shares the database holds this name, and hold it. A holder must not ask again."""
        return _database(self.settings).lock(name)

    def memory(self, user: str, data: str | None = None) -> UserMemory:
        return UserMemory(self._store or home_store(), self.context.memory, user, data or self.source.name)

    def default_memory_entries(self, user: str) -> list[Entry]:
        """What the user has said with no data named, if this run names none either."""
        return [] if self._names_data else self.memory(user, self.settings.data).entries()


def catalog_tools(context: Context | None = None) -> list["BaseTool"]:
    """The LangChain tools over the context's data, for an agent of your own."""
    resources = Resources(context)
    return make_catalog_tools(resources.engine, resources.decoding)
