"""Parse a standing rule with a capable model once, and keep the reply beside the rule.

What is stored is the reply, and code checks it anew whenever the rule is parsed, so that it follows the catalogue.
"""

from datetime import date

from pydantic import ValidationError

from ....core.hashing import hash_json
from ....core.notes import note
from ....llm.model import Model
from ....llm.registry import default_model
from ....memory.user import RuleReading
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


def may_parse_rules(resources: Resources) -> bool:
    """Return whether a model is named, other than the small default, which need not be loaded to tell."""
    name = resources.model_name
    is_default = name.startswith("local:") and name == default_model()  # finding the device imports torch
    return resources.has_model and not is_default


def identify_reader(resources: Resources, model: Model | None) -> str:
    """Return a hash of the model and the prompt that would read a rule, or "" if the model is not capable."""
    if not model or not is_capable(model):
        return ""
    return hash_json([resources.model_name, _hash_prompt()])


def update_rule_reading(
    rule: str, stored: RuleReading | None, resources: Resources, model: Model | None
) -> tuple[RuleReading | None, bool]:
    """Return a new reading if the model, the prompt or the columns differ from the stored one's, and else that.

    Returns:
        The reading, and whether the model is done with the rule: it has read it, or need not.

    Raises:
        ModelError: The model had to be asked, and can't be reached.
    """
    if not model or not is_capable(model):
        return stored, False
    draft = build_draft(rule, resources.engine, standing=True)
    columns = _hash_columns(draft, resources)
    name = resources.model_name
    prompt = _hash_prompt()
    if draft.is_plain or (stored and (stored["model"], stored["prompt"], stored["columns"]) == (name, prompt, columns)):
        return stored, True
    reply = ask_for_reading(draft, Background(), model, resources)
    if not reply:
        return stored, False
    return RuleReading(
        model=name, prompt=prompt, columns=columns, reply=reply.model_dump(exclude={"suggestions"})
    ), True


def _hash_prompt() -> str:
    return hash_json([INSTRUCTIONS, Reading.model_json_schema()])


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
