"""The arguments of a user's ranker's constructor, which are its options."""

import ast
import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from ...core.errors import RecgraphError, format_choices

SEED_ARGUMENTS = ("seed", "random_state")
"""An argument of one of these names gets the run's seed, unless it is set."""
_WORDS = {"true": True, "false": False, "none": None}
_NAMED_KINDS = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class ConstructorArguments:
    """Checks options against a constructor's signature, and converts the command line's texts.

    Args:
        name: What errors call the ranker.
        constructor: A class, or a function that returns an instance.
    """

    def __init__(self, name: str, constructor: Callable[..., object]) -> None:
        self._name = name
        parameters = _read_parameters(constructor)
        self._parameters = {parameter.name: parameter for parameter in parameters if parameter.kind in _NAMED_KINDS}
        self._takes_any_name = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)
        self._adapters = {parameter.name: _build_adapter(parameter) for parameter in self._parameters.values()}
        self._seed_names = [argument for argument in SEED_ARGUMENTS if argument in self._parameters]

    def parse(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return the options with their arguments' types. Raise `RecgraphError` for a wrong name or value."""
        return {key: self._parse_value(key, value) for key, value in options.items()}

    def bind(self, options: Mapping[str, Any], seed: int) -> dict[str, Any]:
        """Return the arguments of a call. Raise `RecgraphError` as `parse` does, or if one has no value."""
        arguments = dict.fromkeys(self._seed_names, seed) | self.parse(options)
        for key, parameter in self._parameters.items():
            if key not in arguments and parameter.default is parameter.empty:
                raise RecgraphError(
                    f"{self._name} needs its argument {key}. Give it a default, or add --set {self._name}.{key}=VALUE."
                )
        return arguments

    def _parse_value(self, key: str, value: Any) -> Any:
        problem = f"{self._name} can't take {key}={value!r}."
        if key not in self._parameters:
            if self._takes_any_name:
                return _read_literal(value)
            if not self._parameters:
                raise RecgraphError(f"{problem} Its options are the arguments of its __init__, so add it there.")
            raise RecgraphError(f"{problem} {format_choices(key, self._parameters)}")

        if adapter := self._adapters[key]:
            with suppress(ValidationError):
                return adapter.validate_python(value)
            try:
                return adapter.validate_python(_read_literal(value))
            except ValidationError as error:
                raise RecgraphError(f"{problem} {error.errors()[0]['msg']}.") from None

        default = self._parameters[key].default
        if isinstance(default, str):
            return value
        literal = _read_literal(value)
        if isinstance(default, int | float) and isinstance(literal, str):
            raise RecgraphError(f"{problem} Give a value like its default, {default!r}.")
        return literal


def _read_parameters(constructor: Callable[..., object]) -> list[inspect.Parameter]:
    """Return the parameters, with evaluated annotations if their names can be found. A built-in class shows none."""
    for evaluates in (True, False):
        with suppress(NameError, AttributeError, TypeError, ValueError):
            return list(inspect.signature(constructor, eval_str=evaluates).parameters.values())
    return []


def _build_adapter(parameter: inspect.Parameter) -> TypeAdapter[Any] | None:
    """Return the validator of a parameter's annotation, or None if it has none that tells its type."""
    if parameter.annotation in (parameter.empty, Any, object) or isinstance(parameter.annotation, str):
        return None
    try:
        return TypeAdapter(parameter.annotation)
    except PydanticUserError:
        return None


def _read_literal(value: Any) -> Any:
    """Return the number, truth value or None that a text spells, or else the value as it is."""
    if not isinstance(value, str):
        return value
    if value.lower() in _WORDS:
        return _WORDS[value.lower()]
    try:
        return ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError):
        return value
