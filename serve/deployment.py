"""The data sets, methods and models that a server offers.

A caller chooses among them by public name, and so can name no path, URL or module.
"""

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.errors import ModelError, RecgraphError, format_choices
from ..core.leases import mark_in_use
from ..core.neural.hub import find_model_folder
from ..core.text import truncate
from ..graphs import registry
from ..graphs.context import Context
from ..graphs.runtime.options import check_options
from ..graphs.runtime.resources import NO_DATA, Resources, home_store, reserve_cache_capacity
from ..llm.failures import ModelUnavailableError
from ..llm.model import Prompt
from ..llm.registry import is_hosted

_NAME_AND_VALUE = re.compile(r"([\w.-]+)=(.+)", re.DOTALL)
_URL = re.compile(r"https?://[^\s'\"]*[^\s'\".,;:)]")
_REST_OF_PATH = r"(?:[/\\][^\s'\"]*[^\s'\".,;:)]|(?![\w-]))"
"""What follows a folder's path in a message: a path beneath it, or the end of its name."""
_TRIAL_PROMPT = Prompt("Reply with one word.", "Say OK.")

AUTOMATIC_MODEL = "auto"


class Deployment:
    """What a server was started with.

    Each of `datasets`, `models`, `ranking_methods` and `chat_methods` maps public names to the
    values that the library takes. The first is the default.
    """

    def __init__(
        self,
        context: Context,
        data: Sequence[str] = (),
        methods: Sequence[str] = (),
        models: Sequence[str] = (),
    ) -> None:
        """Resolve and check the choices, without loading data or models.

        Each choice is written as the command line takes it, or as NAME=VALUE to set its public
        name.

        Args:
            context: What every request runs with, apart from its data and model.
            data: The data sets. With none, the context's or the settings' is offered.
            methods: The ranking and chat methods. With none, shield is offered.
            models: The models. With none, the context's or the settings' is offered; if they name
                none either, `auto` and the default model are.

        Raises:
            RecgraphError: A choice is unusable, or two would have the same public name.
        """
        self._base_context = context
        self._resources = Resources(context)
        check_options(context.options)
        self.datasets: Mapping[str, str | None] = _assign_public_names(data, "--data", self._derive_data_name)
        if not self.datasets:
            self.datasets = {self._derive_data_name(self._resources.source.name): context.data}
        self.source_names = {
            name: Resources(replace(context, data=value)).source.name for name, value in self.datasets.items()
        }
        """By public name, the name under which a data set's memory, keys and log are kept."""
        self.models = self._name_models(models)
        all_methods = _assign_public_names(methods or ["shield"], "--method", _derive_method_name)
        self.chat_methods: dict[str, str] = {}
        self.ranking_methods: dict[str, str] = {}
        for name, method in all_methods.items():
            is_chat = registry.is_chat_graph(registry.load_chat_or_ranking_graph(method))
            if is_chat:
                self.chat_methods[name] = method
            if method in registry.RANKING_METHODS or not is_chat:
                self.ranking_methods[name] = method
        self._ranking_graphs = {name: registry.method(method) for name, method in self.ranking_methods.items()}
        self._check_choices(all_methods)
        self._redactions = self._build_redactions()

    def build_context(self, data: str | None = None, model: str | None = None) -> Context:
        """Return the context for a data set and a model, by public name. None takes the default."""
        data = _resolve_name(data, self.datasets, "data set")
        model = _resolve_name(model, self.models, "model")
        return replace(self._base_context, data=self.datasets[data], model=self.models[model])

    def resolve_data_name(self, data: str | None) -> str:
        """Return the public name if it is offered, or for None the default data set's."""
        return _resolve_name(data, self.datasets, "data set")

    def resolve_model_name(self, model: str | None) -> str:
        """Return the public name if it is offered, or for None the default model's."""
        return _resolve_name(model, self.models, "model")

    def get_library_name(self, data: str) -> str:
        """Return what the library takes as `data`, for the public name of an offered data set."""
        return self.datasets[data] or self._resources.settings.data

    def ranking_graph(self, method: str | None) -> Any:
        """Return the compiled graph of a ranking method, by public name. None takes the default."""
        return self._ranking_graphs[_resolve_name(method, self.ranking_methods, "ranking method")]

    def resolve_chat_method(self, method: str | None) -> str:
        """Return what `Chat` takes as its method, by public name. None takes the default."""
        return self.chat_methods[_resolve_name(method, self.chat_methods, "conversing method")]

    def warm_up(self, report: Callable[[str], None]) -> None:
        """Call each hosted model, load every data set, index and model, and run each built-in method that needs no LLM.

        `report` is called with each line of progress.

        Raises:
            RecgraphError: Something that is offered can't be served.
        """
        reserve_cache_capacity(len(self.datasets), len(self.models))
        for name, model in self.models.items():
            if model and is_hosted(model):
                self._try_hosted_model(name, report)
        _ = self._resources.checkpointer  # reading it opens the database
        home_store()
        for name in self.datasets:
            report(f"Loading the data {name}...")
            mark_in_use(self._resources.settings.home, self.source_names[name])
            if self._resources.settings.database_url and self._find_data_path(name):
                report(
                    f"Note: memory for {name} is kept under its full path. Other servers share it only if they have "
                    "the folder at the same path; or import it under one name on each."
                )
            self._warm_up_methods(name)
        methods = [*self.ranking_methods.values(), *self.chat_methods.values()]
        if None in self.models.values() and not any(map(registry.may_require_llm, methods)):
            return  # the default model then waits for a request that names it
        for name, model in self.models.items():
            if model and model != "none" and not is_hosted(model):
                report(f"Loading the model {name}...")
                Resources(self.build_context(model=name)).model(owner="")

    def redact(self, message: str, urls: bool = False) -> str:
        """Replace this machine's paths in a message with public names, and with `urls` hide its URLs too."""
        if "/" not in message and "\\" not in message:
            return message
        for pattern, name in self._redactions:
            message = pattern.sub(name.replace("\\", r"\\"), message)
        if urls:
            message = _URL.sub("[the model's server]", message)
        return message

    def _name_models(self, models: Sequence[str]) -> Mapping[str, str | None]:
        """Return the offered models by public name. None leaves the choice to each method, as no --model does."""
        resources = self._resources
        named = _assign_public_names(models or [resources.required_model_name], "--model", _derive_model_name)
        if models or resources.model_name == resources.required_model_name:
            return named
        return {AUTOMATIC_MODEL: None, **named}

    def _derive_data_name(self, data: str) -> str:
        source = Resources(replace(self._base_context, data=data)).source
        return Path(source.name).name

    def _find_data_path(self, name: str) -> Path | None:
        """Return the absolute path of an offered data set, or None if it is known by a name and not by a path."""
        path = Path(Resources(self.build_context(name)).source.name)
        return path if path.is_absolute() else None

    def _check_choices(self, methods: Mapping[str, str]) -> None:
        """Make every check that needs nothing loaded."""
        for name in self.models:
            Resources(self.build_context(model=name)).check_model()
        _ = self._resources.decoding  # reading it validates it
        for name, graph in self._ranking_graphs.items():
            if not hasattr(graph, "stream"):
                raise RecgraphError(f"The method {methods[name]} is no compiled graph. Name one that is.")
        if set(self.models.values()) == {"none"}:
            for method in methods.values():
                if method in registry.METHODS_REQUIRING_LLM and registry.is_built_in_ranking_method(method):
                    raise RecgraphError(f"{method} needs a model, and the model is 'none'. Add another --model.")

    def _try_hosted_model(self, name: str, report: Callable[[str], None]) -> None:
        """Make one short call, so that a wrong key, name or address shows now. Any reply will do."""
        report(f"Calling the model {name}...")
        context = replace(self.build_context(model=name), cache=False)
        try:
            Resources(context).model(owner="").text(_TRIAL_PROMPT, max_tokens=1)
        except ModelError as error:
            if not (context.fallback and isinstance(error, ModelUnavailableError)):
                raise
            report(f"Note: {error} Until it answers, requests fall back.")

    def _warm_up_methods(self, data: str) -> None:
        """Run a request through shield and each offered built-in method that needs no LLM, on one data set."""
        context = replace(self.build_context(data), model="none")
        resources = Resources(context)
        if resources.source.name == NO_DATA:
            resources.engine.encoder.encode_one("something new")
            return
        inputs = {"request": "something new", "liked": resources.engine.ids([0])}
        methods = ["shield"]  # it builds the indexes that the other agents use
        for method in self.ranking_methods.values():
            if registry.is_built_in_ranking_method(method) and method not in registry.METHODS_REQUIRING_LLM:
                methods.append(method)
        for method in dict.fromkeys(methods):
            try:
                registry.method(method).invoke(inputs, context=context)
            except RecgraphError as error:
                raise RecgraphError(f"{method} can't serve {data}. {error}") from error

    def _build_redactions(self) -> list[tuple[re.Pattern[str], str]]:
        """Return a pattern and its replacement for each path to hide, longest first.

        A pattern also matches every path beneath its own.
        """
        settings = self._resources.settings
        tuned_model = str((self._base_context.igd or {}).get("tuned", ""))
        roots = [settings.home, Path.home(), Path.cwd()]
        models = (settings.encoder, settings.multilingual_encoder, settings.verifier, settings.polarity_model)
        for location in (sys.prefix, *models, tuned_model):
            roots.append(Path(location).expanduser())
        replacements = {}
        for root in roots:
            if root.is_absolute() and root.name:
                replacements[str(root)] = "[a path on the server]"
        for name in self.datasets:
            if data_path := self._find_data_path(name):
                data_folder = data_path if data_path.is_dir() else data_path.parent
                replacements[str(data_folder)] = name
        for name, model in self.models.items():
            if model and (model_folder := _find_local_model_folder(model)):
                replacements[model] = name
                replacements[str(model_folder.resolve())] = name
        paths = sorted(replacements, key=len, reverse=True)
        return [(re.compile(re.escape(path) + _REST_OF_PATH), replacements[path]) for path in paths]


