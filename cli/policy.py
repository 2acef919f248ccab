"""`recgraph policy`: show, set and clear the owner's policy of a data set."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import RecgraphError
from .options import DataOption, JsonOption
from .output import print_json, print_notes, print_text

app = typer.Typer(help="Show and set what holds for every request to a data set.", no_args_is_help=True)


@app.command()
def show(data: DataOption = None, as_json: JsonOption = False) -> None:
    """Show the policy, and any part of it that the catalogue has lost a column or an item for."""
    from ..graphs.api.policy import check_policy, get_policy

    name = _resolve_name(data)
    _print_policy(get_policy(name), as_json)
    print_notes(check_policy(name))


@app.command("set")
def set_(
    file: Annotated[
        Path | None,
        Argument(help="A whole policy as JSON, which replaces the current one. - is standard input."),
    ] = None,
    filters: Annotated[
        list[str] | None,
        Option("--filter", metavar="EXPR", help="What every listed item meets, as in 'stock>0'. Repeatable."),
    ] = None,
    private: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column that users can't reach. Repeatable."),
    ] = None,
    boost: Annotated[
        list[str] | None,
        Option(metavar="EXPR[*FACTOR]", help="Move up what meets a filter, as in 'margin>=0.4*3'. Repeatable."),
    ] = None,
    pin: Annotated[
        list[str] | None,
        Option(metavar="ID[=WORDS]", help="Put an item first, or only for requests with these words. Repeatable."),
    ] = None,
    cap: Annotated[
        str | None,
        Option(metavar="COLUMN=N", help="The most items of one value in a list, as in brand=2."),
    ] = None,
    half_life: Annotated[
        float | None,
        Option(metavar="DAYS", help="After so many days, a like counts half as much for popularity."),
    ] = None,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set the policy from a file, or some of its parts by options. An option replaces its own part alone."""
    from ..graphs.api.policy import get_policy, set_policy

    parts = {
        "filters": filters,
        "private": private,
        "boosts": [_parse_boost(text) for text in boost or []],
        "pins": [_parse_pin(text) for text in pin or []],
        "cap": cap and _parse_cap(cap),
        "half_life_days": half_life,
    }
    changes = {part: value for part, value in parts.items() if value not in (None, [])}
    if not file and not changes:
        raise RecgraphError("There is nothing to set. Give a JSON file, or an option such as --filter 'stock>0'.")
    name = _resolve_name(data)
    policy = _read_policy(file) if file else get_policy(name)
    _print_policy(set_policy(name, policy | changes), as_json)


@app.command()
def clear(data: DataOption = None, as_json: JsonOption = False) -> None:
    """Remove the whole policy. Its private columns become public."""
    from ..graphs.api.policy import set_policy

    _print_policy(set_policy(_resolve_name(data), None), as_json)


def _resolve_name(data: str | None) -> str:
    from ..core.settings import read_settings

    return data or read_settings().data


def _read_policy(file: Path) -> dict[str, Any]:
    from ..recsys.data.io.table import read_text

    text = sys.stdin.read() if str(file) == "-" else read_text(file)
    try:
        policy = json.loads(text)
    except ValueError as error:
        raise RecgraphError(f"{file} is not JSON ({error}). Start from `recgraph policy show --json`.") from None
    if not isinstance(policy, dict):
        raise RecgraphError(f"{file} holds no JSON object. Start from `recgraph policy show --json`.")
    return policy


def _parse_boost(text: str) -> dict[str, str]:
    expression, star, factor = text.rpartition("*")
    return {"filter": expression, "factor": factor} if star else {"filter": text}


def _parse_pin(text: str) -> dict[str, str]:
    item, _, query = text.partition("=")
    return {"item": item, "query": query}


def _parse_cap(text: str) -> dict[str, str]:
    field, _, count = text.rpartition("=")
    if not field:
        raise RecgraphError(f"--cap is {text!r}. Write a column and a number, as in --cap brand=2.")
    return {"field": field, "max": count}


def _print_policy(policy: Mapping[str, Any], as_json: bool) -> None:
    from ..recsys.catalog.filters import describe_constraint

    if as_json:
        print_json(policy)
        return
    lines = [f"Filter: {describe_constraint(constraint)}" for constraint in policy["filters"]]
    lines += [f"Private: {column}" for column in policy["private"]]
    lines += [f"Boost: {describe_constraint(boost['filter'])}, by {boost['factor']:g}" for boost in policy["boosts"]]
    for pin in policy["pins"]:
        scope = f", for “{pin['query']}”" if pin["query"] else ""
        lines.append(f"Pin: {pin['item']} at position {pin['position']}{scope}")
    if cap := policy["cap"]:
        lines.append(f"Cap: {cap['max']} for each {cap['field']}")
    if policy["half_life_days"]:
        lines.append(f"Popularity's half-life: {policy['half_life_days']:g} days")
    for line in lines or ["There is no policy."]:
        print_text(line)
