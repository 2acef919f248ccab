"""Options that several commands take."""

from typing import Annotated

from typer import Option

Data = Annotated[
    str | None,
    Option(
        "--data",
        help="demo, ml-100k, ml-1m, ml-latest-small, a folder, or Amazon files. [default: RECGRAPH_DATA, or demo]",
    ),
]
Model = Annotated[
    str | None,
    Option(
        "--model",
        help="none, local:HUB_ID_OR_FOLDER, openai:NAME, deepseek:NAME or compatible:NAME. "
        "[default: RECGRAPH_MODEL, or a small local model]",
    ),
]
Seed = Annotated[int, Option("--seed", help="Seeds every random choice.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
User = Annotated[str, Option("--user", help="Whose memory.")]
