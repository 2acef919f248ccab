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
    entry = _open_memory(user, data).feedback(item, like, note)
    _print_entry(entry, as_json)


@app.command()
def show(user: UserOption, data: DataOption = None, as_json: JsonOption = False) -> None:
    """Show the user's feedback, rules and profile."""
    memory = _open_memory(user, data)
    entries = memory.entries()
    if as_json:
        print_json(entries)
    else:
        for entry in entries:
            _print_entry(entry, as_json=False)
    exported = memory.export()
    if logged := exported.get("logged_requests"):
        print_text(f"Requests of {user} in shield's log: {len(logged):,}. `export` lists them.", err=True)
    elif not entries:
        print_text(f"Nothing is remembered of {user} for this data set.", err=True)
    _mention_other_datasets(memory, current=exported["data"])


@app.command()
def add(
    text: Annotated[str, Argument(help='Such as "never show me horror".')],
    user: UserOption,
    profile: Annotated[
        bool,
        Option("--profile", help="Replace the learned profile with this text."),
    ] = False,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a standing rule or a liking."""
    memory = _open_memory(user, data)
    entry = memory.correct_profile(text) if profile else memory.add(text)
    _print_entry(entry, as_json)


@app.command()
def remove(
    entry: Annotated[str, Argument(metavar="ID", help="As `show` lists it.")],
    user: UserOption,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove one entry."""
    _open_memory(user, data).remove(entry)
    if as_json:
        print_json({"removed": entry})
    else:
        print_text(f"Removed {entry}.")


@app.command()
def export(
    user: UserOption,
    data: DataOption = None,
    as_json: Annotated[
        bool,
        Option("--json", hidden=True),
    ] = True,
) -> None:
    """Print everything as JSON."""
    memory = _open_memory(user, data)
    exported = memory.export()
    print_json(exported)
    _mention_other_datasets(memory, current=exported["data"])


@app.command()
def forget(
    user: UserOption,
    everywhere: Annotated[bool, Option("--all", help="For every data set.")] = False,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Erase the user's memory, their chat threads and logged requests, and the cached model replies made for them."""
    memory = _open_memory(user, data)
    erased = memory.forget(everywhere)
    if as_json:
        print_json(erased)
    else:
        print_text(
            f"Erased: entries {erased['entries']}, cached replies {erased['replies']}, "
            f"chat threads {erased['threads']}."
        )
    _mention_other_datasets(memory)


def _open_memory(user: str, data: str | None) -> "Memory":
    from ..graphs import Context, Memory

    return Memory(user, Context(data=data))


def _mention_other_datasets(memory: "Memory", current: str = "") -> None:
    """Print a note if the user has memory for any data set but the `current` one."""
    others = [name for name in memory.data_sets() if name != current]
    if others:
        message = f"Note: {memory.user} also has memory for {', '.join(others)}. Pass that as --data."
        print_text(message, err=True)


def _print_entry(entry: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(entry)
    elif entry["kind"] == "feedback":
        _print_feedback(entry)
    elif entry["kind"] == "rule":
        _print_rule(entry)
    elif entry["kind"] == "fact":
        print_text(f"{entry['id']}  fact: {entry['text']}")
    else:
        print_text(f"{entry['id']:<12}  {entry['text']}")


def _print_feedback(entry: Mapping[str, Any]) -> None:
    opinion = "liked" if entry["liked"] else "disliked"
    line = f"{entry['id']}  {opinion} {entry['title']} [{entry['item']}]"
    if entry["text"]:
        line += f": {entry['text']}"
    print_text(line)


def _print_rule(entry: Mapping[str, Any]) -> None:
    from ..recsys.catalog.filters import describe_constraint

    requirements = [describe_constraint(constraint) for constraint in entry["constraints"]]
    requirements += [f"not {title}" for title in entry["excludes"]]
    print_text(f"{entry['id']}  rule: {entry['text']}")
    if requirements:
        print_text(f"Always required: {'; '.join(requirements)}", indent=4)
    else:
        print_text("Tilts the order, and rules nothing out.", indent=4)
    print_notes(entry["notes"])
