"""Parse a standing rule with a capable model once, and keep the reply beside the rule.

What is stored is the reply, and code checks it anew at each use, so that it follows the catalogue's items.
"""

from datetime import date

from pydantic import ValidationError

from ....core.hashing import hash_json
from ....core.notes import note
from ....llm.model import Model
from ....llm.registry import default_model
from ....memory.user import Entry, RuleReading, UserMemory
from ....recsys.grammar.parse import ParsedRequest
from ....recsys.grammar.quantities.dates import may_be_relative
from ...runtime.resources import NO_DATA, Resources
from ..language import parse_rule
from .check import check_reading
from .draft import Draft, build_draft
from .merge import merge_readings, settles_draft
from .parse import ask_for_reading, is_capable
from .prompt import INSTRUCTIONS, Background
from .quotes import overlaps
from .reply import Reading


def parse_stored_rule(entry: Entry, memory: UserMemory, resources: Resources, model: Model | None) -> ParsedRequest:
    """Return what a rule enforces. A capable model reads it first, unless its stored reading is up to date.

    Args:
        entry: The rule.
        memory: Where a new reading is stored.
        resources: The data set.
        model: The model that the user named, if any. Without a capable one, a stored reading still applies.

    Raises:
        ModelError: The model had to be asked, and can't be reached.
    """
    reading = update_rule_reading(entry["text"], entry.get("reading"), resources, model)
    store_rule_reading(entry, reading, memory, resources)
    return apply_rule_reading(entry["text"], reading, resources)


def may_parse_rules(resources: Resources) -> bool:
    """Return whether a model is named, other than the small default, which need not be loaded to tell."""
    name = resources.model_name
    is_default = name.startswith("local:") and name == default_model()  # finding the device imports torch
    return resources.has_model and not is_default


def store_rule_reading(entry: Entry, reading: RuleReading | None, memory: UserMemory, resources: Resources) -> None:
    """Store a reading if it is new. If the rule was erased meanwhile, erase the cached reply that quotes it."""
    if not reading or reading == entry.get("reading"):
        return
    is_stored = memory.set_rule_reading(entry, reading)
    if not is_stored and resources.source.name != NO_DATA:  # a platform's list also borrows rules of other data
        resources.replies.forget(memory.cache_owner)


def update_rule_reading(
    rule: str, stored: RuleReading | None, resources: Resources, model: Model | None
) -> RuleReading | None:
    """Return a new reading if the model, the prompt or the columns differ from the stored one's, and else that."""
    if not model or not is_capable(model):
        return stored
    draft = build_draft(rule, resources.engine, standing=True)
    columns = _hash_columns(draft, resources)
    name = resources.model_name
    prompt = hash_json([INSTRUCTIONS, Reading.model_json_schema()])
    if draft.is_plain or (stored and (stored["model"], stored["prompt"], stored["columns"]) == (name, prompt, columns)):
        return stored
    reply = ask_for_reading(draft, Background(), model, resources)
    if not reply:
        return stored
    return {"model": name, "prompt": prompt, "columns": columns, "reply": reply.model_dump(exclude={"suggestions"})}


def apply_rule_reading(rule: str, reading: RuleReading | None, resources: Resources) -> ParsedRequest:
    """Return the rule as the grammar and a model's reading, if there is one, parse it together."""
    if not reading:
        return parse_rule(rule, resources)
    engine = resources.engine
    draft = build_draft(rule, engine, standing=True)
    try:
        reply = Reading.model_validate(reading["reply"])
    except ValidationError:  # another release wrote it
        parsed = parse_rule(rule, resources)
        parsed["notes"].append(
            note("not_checked", f"The stored reading of “{rule}” can't be used. Add the rule again.")
        )
        return parsed
    if reading["columns"] != _hash_columns(draft, resources):
        reply.wrong = []  # the grammar's parts may have other numbers now
        if may_be_relative(rule):
            _drop_dated_filters(reply, draft, resources)
    checked = check_reading(reply, draft, engine)
    base = draft.parsed if settles_draft(checked, draft) else parse_rule(rule, resources)
    return merge_readings(base, checked, draft, engine)


def _drop_dated_filters(reply: Reading, draft: Draft, resources: Resources) -> None:
    """Drop the times that a model worked out on another day. Those that the grammar can't work out become unread."""
    names = {column.name for column in resources.engine.vocabulary.time_columns}
    for entry in list(reply.filters):
        columns = {
            column for conditions in entry.alternatives for condition in conditions for column in condition.columns
        }
        if columns & names and may_be_relative(entry.words):
            reply.filters.remove(entry)
            if not any(overlaps(entry.words, part.source) for part in draft.parts.values()):
                reply.unread.append(entry.words)


def _hash_columns(draft: Draft, resources: Resources) -> str:
    """Hash the columns, their closed sets of values, and the grammar's reading of the rule by them."""
    catalog = resources.engine.catalog
    # A platform's lists share their columns, but each has other values.
    facets = [] if resources.source.name == NO_DATA else catalog.facet_columns
    values = {name: sorted(catalog.rows_by_value[name]) for name in facets}
    recipe = [catalog.column_types, values, [[part.source, part.label] for part in draft.parts.values()]]
    if resources.engine.vocabulary.time_columns and may_be_relative(draft.text):
        recipe.append(date.today().isoformat())  # "from the last month" means other days tomorrow
    return hash_json(recipe)
