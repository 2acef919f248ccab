"""`recgraph data import`, `info`, `list`, `restore` and `remove`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..core.errors import RecgraphError
from .options import DataOption, JsonOption
from .output import print_json, print_notes, print_text

_ROLE_LABELS = {"id": "item id", "text": "review", "payment_status": "payment status", "line_status": "line status"}
_OPTION_HEADINGS = {"given": "Options, now kept", "kept": "Kept options applied", "dropped": "Options dropped"}
_TYPE_LABELS = {"categories": "list"}
_MAX_EXAMPLE_LENGTH = 44
_MAX_EVENTS_SHOWN = 20


def import_(
    name: Annotated[
        str,
        Option(help="What to call it in --data. Importing again under a name updates it."),
    ],
    path: Annotated[
        Path | None,
        Argument(metavar="[PATH]", help="A folder, a public set's files, or a file of items."),
    ] = None,
    items: Annotated[
        Path | None,
        Option(metavar="FILE", help="CSV, TSV, Excel, JSON Lines or Parquet."),
    ] = None,
    interactions: Annotated[
        Path | None,
        Option(metavar="FILE", help="Who did what with which item."),
    ] = None,
    column_maps: Annotated[
        list[str] | None,
        Option(
            "--map",
            metavar="NAME=COLUMN",
            help="Which column is the id, title, user, rating, time, event, review, quantity, price... Repeatable.",
        ),
    ] = None,
    types: Annotated[
        list[str] | None,
        Option(
            "--type",
            metavar="COLUMN=TYPE",
            help="number, date, category, list, text or skip. Repeatable.",
        ),
    ] = None,
    weights: Annotated[
        list[str] | None,
        Option(
            "--weight",
            metavar="EVENT=WEIGHT",
            help="As in view=0.2; a purchase weighs 1. Repeatable.",
        ),
    ] = None,
    dates: Annotated[
        str | None,
        Option(metavar="day-first|month-first", help="How to read 03/04/2024."),
    ] = None,
    decimal: Annotated[
        str | None,
        Option(metavar="point|comma", help="The decimal mark, for 1.250."),
    ] = None,
    sheets: Annotated[
        list[str] | None,
        Option("--sheet", help="A workbook's sheet to read. Repeatable."),
    ] = None,
    embed: Annotated[
        bool,
        Option(help="Embed new items now, and not at the first request."),
    ] = True,
    multilingual: Annotated[
        bool,
        Option("--multilingual", help="Embed the items for requests in other languages too."),
    ] = False,
    drop_options: Annotated[
        list[str] | None,
        Option(
            "--drop-option",
            metavar="NAME",
            help="Forget a kept option, such as type:margin, map:id, dates or all. Repeatable.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Import a catalogue, its interactions or both, and say what was understood. Options are kept for later imports."""
    from ..recsys.data.importer import import_data

    if path and items:
        raise RecgraphError(f"Both {path} and --items {items} name the items. Give one of them.")
    columns: dict[str, list[str]] = {}
    for role, column in _parse_pairs("--map", column_maps, "title='Product name'"):
        columns.setdefault(role, []).append(column)
    # These are still text: `import_data` validates and converts them.
    options: dict[str, Any] = {
        "types": _parse_settings("--type", types, "size=category"),
        "weights": _parse_settings("--weight", weights, "view=0.2"),
        "dates": dates,
        "decimal": decimal,
    }
    report = import_data(
        name,
        path or items,
        interactions,
        columns=columns,
        sheets=sheets or (),
        embed=embed,
        multilingual=multilingual,
        drop_options=drop_options or (),
        **options,
    )
    if as_json:
        print_json(report)
        print_notes(report["notes"])
        return
    _print_summary(report)
    for table in report["understood"].values():
        _print_column_roles(table)
    for status, heading in _OPTION_HEADINGS.items():
        options_text = _format_options([option for option in report["options"] if option["status"] == status])
        if options_text:
            print_text(f"{heading}: {options_text}.")
    _print_changes(report)
    print_notes(report["notes"])
    print_text(f'Try: recgraph recommend "what you want" --data {name}', err=True)


def info(
    name: Annotated[str | None, Argument(metavar="[DATA]", help="The same as --data.")] = None,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a data set's counts, sparsity, columns and warnings, and whether training is due."""
    from ..graphs.api.data_info import data_info
    from ..graphs.api.training_status import format_trained_model

    summary = data_info(name or data)
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary)
        _print_kept(summary)
        _print_live_writes(summary["live"])
        for model in summary["models"]:
            if not model["is_due"]:  # one that is due has a note
                print_text(format_trained_model(model))
    print_notes(summary["notes"])


def list_(as_json: JsonOption = False) -> None:
    """List the data sets that have a name."""
    from ..recsys.data.info import list_datasets

    datasets = list_datasets()
    if as_json:
        print_json(datasets)
        return
    width = max(len(dataset["name"]) for dataset in datasets)
    for dataset in datasets:
        description = dataset["kind"]
        if dataset.get("downloaded") is False:
            description += ", downloads at first use"
        if "imported" in dataset:
            date = dataset["imported"][:10]
            description += f" {date}: {_format_counts(dataset)}"
        print_text(f"{dataset['name']:<{width}}  {description}")


