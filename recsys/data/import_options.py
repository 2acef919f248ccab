"""An import's options: as the user gives them, and as they are kept with the data set."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from ...core.errors import RecgraphError
from ..text.column_names import normalize_column_name
from .io.column_types import ColumnType
from .io.table import DateOrder, DecimalMark

_FLAGS = {"columns": "map", "types": "type", "weights": "weight", "sheets": "sheet"}
"""The arguments whose flag is not their name."""
_ROLE_SYNONYMS = {"item_id": "id", "item": "id", "user_id": "user", "timestamp": "time"}


@dataclass(frozen=True)
class Option:
    """One option, such as `--type Margin=skip`."""

    flag: str
    """Without its dashes."""
    key: str
    """What stands before the equals sign, or "" if the option has none."""
    value: Any
    part: str = ""
    """`items` or `interactions`, once it is known which file the option is for."""
    is_derived: bool = False
    """Whether it names a column that the file lacks, and the import derives."""

    def __str__(self) -> str:
        if self.value is None:
            return f"--{self.flag}"
        value = f"{self.value:g}" if isinstance(self.value, float) else self.value
        argument = f"{self.key}={value}" if self.key else value
        return f"--{self.flag} {shlex.quote(argument)}"

    @property
    def name(self) -> str:
        """What `--drop-option` calls it, such as `type:margin`. One part has one option of a name."""
        return _format_name(self.flag, self.key)

    @property
    def column(self) -> str | None:
        """The column that it names, as the user spelled it, or None."""
        return {"map": self.value, "type": self.key}.get(self.flag)

    def describe(self, status: str) -> dict[str, str]:
        """Return the option's entry in a report."""
        return {"option": str(self), "name": self.name, "part": self.part, "status": status}


MULTILINGUAL = Option("multilingual", "", None, "items")
"""It is kept as long as the manifest names a multilingual index."""


class ImportOptions(BaseModel, frozen=True):
    """The user's choices where a file is ambiguous. `import_data` describes each of them."""

    columns: dict[str, str | list[str]] = {}
    types: dict[str, ColumnType] = {}
    weights: dict[str, Annotated[float, Field(allow_inf_nan=False)]] = {}
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    sheets: list[str] = []

    def to_list(self) -> list[Option]:
        """Return the options one by one, with roles under their own names.

        Raises:
            RecgraphError: If a column has two types, or an event two weights.
        """
        options = []
        for key, columns in self.columns.items():
            role = _normalize_role(key)
            options += [Option("map", role, column) for column in ([columns] if isinstance(columns, str) else columns)]
        options += [Option("type", column, column_type) for column, column_type in self.types.items()]
        options += [Option("weight", event, weight) for event, weight in self.weights.items()]
        options += [Option("sheet", "", sheet) for sheet in self.sheets]
        options += [Option(flag, "", value) for flag in ("dates", "decimal") if (value := getattr(self, flag))]
        check_conflicts(option for option in options if option.flag in ("type", "weight"))
        return list(dict.fromkeys(options))


def validate_options(**arguments: Any) -> ImportOptions:
    """Validate the arguments of `import_data` that are set. An error names the command-line flag."""
    try:
        return ImportOptions(**{name: value for name, value in arguments.items() if value})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        message = f"--{_FLAGS.get(name, name)} has the value {problem['input']!r}. {problem['msg']}."
        raise RecgraphError(message) from None


def check_conflicts(options: Iterable[Option]) -> None:
    """Raise `RecgraphError` if two options give one thing different values."""
    first_by_name: dict[str, Option] = {}
    for option in options:
        first = first_by_name.setdefault(option.name, option)
        if first.value != option.value:
            raise RecgraphError(f"{first} and {option} contradict each other. Give one of them.")


def read_kept_options(manifest: Mapping[str, Any]) -> list[Option]:
    """Return the options in an import's manifest."""
    options = [Option(**fields) for fields in manifest.get("options", ())]
    if manifest.get("multilingual_index"):
        options.append(MULTILINGUAL)
    return options


def find_dropped_options(kept: Sequence[Option], names: Sequence[str]) -> list[Option]:
    """Return the kept options that `--drop-option` names. `all` names every one.

    Raises:
        RecgraphError: If a name is that of no kept option.
    """
    dropped = []
    for name in names:
        flag, _, key = name.partition(":")
        wanted = _format_name(flag, _normalize_role(key) if flag == "map" else key)
        matches = [option for option in kept if wanted in ("all", option.name)]
        if not matches and wanted != "all":
            kept_names = ", ".join(dict.fromkeys(option.name for option in kept))
            remedy = f"Name one of {kept_names}, or all." if kept else "The data set has none."
            raise RecgraphError(f"--drop-option names {name!r}, which is no kept option. {remedy}")
        dropped += matches
    return list(dict.fromkeys(dropped))


def get_values(options: Iterable[Option], flag: str) -> dict[str, Any]:
    """Return the values of the options with one flag, by their keys."""
    return {option.key: option.value for option in options if option.flag == flag}


def _normalize_role(key: str) -> str:
    name = normalize_column_name(key)
    return _ROLE_SYNONYMS.get(name, name)


def _format_name(flag: str, key: str) -> str:
    return f"{flag}:{normalize_column_name(key)}" if key else flag