def _assign_public_names(
    choices: Iterable[str],
    flag: str,
    derive_name: Callable[[str], str],
) -> dict[str, str]:
    """Map public names to values.

    A choice that is not NAME=VALUE, or is an existing path, gets a derived name.
    """
    values: dict[str, str] = {}
    for choice in choices:
        match = _NAME_AND_VALUE.fullmatch(choice)
        if not Path(choice).exists() and match:
            name, value = match.groups()
        else:
            name = derive_name(choice)
            value = choice
        if values.setdefault(name, value) != value:
            raise RecgraphError(f"{values[name]} and {value} would both be {name!r}. Name one: {flag} NAME={value}")
    return values


def _derive_method_name(method: str) -> str:
    """Return a method's public name: "critic" for both my.agents:critic and my.critic:graph."""
    module, _, name = method.replace(".py:", ":").rpartition(":")
    if module and name == "graph":
        return module.rpartition(".")[2]
    return name


def _derive_model_name(model: str) -> str:
    """Return a model's public name, which for a local folder leaves out the folder's parents."""
    if folder := _find_local_model_folder(model):
        return f"local:{folder.resolve().name}"
    return model


def _find_local_model_folder(model: str) -> Path | None:
    provider, _, name = model.partition(":")
    if provider == "local" and name:
        return find_model_folder(name)
    return None


def _resolve_name(name: str | None, offered: Mapping[str, Any], noun: str) -> str:
    """Return `name`, or for None the first that is offered.

    Raise `RecgraphError` if it is not offered.
    """
    if not offered:
        raise RecgraphError(f"This server offers no {noun}. Start it with --method shield too.")
    if name is None:
        return next(iter(offered))
    if name not in offered:
        raise RecgraphError(f"This server offers no {noun} {truncate(name, 80)!r}. {format_choices(name, offered)}")
    return name
