"""What a server was started with. A caller chooses among it by public name, and so can name no path, URL or module."""

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.errors import RecgraphError, format_choices
from ..core.neural.hub import find_model_folder
from ..core.text import truncate
from ..graphs import registry
from ..graphs.context import Context
from ..graphs.runtime.options import check_options
from ..graphs.runtime.resources import NO_DATA, Resources, home_store, reserve_cache_capacity

_NAMED = re.compile(r"([\w.-]+)=(.+)", re.DOTALL)
_URL = re.compile(r"https?://[^\s'\"]*[^\s'\".,;:)]")


class Deployment:
    """Each of `data`, `methods` and `models` holds values as the command line takes them, or NAME=VALUE. The first is
    the default, and with none the settings' applies."""

    def __init__(
        self, context: Context, data: Sequence[str] = (), methods: Sequence[str] = (), models: Sequence[str] = ()
    ) -> None:
        self._base, self._resources = context, Resources(context)
        check_options(context.options)
        self.datasets: Mapping[str, str | None] = _table(data, "--data", self._data_name) or {
            self._data_name(self._resources.source.name): context.data
        }
        self.models = _table(models or [self._resources.model_name], "--model", _model_name)
        named = _table(methods or ["shield"], "--method", _method_name)
        graphs = {name: registry.load_chat_or_ranking_graph(own) for name, own in named.items()}
        self.chat_methods = {name: own for name, own in named.items() if registry.is_chat_graph(graphs[name])}
        self.ranking_methods = {
            name: own for name, own in named.items() if own in registry.RANKING_METHODS or name not in self.chat_methods
        }
        self._graphs = {name: registry.method(own) for name, own in self.ranking_methods.items()}
        self._check(named)
        self._secrets = self._known_paths()

    def build_context(self, data: str | None = None, model: str | None = None) -> Context:
        data, model = _chosen(data, self.datasets, "data set"), _chosen(model, self.models, "model")
        return replace(self._base, data=self.datasets[data], model=self.models[model])

    def resolve_data_name(self, data: str | None) -> str:
        return _chosen(data, self.datasets, "data set")

    def ranking_graph(self, method: str | None) -> Any:
        return self._graphs[_chosen(method, self.ranking_methods, "ranking method")]

    def resolve_chat_method(self, method: str | None) -> str:
        return self.chat_methods[_chosen(method, self.chat_methods, "conversing method")]

    def warm_up(self, tell: Callable[[str], None]) -> None:
        """Load every data set, index and model, and run each of our methods that can run for nothing."""
        reserve_cache_capacity(len(self.datasets), len(self.models))
        _ = self._resources.checkpointer, home_store()
        for name in self.datasets:
            tell(f"Loading the data {name}...")
            if (
                self._resources.settings.database_url
                and Path(Resources(self.build_context(name)).source.name).is_absolute()
            ):
                tell(
                    f"Note: memory for {name} is kept under its full path. Other servers share it only if they have "
                    "the folder at the same path; or import it under one name on each."
                )
            self._try_methods(name)
        for name in self.models:
            if (resources := Resources(self.build_context(model=name))).has_model:
                tell(f"Loading the model {name}...")
                resources.model(owner="")

    def redact(self, message: str, urls: bool = False) -> str:
        """A message with public names in the place of this machine's paths, and perhaps without URLs."""
        if "/" not in message and "\\" not in message:
            return message
        for pattern, name in self._secrets:
            message = pattern.sub(name.replace("\\", r"\\"), message)
        return _URL.sub("[the model's server]", message) if urls else message

    def _data_name(self, data: str) -> str:
        return Path(Resources(replace(self._base, data=data)).source.name).name

    def _check(self, methods: Mapping[str, str]) -> None:
        """All that needs nothing loaded."""
        for name in self.models:
            Resources(self.build_context(model=name)).check_model()
        for name in self.datasets:
            _ = Resources(self.build_context(name)).source, self._resources.decoding
        for name, graph in self._graphs.items():
            if not hasattr(graph, "stream"):
                raise RecgraphError(f"The method {methods[name]} is no compiled graph. Name one that is.")
        needy = [
            own
            for own in methods.values()
            if own in registry.METHODS_REQUIRING_LLM and registry.is_built_in_ranking_method(own)
        ]
        if needy and set(self.models.values()) == {"none"}:
            raise RecgraphError(f"{needy[0]} needs a model, and the model is 'none'. Add another --model.")

    def _try_methods(self, data: str) -> None:
        context = replace(self.build_context(data), model="none")
        resources = Resources(context)
        if resources.source.name == NO_DATA:
            resources.engine.encoder.encode_one("something new")
            return
        ask = {"request": "something new", "liked": resources.engine.ids([0])}
        free = [
            own
            for own in self.ranking_methods.values()
            if registry.is_built_in_ranking_method(own) and own not in registry.METHODS_REQUIRING_LLM
        ]
        for method in dict.fromkeys(["shield", *free]):  # shield works the indexes that the other agents do
            try:
                registry.method(method).invoke(ask, context=context)
            except RecgraphError as error:
                raise RecgraphError(f"{method} can't serve {data}. {error}") from error

    def _known_paths(self) -> list[tuple[re.Pattern[str], str]]:
        """Each stands for all that lies under it. The longest is first."""
        settings = self._resources.settings
        loaded = [settings.encoder, settings.verifier, str((self._base.igd or {}).get("tuned", ""))]
        roots = [settings.home, Path.home(), Path.cwd(), *(Path(own).expanduser() for own in [sys.prefix, *loaded])]
        paths = {str(root): "[a path on the server]" for root in roots if root.is_absolute() and root.name}
        for name in self.datasets:
            if (path := Path(Resources(self.build_context(name)).source.name)).is_absolute():
                paths[str(path if path.is_dir() else path.parent)] = name
        for name, model in self.models.items():
            if folder := _folder_of(model):
                paths |= {model: name, str(folder.resolve()): name}
        under = r"(?:[/\\][^\s'\"]*[^\s'\".,;:)]|(?![\w-]))"
        return [(re.compile(re.escape(path) + under), paths[path]) for path in sorted(paths, key=len, reverse=True)]


def _table(values: Iterable[str], flag: str, name_of: Callable[[str], str]) -> dict[str, str]:
    table: dict[str, str] = {}
    for given in values:
        named = None if Path(given).exists() else _NAMED.fullmatch(given)
        name, value = named.groups() if named else (name_of(given), given)
        if table.setdefault(name, value) != value:
            raise RecgraphError(f"{table[name]} and {value} would both be {name!r}. Name one: {flag} NAME={value}")
    return table


def _method_name(method: str) -> str:
    """Of my.agents:critic it is critic, and of my.critic:graph too."""
    module, _, name = method.replace(".py:", ":").rpartition(":")
    return module.rpartition(".")[2] if module and name == "graph" else name


def _model_name(model: str) -> str:
    return f"local:{folder.resolve().name}" if (folder := _folder_of(model)) else model


def _folder_of(model: str) -> Path | None:
    return find_model_folder(model.removeprefix("local:")) if model.startswith("local:") and model != "local:" else None


def _chosen(name: str | None, table: Mapping[str, Any], what: str) -> str:
    if not table:
        raise RecgraphError(f"This server offers no {what}. Start it with --method shield too.")
    if name is None:
        return next(iter(table))
    if name not in table:
        raise RecgraphError(f"This server offers no {what} {truncate(name, 80)!r}. {format_choices(name, table)}")
    return name
