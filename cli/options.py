"""The options that several commands take, and the parsers of `--igd` and `--set`."""

from typing import Annotated, Any

from typer import Option

from ..core.errors import RecgraphError

DataOption = Annotated[
    str | None,
    Option(
        "--data",
        help="demo, ml-100k, ml-1m, ml-latest-small, an imported name, a folder, Amazon files, "
        "or none for a platform's lists alone. [default: RECGRAPH_DATA, or demo]",
    ),
]
ModelOption = Annotated[
    str | None,
    Option(
        "--model",
        help="none, local:HUB_ID_OR_FOLDER, openai:NAME, deepseek:NAME or compatible:NAME. "
        "[default: RECGRAPH_MODEL; or else a small local model, for methods that need one]",
    ),
]
IgdOption = Annotated[
    list[str] | None,
    Option(
        "--igd",
        metavar="KEY=VALUE",
        help="How IGD decodes, as in decoder=beam, alpha=0.2 or tuned=DIR. Repeatable.",
    ),
]
SetOption = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="METHOD.KEY=VALUE",
        help="A method's option, as in llmrank.prompt=recency. Repeatable.",
    ),
]
RayOption = Annotated[
    str | None,
    Option(
        "--ray",
        metavar="ADDRESS",
        help="Do the work on the Ray cluster at HOST:PORT, or auto.",
    ),
]
FallbackOption = Annotated[
    bool,
    Option("--fallback", help="If the model fails, answer without it where the method can, with a note."),
]
SeedOption = Annotated[int, Option("--seed", help="Seeds every random choice.")]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]
UserOption = Annotated[str, Option("--user", help="Whose memory.")]


def parse_igd_options(arguments: list[str] | None) -> dict[str, Any] | None:
    """Parse each KEY=VALUE of `--igd` into a dictionary of texts. Return None if there are none."""
    return _parse_options(arguments, "--igd", "decoder=beam")


def parse_method_options(arguments: list[str] | None) -> dict[str, Any] | None:
    """Parse each METHOD.KEY=VALUE of `--set` into a dictionary of texts, or None if there are none."""
    return _parse_options(arguments, "--set", "llmrank.prompt=recency")


def _parse_options(arguments: list[str] | None, flag: str, example: str) -> dict[str, Any] | None:
    options: dict[str, str] = {}
    for argument in arguments or ():
        key, _, value = (part.strip() for part in argument.partition("="))
        # Dashes stand for underscores in an option's name, but not in its method's.
        method, dot, name = key.rpartition(".")
        key = method + dot + name.replace("-", "_")
        if not key or not value:
            raise RecgraphError(f"{flag} is {argument!r}. Write a key and its value, as in {flag} {example}.")
        if key in options and options[key] != value:
            raise RecgraphError(
                f"{flag} gives {key} twice. Give it once; `recgraph eval` takes a list, as in {key}=A,B."
            )
        options[key] = value
    return options or None
