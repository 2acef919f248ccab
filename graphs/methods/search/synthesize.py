"""Synthesise: code builds the table, a model words claims about it, and code keeps those that the table bears out."""

from collections import Counter
from typing import Annotated, Any

from pydantic import Field, create_model

from ....core.text import join_words, truncate
from ....recsys.catalog.filters import constraint_fields
from ...blocks.candidates import build_prompt, describe_request, get_titles, merge_unique
from ...runtime.run import Run, Update, step
from . import prompts
from .state import Claim, Comparison, Options, SearchState
from .table import ComparisonTable, build_comparison_table, find_claim_error, write_contrast_claims

MAX_COMPARED_ITEMS = 4
"""The items of a request with one part. With more, each has two."""
MAX_CLAIMS = 8
MAX_ATTEMPTS = 2
_NAME = 40
_TOKENS_A_CLAIM = 96


@step
def draft_claims(state: SearchState, run: Run) -> Update:
    table = _whole(_tables(state, run))
    fields = merge_unique(*table.values())
    if not (run.has_model and fields):
        return {"draft": []}
    names, length, most = _names(run, table), run.limits.text, min(MAX_CLAIMS, run.limits.shown)
    rows = [
        f"{names[item]}. {'. '.join(f'{field}: ' + ', '.join(cell) for field, cell in row.items())}"
        for item, row in table.items()
    ]
    facts = {"table": rows, **describe_request(state), "request": state["standalone"], "you_got_wrong": state["faults"]}
    claim = create_model(
        "Claim",
        item=_one_of(list(names.values())),
        field=_one_of(fields),
        value=Annotated[str, Field(min_length=1, max_length=length)],
        text=Annotated[str, Field(min_length=1, max_length=2 * length)],
    )
    schema = create_model("Claims", claims=(list[claim], Field(min_length=1, max_length=most)))  # type: ignore[valid-type]
    room = most * (_TOKENS_A_CLAIM + length)
    reply = run.model.typed(build_prompt(prompts.SYNTHESIZE, facts), schema, max_tokens=room, attempt=state["attempts"])
    ids = {name: item for item, name in names.items()}
    claims = reply.model_dump()["claims"] if reply else []
    return {"draft": [{**own, "item": ids.get(own["item"], own["item"])} for own in claims]}


def _one_of(values: list[str]) -> Any:
    """A reply that strays from the values is still read, so that only the claim at fault is lost."""
    return Annotated[str, Field(json_schema_extra={"enum": [*values]})]


@step
def check_claims(state: SearchState, run: Run) -> Update:
    """A revision replaces the first attempt unless less of it holds. Where no claim does, code writes its own."""
    if not (tables := _tables(state, run)):
        return {"again": False}
    table, last = _whole(tables), state["answer"]
    names = _names(run, table)
    verdicts = [(claim, find_claim_error(claim, run.engine, table, names)) for claim in state["draft"]]
    faults = [fault for _, fault in verdicts if fault]
    valid = list({(c["item"], c["field"], c["value"]): c for c, fault in verdicts if not fault}.values())
    if last and last["writer"] == "model" and len(last["claims"]) > len(valid):
        valid = last["claims"]
    claims = valid or [
        claim for own in tables for claim in write_contrast_claims(run.engine, own, names, MAX_CLAIMS // len(tables))
    ]
    proposed = len(verdicts) + (last["proposed"] if last else 0)
    dropped = len(faults) + (last["dropped"] if last else 0)
    attempts = state["attempts"] + 1
    again = bool(faults) and attempts < min(MAX_ATTEMPTS, run.limits.attempts)
    if dropped and not again:
        instead = "" if valid else " Code wrote the comparison."
        run.note("dropped_claim", f"The catalogue didn't bear out {dropped} of the model's {proposed} claims.{instead}")
    comparison: Comparison = {
        "text": "\n".join(line for own in tables for line in _lines(own, claims, state["slate"])),
        "claims": claims,
        "table": table,
        "writer": "model" if valid else "code",
        "proposed": proposed,
        "dropped": dropped,
    }
    return {"answer": comparison, "attempts": attempts, "faults": merge_unique(faults), "again": again}


def _lines(table: ComparisonTable, claims: list[Claim], slate: list[str]) -> list[str]:
    """A citation is the item's place in the list, and the field."""
    places = {item: str(slate.index(item) + 1) for item in table}
    own = [claim for claim in claims if claim["item"] in table]
    cited = [f"{' '.join(claim['text'].split())} [{places[claim['item']]}: {claim['field']}]" for claim in own]
    heading = f"Of number{'s' * (len(table) > 1)} {join_words(list(places.values()))}:"
    return [heading, *cited] if cited else [f"{heading} no difference was found to cite."]


def _tables(state: SearchState, run: Run) -> list[ComparisonTable]:
    """One for each part: a tent's price says nothing of a stove's."""
    parts = [part for part in state["parts"] if part["items"] and run.options(Options).synthesise]
    tables = []
    for part in parts:
        required = [field for own in part["constraints"] + state["constraints"] for field in constraint_fields(own)]
        tables.append(
            build_comparison_table(run.engine, part["items"][: max(2, MAX_COMPARED_ITEMS // len(parts))], required)
        )
    return tables


def _whole(tables: list[ComparisonTable]) -> ComparisonTable:
    return {item: row for table in tables for item, row in table.items()}


def _names(run: Run, table: ComparisonTable) -> dict[str, str]:
    """Items that share a title are told apart by a letter."""
    seen: Counter[str] = Counter()
    names = {}
    for item, title in zip(table, (truncate(own, _NAME) for own in get_titles(run, table)), strict=True):
        names[item] = f"{title} ({chr(ord('a') + seen[title])})" if seen[title] else title
        seen[title] += 1
    return names
