"""`recgraph items`, `recgraph events` and `recgraph users`: live writes to a data set."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import RecgraphError
from .options import DataOption, JsonOption
from .output import print_json, print_notes, print_text

items_app = typer.Typer(help="Add, change, hide and remove items, without an import.", no_args_is_help=True)
events_app = typer.Typer(help="Send what users have viewed and bought.", no_args_is_help=True)
users_app = typer.Typer(help="Erase a user with their events.", no_args_is_help=True)
ItemArgument = Annotated[str, Argument(metavar="ID", help="An item's id, or a variant's SKU.")]


@items_app.command()
def upsert(
    file: Annotated[Path, Argument(help="A table with an id and the columns to set. Empty cells change nothing.")],
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add the file's new items, and change the others."""
    from ..graphs.api.live import upsert_items

    _print_counts("Items", upsert_items(_name_data(data), file), as_json)


@items_app.command("set")
def set_(
    item: ItemArgument,
    cells: Annotated[list[str], Argument(metavar="COLUMN=VALUE...", help="Such as price=12 or hidden=true.")],
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add or change one item. With nothing after the =, a cell is emptied."""
    from ..graphs.api.live import upsert_items

    row = {"id": item}
    for cell in cells:
        column, separator, value = cell.partition("=")
        if not separator or column in row:
            raise RecgraphError(f"Can't set {cell!r}. Name each column once, other than the id, as in price=12.")
        row[column] = value
    _print_counts("Items", upsert_items(_name_data(data), [row]), as_json)


@items_app.command()
def remove(
    ids: Annotated[list[str], Argument(metavar="ID...", help="The items' ids.")],
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove items. Their interactions count again if they come back."""
    from ..graphs.api.live import remove_items

    _print_counts("Items", remove_items(_name_data(data), ids), as_json)


@items_app.command()
def show(item: ItemArgument, data: DataOption = None, as_json: JsonOption = False) -> None:
    """Show an item as it is now."""
    from ..graphs.api.live import get_item

    found = get_item(_name_data(data), item)
    if not found:
        raise RecgraphError(f"No item has the id {item!r}. `recgraph recommend TITLE --json` shows ids.")
    if as_json:
        print_json(found)
        return
    print_text(f"{found['title']} ({found['id']}{', hidden' if found['hidden'] else ''})", bold=True)
    for name, cell in found["attributes"].items():
        print_text(f"{name}: {', '.join(cell) if isinstance(cell, list) else cell}", indent=2)


@events_app.command()
def add(
    file: Annotated[Path | None, Argument(metavar="[FILE]", help="A table with user, item and event.")] = None,
    user: Annotated[str | None, Option(help="For one event: who.")] = None,
    item: Annotated[str | None, Option(help="For one event: the item's id.")] = None,
    event: Annotated[str | None, Option(help="For one event: its kind, such as view or purchase.")] = None,
    time: Annotated[str | None, Option(help="For one event: when, if not now.")] = None,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Append a file of events, or one event. A repeated delivery counts once."""
    from ..graphs.api.live import add_events

    row = {"user": user, "item": item, "event": event, "time": time}
    if (file is None) != any(row.values()):
        raise RecgraphError("Give either a file of events, or --user, --item and --event.")
    _print_counts("Events", add_events(_name_data(data), file or [row]), as_json)


@users_app.command()
def erase(
    user: Annotated[str, Argument(help="The user's name.")],
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Erase a user's memory, threads, logged requests and events from one data set. It can't be undone."""
    from ..graphs.api.live import erase_user

    _print_counts("Erased", erase_user(_name_data(data), user), as_json)
    print_text(
        "Models that were trained on the events keep what they learned until they are trained again. "
        "Remove the user from your own files too, or the next import brings them back.",
        err=True,
    )


def fold(name: Annotated[str, Argument(help="An imported data set.")], as_json: JsonOption = False) -> None:
    """Write the live writes into the data set's files now. A running server does that from time to time."""
    from ..graphs.api.fold import fold_data

    _print_counts("Folded in", fold_data(name), as_json)


def _name_data(data: str | None) -> str:
    from ..core.settings import read_settings

    return data or read_settings().data


def _print_counts(heading: str, report: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        counts = ", ".join(f"{count:,} {name}" for name, count in report.items() if name != "notes")
        print_text(f"{heading}: {counts}.")
    print_notes(report.get("notes", []))
