"""`recgraph feedback` and `recgraph memory`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import RecgraphError
from .options import DataOption, JsonOption, UserOption
from .output import print_json, print_notes, print_text

if TYPE_CHECKING:
    from ..graphs.api.memory import Memory

app = typer.Typer(help="See, correct, export or erase what is remembered of a user.", no_args_is_help=True)


def feedback(
    item: Annotated[str, Argument(help="A title or an id.")],
    user: UserOption,
    like: Annotated[bool, Option("--like", help="The user liked it.")] = False,
    dislike: Annotated[bool, Option("--dislike", help="The user didn't.")] = False,
    note: Annotated[str, Option(help="Why, in the user's words.")] = "",
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remember that a user liked or disliked an item."""
    if like == dislike:
        raise RecgraphError("Feedback is a like or a dislike. Pass one of --like and --dislike.")
    _print_entry(_memory(user, data).feedback(item, like, note), as_json)


@app.command()
def show(user: UserOption, data: DataOption = None, as_json: JsonOption = False) -> None:
    """Show the user's feedback, rules and profile."""
    memory = _memory(user, data)
    entries = memory.entries()
    if as_json:
        print_json(entries)
    else:
        for entry in entries:
            _print_entry(entry, as_json=False)
    if not entries:
        print_text(f"Nothing is remembered of {user} for this data set.", err=True)
    _point_elsewhere(memory, besides=memory.export()["data"])


@app.command()
def add(
    text: Annotated[str, Argument(help='Such as "never show me horror".')],
    user: UserOption,
    profile: Annotated[bool, Option("--profile", help="Replace the learned profile with this text.")] = False,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a standing rule or a liking."""
    memory = _memory(user, data)
    _print_entry(memory.correct_profile(text) if profile else memory.add(text), as_json)


@app.command()
def remove(
    entry: Annotated[str, Argument(metavar="ID", help="As `show` lists it.")],
    user: UserOption,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove one entry."""
    _memory(user, data).remove(entry)
    print_json({"removed": entry}) if as_json else print_text(f"Removed {entry}.")


@app.command()
def export(
    user: UserOption, data: DataOption = None, as_json: Annotated[bool, Option("--json", hidden=True)] = True
) -> None:
    """Print everything as JSON."""
    memory = _memory(user, data)
    print_json(exported := memory.export())
    _point_elsewhere(memory, besides=exported["data"])


@app.command()
def forget(
    user: UserOption,
    everywhere: Annotated[bool, Option("--all", help="For every data set.")] = False,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Erase the user's memory, their chat threads, and the cached model replies made for them."""
    memory = _memory(user, data)
    erased = memory.forget(everywhere)
    counts = f"entries {erased['entries']}, cached replies {erased['replies']}, chat threads {erased['threads']}"
    print_json(erased) if as_json else print_text(f"Erased: {counts}.")
    _point_elsewhere(memory)


def _memory(user: str, data: str | None) -> "Memory":
    from ..graphs import Context, Memory

    return Memory(user, Context(data=data))


def _point_elsewhere(memory: "Memory", besides: str = "") -> None:
    if others := [name for name in memory.data_sets() if name != besides]:
        print_text(f"Note: {memory.user} also has memory for {', '.join(others)}. Pass that as --data.", err=True)


def _print_entry(entry: Mapping[str, Any], as_json: bool) -> None:
    from ..recsys.catalog.filters import describe_constraint

    if as_json:
        print_json(entry)
    elif entry["kind"] == "feedback":
        note = f": {entry['text']}" if entry["text"] else ""
        print_text(
            f"{entry['id']}  {'liked' if entry['liked'] else 'disliked'} {entry['title']} [{entry['item']}]{note}"
        )
    elif entry["kind"] == "rule":
        binding = [*map(describe_constraint, entry["constraints"]), *(f"not {title}" for title in entry["excludes"])]
        print_text(f"{entry['id']}  rule: {entry['text']}")
        print_text(
            f"Always required: {'; '.join(binding)}" if binding else "Tilts the order, and rules nothing out.", indent=4
        )
        print_notes(entry["notes"])
    else:
        print_text(f"{entry['id']:<12}  {entry['text']}")
