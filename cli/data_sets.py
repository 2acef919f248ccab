"""`recgraph data import`, `info`, `list` and `remove`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..core.errors import RecgraphError
from .options import DataOption, JsonOption
from .output import print_json, print_notes, print_text

_ROLES = {"id": "item id", "text": "review"}
_KINDS = {"categories": "list"}


def import_(
    name: Annotated[str, Option(help="What to call it in --data. Importing again under a name updates it.")],
    path: Annotated[
        Path | None, Argument(metavar="[PATH]", help="A folder, a public set's files, or a file of items.")
    ] = None,
    items: Annotated[Path | None, Option(metavar="FILE", help="CSV, TSV, Excel, JSON Lines or Parquet.")] = None,
    interactions: Annotated[Path | None, Option(metavar="FILE", help="Who did what with which item.")] = None,
    maps: Annotated[
        list[str] | None,
        Option(
            "--map",
            metavar="NAME=COLUMN",
            help="Which column is the id, title, user, rating, time, event, review, price, year... Repeatable.",
        ),
    ] = None,
    types: Annotated[
        list[str] | None,
        Option("--type", metavar="COLUMN=TYPE", help="number, date, category, list, text or skip. Repeatable."),
    ] = None,
    weights: Annotated[
        list[str] | None,
        Option("--weight", metavar="EVENT=WEIGHT", help="As in view=0.2; a purchase weighs 1. Repeatable."),
    ] = None,
    dates: Annotated[str | None, Option(metavar="day-first|month-first", help="How to read 03/04/2024.")] = None,
    decimal: Annotated[str | None, Option(metavar="point|comma", help="The decimal mark, for 1.250.")] = None,
    sheets: Annotated[list[str] | None, Option("--sheet", help="A workbook's sheet to read. Repeatable.")] = None,
    embed: Annotated[bool, Option(help="Embed new items now, and not at the first request.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Import a catalogue, its interactions or both, and say what was understood."""
    from ..recsys.data.importer import import_data

    if path and items:
        raise RecgraphError(f"Both {path} and --items {items} name the items. Give one of them.")
    columns: dict[str, list[str]] = {}
    for ours, theirs in _pairs("--map", maps, "title='Product name'"):
        columns.setdefault(ours, []).append(theirs)
    options: dict[str, Any] = {
        "types": dict(_pairs("--type", types, "size=category")),
        "weights": dict(_pairs("--weight", weights, "view=0.2")),
        "dates": dates,
        "decimal": decimal,
    }
    made = import_data(name, path or items, interactions, columns=columns, sheets=sheets or (), embed=embed, **options)
    if as_json:
        print_json(made)
    else:
        _print_overview(made)
        for table in made["understood"].values():
            roles = ", ".join(f"{_ROLES.get(role, role)} from {column!r}" for role, column in table["columns"].items())
            unused = f" Not used: {', '.join(table['unused'])}." if table["unused"] else ""
            print_text(f"{table['from']}: {table['rows']:,} rows; {roles}.{unused}")
        print_text(f"Items: {', '.join(f'{count:,} {change}' for change, count in made['changes'].items())}.")
    print_notes(made["notes"])
    if not as_json:
        print_text(f'Try: recgraph recommend "what you want" --data {name}', err=True)


def info(
    name: Annotated[str | None, Argument(metavar="[DATA]", help="The same as --data.")] = None,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a data set's counts, sparsity, columns and warnings."""
    from ..recsys.data.info import data_info

    about = data_info(name or data)
    (print_json if as_json else _print_overview)(about)
    print_notes(about["notes"])


def list_(as_json: JsonOption = False) -> None:
    """List the data sets that have a name."""
    from ..recsys.data.info import list_datasets

    found = list_datasets()
    if as_json:
        print_json(found)
        return
    width = max(len(each["name"]) for each in found)
    for each in found:
        about = each["kind"] + (", downloads at first use" if each.get("downloaded") is False else "")
        about += f" {each['imported'][:10]}: {_counts(each)}" if "imported" in each else ""
        print_text(f"{each['name']:<{width}}  {about}")


def remove(name: Annotated[str, Argument(help="An imported data set.")]) -> None:
    """Remove an imported data set. Its users' memory stays until `recgraph memory forget --all`."""
    from ..core.settings import read_settings
    from ..recsys.data.import_store import ImportStore

    ImportStore(read_settings().home, name).remove()
    print_text(f"Removed {name}.")


def _pairs(flag: str, given: list[str] | None, example: str) -> list[tuple[str, str]]:
    pairs = []
    for text in given or ():
        left, _, right = (part.strip() for part in text.partition("="))
        if not left or not right:
            raise RecgraphError(f"{flag} is {text!r}. Write it like {flag} {example}.")
        pairs.append((left, right))
    return pairs


def _counts(about: Mapping[str, Any]) -> str:
    return ", ".join(f"{about[count]:,} {count}" for count in ("items", "users", "interactions"))


def _print_overview(about: Mapping[str, Any]) -> None:
    sparsity = "" if about["sparsity"] is None else f"; sparsity {about['sparsity']:.2%}"
    print_text(f"{about['name']}: {_counts(about)}{sparsity}", bold=True)
    width = max(len(column["name"]) for column in about["columns"])
    for column in about["columns"]:
        kind = _KINDS.get(column["kind"], column["kind"])
        shown = _span(column["range"]) if "range" in column else column["example"] or ""
        shown = " | ".join(shown) if isinstance(shown, list) else shown
        shown = shown if len(shown) <= 44 else f"{shown[:41]}..."
        print_text(f"{column['name']:<{width}}  {kind:<8}  {int(100 * column['filled']):>3}% filled  {shown}", indent=2)
    for part in ("ratings", "times"):
        if about[part]:
            print_text(f"{part.capitalize()}: {_span(about[part])}.")
    if events := [f"{each['count']:,} {each['event']} (weight {each['weight']:g})" for each in about["events"]]:
        print_text(f"Events: {', '.join(events[:20])}.")


def _span(ends: list[Any]) -> str:
    return " to ".join(end if isinstance(end, str) else f"{end:.12g}" for end in ends)
