"""Write the comparison: code builds a table, a model words claims about it, and code keeps those that it supports."""

from collections import Counter
from typing import Annotated, Any

from pydantic import BaseModel, Field, create_model

from ....core.text import join_words, truncate
from ....recsys.catalog.filters import constraint_fields
from ...blocks.candidates import build_prompt, describe_request, get_titles, merge_unique
from ...runtime.run import Run, Update, step
from . import prompts
from .state import Claim, Comparison, Options, SearchState
from .table import ComparisonTable, build_comparison_table, find_claim_error, write_contrast_claims

MAX_COMPARED_ITEMS = 4
"""How many items are compared for a request with one part. With more parts, each has two."""
MAX_CLAIMS = 8
MAX_ATTEMPTS = 2
_MAX_NAME_LENGTH = 40
_OVERHEAD_TOKENS_PER_CLAIM = 96


@step
def draft_claims(state: SearchState, run: Run) -> Update:
    """Have the model write claims about the table's cells."""
    table = _merge_tables(_build_part_tables(state, run))
    fields = merge_unique(*table.values())
    if not (run.has_model and fields):
        return {"draft": []}
    names = _name_items(run, table)
    lines = []
    for item, row in table.items():
        cells = [f"{field}: {', '.join(values)}" for field, values in row.items()]
        lines.append(f"{names[item]}. {'. '.join(cells)}")
    sections = {
        "table": lines,
        **describe_request(state),
        "request": state["standalone"],
        "you_got_wrong": state["faults"],
    }
    max_length = run.limits.text
    max_claims = min(MAX_CLAIMS, run.limits.shown)
    schema = _build_claims_schema(list(names.values()), fields, max_length, max_claims)
    max_tokens = max_claims * (_OVERHEAD_TOKENS_PER_CLAIM + max_length)
    prompt = build_prompt(prompts.SYNTHESIZE, sections)
    reply = run.model.typed(prompt, schema, max_tokens=max_tokens, attempt=state["attempts"])
    if not reply:
        return {"draft": []}
    id_by_name = {name: item for item, name in names.items()}
    claims = reply.model_dump()["claims"]
    return {"draft": [{**claim, "item": id_by_name.get(claim["item"], claim["item"])} for claim in claims]}


def _build_claims_schema(names: list[str], fields: list[str], max_length: int, max_claims: int) -> type[BaseModel]:
    claim_type = create_model(
        "Claim",
        item=_make_lenient_enum(names),
        field=_make_lenient_enum(fields),
        value=Annotated[str, Field(min_length=1, max_length=max_length)],
        text=Annotated[str, Field(min_length=1, max_length=2 * max_length)],
    )
    length = Field(min_length=1, max_length=max_claims)
    return create_model("Claims", claims=(list[claim_type], length))  # type: ignore[valid-type]


def _make_lenient_enum(values: list[str]) -> Any:
    """Return a type that lists the values but accepts any text, so that a stray value loses only its own claim."""
    return Annotated[str, Field(json_schema_extra={"enum": [*values]})]


@step
def check_claims(state: SearchState, run: Run) -> Update:
    """Keep the claims that the table supports, and ask again if any were dropped.

    A revision replaces the first attempt unless it has fewer valid claims. If no claim is valid, code writes its own.
    """
    part_tables = _build_part_tables(state, run)
    if not part_tables:
        return {"again": False}
    table = _merge_tables(part_tables)
    names = _name_items(run, table)
    faults = []
    valid_claims = {}
    for claim in state["draft"]:
        if fault := find_claim_error(claim, run.engine, table, names):
            faults.append(fault)
        else:
            valid_claims[claim["item"], claim["field"], claim["value"]] = claim
    claims = list(valid_claims.values())
    proposed = len(state["draft"])
    dropped = len(faults)
    if previous := state["answer"]:
        proposed += previous["proposed"]
        dropped += previous["dropped"]
        if previous["writer"] == "model" and len(previous["claims"]) > len(claims):
            claims = previous["claims"]

    is_by_model = bool(claims)
    if not is_by_model:
        for part_table in part_tables:
            claims += write_contrast_claims(run.engine, part_table, names, MAX_CLAIMS // len(part_tables))
    attempts = state["attempts"] + 1
    again = bool(faults) and attempts < min(MAX_ATTEMPTS, run.limits.attempts)
    if dropped and not again:
        message = f"The catalogue didn't bear out {dropped} of the model's {proposed} claims."
        if not is_by_model:
            message += " Code wrote the comparison."
        run.note("dropped_claim", message)
    comparison: Comparison = {
        "text": "\n".join(_format_claims(part_table, claims, state["slate"]) for part_table in part_tables),
        "claims": claims,
        "table": table,
        "writer": "model" if is_by_model else "code",
        "proposed": proposed,
        "dropped": dropped,
    }
    return {"answer": comparison, "attempts": attempts, "faults": merge_unique(faults), "again": again}


def _format_claims(table: ComparisonTable, claims: list[Claim], slate: list[str]) -> str:
    """Write the claims about one table's items under a heading. Each cites its item's rank and its field."""
    ranks = {item: str(slate.index(item) + 1) for item in table}
    noun = "numbers" if len(table) > 1 else "number"
    heading = f"Of {noun} {join_words(list(ranks.values()))}:"
    lines = []
    for claim in claims:
        if claim["item"] in table:
            text = " ".join(claim["text"].split())
            lines.append(f"{text} [{ranks[claim['item']]}: {claim['field']}]")
    if not lines:
        return f"{heading} no difference was found to cite."
    return "\n".join([heading, *lines])


def _build_part_tables(state: SearchState, run: Run) -> list[ComparisonTable]:
    """Build a table for each part that found items, since a tent's price says nothing of a stove's."""
    if not run.options(Options).synthesise:
        return []
    parts = [part for part in state["parts"] if part["items"]]
    tables = []
    for part in parts:
        ids = part["items"][: max(2, MAX_COMPARED_ITEMS // len(parts))]
        constraints = part["constraints"] + state["constraints"]
        constrained_fields = [field for constraint in constraints for field in constraint_fields(constraint)]
        tables.append(build_comparison_table(run.engine, ids, constrained_fields))
    return tables


def _merge_tables(tables: list[ComparisonTable]) -> ComparisonTable:
    return {item: row for table in tables for item, row in table.items()}


def _name_items(run: Run, table: ComparisonTable) -> dict[str, str]:
    """Return a short name for each item's id. A title that comes again gets a letter: (b), (c) and so on."""
    title_counts: Counter[str] = Counter()
    names = {}
    for item, full_title in zip(table, get_titles(run, table), strict=True):
        title = truncate(full_title, _MAX_NAME_LENGTH)
        names[item] = title
        if title_counts[title]:
            letter = chr(ord("a") + title_counts[title])
            names[item] = f"{title} ({letter})"
        title_counts[title] += 1
    return names