def restore(name: Annotated[str, Argument(help="An imported data set.")], as_json: JsonOption = False) -> None:
    """Bring back a data set as it was before its last change. Running it again undoes that."""
    from ..recsys.data.restore import restore_data

    report = restore_data(name)
    if as_json:
        print_json(report)
    else:
        _print_summary(report)
        _print_changes(report)
        _print_kept(report)
    print_notes(report["notes"])


def remove(name: Annotated[str, Argument(help="An imported data set, or other data with live writes.")]) -> None:
    """Remove an imported data set, with its kept version, live writes and policy. Of other data, only the last two.

    Its users' memory stays until `recgraph memory forget --all`.
    """
    from ..core.settings import read_settings
    from ..recsys.data.live.upkeep import remove_data

    was_imported = remove_data(name, read_settings())
    print_text(f"Removed {name}." if was_imported else f"Removed the live writes and the policy of {name}.")


def _parse_pairs(flag: str, arguments: list[str] | None, example: str) -> list[tuple[str, str]]:
    """Split each KEY=VALUE of a repeatable flag. An error shows the `example`."""
    pairs = []
    for argument in arguments or ():
        key, _, value = (part.strip() for part in argument.partition("="))
        if not key or not value:
            raise RecgraphError(f"{flag} is {argument!r}. Write it like {flag} {example}.")
        pairs.append((key, value))
    return pairs


def _parse_settings(flag: str, arguments: list[str] | None, example: str) -> dict[str, str]:
    """Split each KEY=VALUE of a repeatable flag that takes one value for a key."""
    settings: dict[str, str] = {}
    for key, value in _parse_pairs(flag, arguments, example):
        if settings.setdefault(key, value) != value:
            raise RecgraphError(f"{flag} gives {key} both {settings[key]} and {value}. Give one of them.")
    return settings


def _print_changes(report: Mapping[str, Any]) -> None:
    """Print how many items and interactions were added and removed."""
    for label, key in (("Items", "changes"), ("Interactions", "interaction_changes")):
        changes = ", ".join(f"{count:,} {change}" for change, count in report[key].items())
        print_text(f"{label}: {changes}.")


def _print_kept(summary: Mapping[str, Any]) -> None:
    """Print a data set's kept options, each with its name for --drop-option, and its previous version."""
    if summary["options"]:
        print_text("Kept options:")
    for option in summary["options"]:
        print_text(f"{option['option']}  (for the {option['part']}; --drop-option {option['name']})", indent=2)
    if previous := summary["previous"]:
        print_text(f"Kept for `recgraph data restore`, from {previous['imported'][:10]}: {_format_counts(previous)}.")


def _print_live_writes(counts: Mapping[str, int]) -> None:
    if any(counts.values()):
        print_text(
            f"Live writes since the import: {counts['items']:,} to items and {counts['interactions']:,} events. "
            f"Not yet folded into the files: {counts['unfolded']:,}."
        )


def _format_options(options: list[Mapping[str, str]]) -> str:
    """Join options as they are typed, followed by the part that they are for."""
    by_part: dict[str, list[str]] = {}
    for option in options:
        by_part.setdefault(option["part"], []).append(option["option"])
    return "; ".join(f"{' '.join(texts)} ({part})" for part, texts in by_part.items())


def _print_summary(summary: Mapping[str, Any]) -> None:
    """Print a data set's counts, a line for each column, and its ratings, times and events."""
    heading = f"{summary['name']}: {_format_counts(summary)}"
    if summary["sparsity"] is not None:
        heading += f"; sparsity {summary['sparsity']:.2%}"
    print_text(heading, bold=True)

    width = max(len(column["name"]) for column in summary["columns"])
    for column in summary["columns"]:
        label = _TYPE_LABELS.get(column["kind"], column["kind"])
        percent = int(100 * column["filled"])
        line = f"{column['name']:<{width}}  {label:<8}  {percent:>3}% filled  {_format_example(column)}"
        print_text(line, indent=2)

    for key in ("ratings", "times"):
        if summary[key]:
            print_text(f"{key.capitalize()}: {_format_range(summary[key])}.")
    events = [
        f"{event['count']:,} {event['event']} (weight {event['weight']:g})"
        for event in summary["events"][:_MAX_EVENTS_SHOWN]
    ]
    if events:
        print_text(f"Events: {', '.join(events)}.")


def _print_column_roles(table: Mapping[str, Any]) -> None:
    """Print which of an imported table's columns was taken for which role."""
    roles = []
    for role, column in table["columns"].items():
        roles.append(f"{_ROLE_LABELS.get(role, role)} from {column!r}")
    line = f"{table['from']}: {table['rows']:,} rows; {', '.join(roles)}."
    if table["unused"]:
        line += f" Not used: {', '.join(table['unused'])}."
    print_text(line)


def _format_counts(summary: Mapping[str, Any]) -> str:
    return ", ".join(f"{summary[key]:,} {key}" for key in ("items", "users", "interactions"))


def _format_example(column: Mapping[str, Any]) -> str:
    """Return a column's range or its example value, cut to fit its line."""
    if "range" in column:
        text = _format_range(column["range"])
    elif isinstance(column["example"], list):
        text = " | ".join(column["example"])
    else:
        text = column["example"] or ""
    if len(text) > _MAX_EXAMPLE_LENGTH:
        return f"{text[: _MAX_EXAMPLE_LENGTH - 3]}..."
    return text


def _format_range(bounds: list[Any]) -> str:
    return " to ".join(bound if isinstance(bound, str) else f"{bound:.12g}" for bound in bounds)
