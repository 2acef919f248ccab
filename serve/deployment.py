"""What a server was started with. A caller chooses among it by public name, and so can name no path, URL or module."""

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.errors import RecgraphError, choices
from ..core.neural.hub import find_folder
from ..core.text import clipped
from ..graphs import registry
from ..graphs.context import Context
from ..graphs.runtime.options import check_options
from ..graphs.runtime.resources import NO_DATA, Resources, home_store, make_room

_NAMED = re.compile(r"([\w.-]+)=(.+)", re.DOTALL)
_URL = re.compile(r"https?://[^\s'\"]*[^\s'\".,;:)]")


class Offer:
    """Each of `data`, `methods` and `models` holds values as the command line takes them, or NAME=VALUE. The first is
    the default, and with none the settings' applies."""

    def __init__(
        self, context: Context, data: Sequence[str] = (), methods: Sequence[str] = (), models: Sequence[str] = ()
    ) -> None:
        self._base, self._resources = context, Resources(context)
        check_options(context.options)
        self.data: Mapping[str, str | None] = _table(data, "--data", self._data_name) or {
            self._data_name(self._resources.source.name): context.data
        }
        self.models = _table(models or [self._resources.model_name], "--model", _model_name)
        named = _table(methods or ["shield"], "--method", _method_name)
        graphs = {name: registry.speaker(own) for name, own in named.items()}
        self.conversing = {name: own for name, own in named.items() if registry.converses(graphs[name])}
        self.ranking = {
            name: own for name, own in named.items() if own in registry.METHODS or name not in self.conversing
        }
        self._graphs = {name: registry.method(own) for name, own in self.ranking.items()}
        self._check(named)
        self._secrets = self._known_paths()

    def context(self, data: str | None = None, model: str | None = None) -> Context:
        data, model = _chosen(data, self.data, "data set"), _chosen(model, self.models, "model")
        return replace(self._base, data=self.data[data], model=self.models[model])

    def data_name(self, data: str | None) -> str:
        return _chosen(data, self.data, "data set")

    def graph(self, method: str | None) -> Any:
        return self._graphs[_chosen(method, self.ranking, "ranking method")]

    def speaker(self, method: str | None) -> str:
        return self.conversing[_chosen(method, self.conversing, "conversing method")]

    def load(self, tell: Callable[[str], None]) -> None:
        """Load every data set, index and model, and run each of our methods that can run for nothing."""
        make_room(len(self.data), len(self.models))
        _ = self._resources.saver, home_store()
        for name in self.data:
            tell(f"Loading the data {name}...")
            if self._resources.settings.database_url and Path(Resources(self.context(name)).source.name).is_absolute():
                tell(
                    f"Note: memory for {name} is kept under its full path. Other servers share it only if they have "
                    "the folder at the same path; or import it under one name on each."
                )
            self._try_methods(name)
        for name in self.models:
            if (resources := Resources(self.context(model=name))).has_model:
                tell(f"Loading the model {name}...")
                resources.model(owner="")

    def public(self, message: str, urls: bool = False) -> str:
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
            Resources(self.context(model=name)).check_model()
        for name in self.data:
            _ = Resources(self.context(name)).source, self._resources.decoding
        for name, graph in self._graphs.items():
            if not hasattr(graph, "stream"):
                raise RecgraphError(f"The method {methods[name]} is no compiled graph. Name one that is.")
        needy = [own for own in methods.values() if own in registry.NEED_A_MODEL and registry.is_built_in(own)]
        if needy and set(self.models.values()) == {"none"}:
            raise RecgraphError(f"{needy[0]} needs a model, and the model is 'none'. Add another --model.")

    def _try_methods(self, data: str) -> None:
        context = replace(self.context(data), model="none")
        resources = Resources(context)
        if resources.source.name == NO_DATA:
            resources.engine.encoder.vector("something new")
            return
        ask = {"request": "something new", "liked": resources.engine.ids([0])}
        free = [own for own in self.ranking.values() if registry.is_built_in(own) and own not in registry.NEED_A_MODEL]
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
        for name in self.data:
            if (path := Path(Resources(self.context(name)).source.name)).is_absolute():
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
    return find_folder(model.removeprefix("local:")) if model.startswith("local:") and model != "local:" else None


def _chosen(name: str | None, table: Mapping[str, Any], what: str) -> str:
    if not table:
        raise RecgraphError(f"This server offers no {what}. Start it with --method shield too.")
    if name is None:
        return next(iter(table))
    if name not in table:
        raise RecgraphError(f"This server offers no {what} {clipped(name, 80)!r}. {choices(name, table)}")
    return name
