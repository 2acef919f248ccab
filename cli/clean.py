"""`recgraph clean`: removes old indexes, splits and runs."""

from typing import Annotated

from typer import Option

from .options import JsonOption
from .output import print_json, print_notes, print_text

_BYTES_PER_MEGABYTE = 1_000_000


def clean(
    older_than: Annotated[
        float,
        Option(min=0, metavar="DAYS", help="Remove only what has gone unused for so long."),
    ] = 30,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would go, and remove nothing.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Remove old indexes, splits and runs. Imports, memory, models and whatever is in use stay."""
    from ..eval.cleanup.clean import clean as clean_home

    report = clean_home(older_than, dry_run)
    print_notes(report["notes"])
    if as_json:
        print_json(report)
        return
    if not report["removed"]:
        print_text(f"There is nothing to remove that has gone unused for {older_than:g} days.")
        return
    for removal in report["removed"]:
        megabytes = removal["bytes"] / _BYTES_PER_MEGABYTE
        print_text(f"{removal['kind']:6} {megabytes:9,.1f} MB  {removal['path']}", wrap=False)
    size = f"{report['bytes'] / _BYTES_PER_MEGABYTE:,.1f} MB"
    print_text(f"Without --dry-run, this would free {size}." if dry_run else f"Freed {size}.")
