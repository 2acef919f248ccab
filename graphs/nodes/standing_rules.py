"""Parse a user's standing rules, and keep each parse in its entry until something that it depends on changes."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import cache
from importlib.metadata import version
from typing import Any, cast

from ...core.errors import DatabaseError
from ...core.hashing import hash_json
from ...llm.model import Model
from ...memory.user import RuleParse, RuleReading, StoredEntry, UserMemory
from ...recsys.catalog.filters import constraint_fields, constraint_values, flatten_constraint
from ...recsys.grammar.parse import ParsedRequest
from ...recsys.grammar.quantities.dates import may_be_relative
from ..runtime.resources import NO_DATA, Resources
from .live_names import LiveNames
from .llm_parser.rules import apply_rule_reading, identify_reader, update_rule_reading
from .rule_lapses import list_checks, note_lapses, note_unenforced


class RuleParser:
    """Parses standing rules for one snapshot of a data set.

    Args:
        resources: The data set.
        model: The model that the user named, if any. Without a capable one, a stored reading still applies.
    """

    def __init__(self, resources: Resources, model: Model | None) -> None:
        self._resources = resources
        self._model = model
        self._catalog = resources.engine.catalog
        self._reader = identify_reader(resources, model)
        self._live_names = LiveNames(self._catalog)
        self._is_listing = resources.source.name == NO_DATA
        settings = resources.settings
        recipe = [_get_release(), self._catalog.base.fingerprint, self._catalog.column_types]
        self._recipe = hash_json([recipe, settings.polarity_model, settings.multilingual_encoder])

    def parse_all(self, rules: Sequence[StoredEntry], memory: UserMemory) -> list[ParsedRequest]:
        """Return what each rule enforces, and store the parses and readings that are new.

        Raises:
            ModelError: The model had to be asked, and can't be reached.
        """
        updated_rules = []
        try:
            for rule in rules:
                updated_rules.append(self.update(rule))
        finally:
            changed = [updated for updated, rule in zip(updated_rules, rules, strict=False) if updated != rule]
            if self._is_listing:  # the next list has other items, so only a model's reading is of use to it
                changed = _keep_new_readings(changed, rules)
            with suppress(DatabaseError):  # the answer is the same, and the next request parses again
                memory.update_rules(changed)
        return [get_parsed(rule) for rule in updated_rules]

    def update(self, rule: StoredEntry) -> StoredEntry:
        """Return the rule's entry with a `parse`, and any `reading`, that is up to date."""
        text = rule["text"]
        stored = rule.get("parse")
        reading = rule.get("reading")
        is_current = stored and stored["key"] == self._compute_key(text, reading, stored["parsed"])
        if stored and is_current and self._reader in ("", stored["reader"]):
            return rule

        reading, is_read = update_rule_reading(text, reading, self._resources, self._model)
        parsed = apply_rule_reading(text, reading, self._resources)
        checks = list_checks(parsed, self._catalog)
        if not self._is_listing:
            earlier_checks = stored["checks"] if stored else []
            lapses = note_lapses(text, earlier_checks, parsed, self._catalog, has_reading=bool(reading))
            if lapses:
                checks = earlier_checks
            parsed["notes"] = parsed["notes"] + (lapses or note_unenforced(text, parsed))
        key = self._compute_key(text, reading, parsed)
        parse = RuleParse(key=key, reader=self._reader if is_read else "", parsed=parsed, checks=checks)
        updated: StoredEntry = {**rule, "parse": parse}
        if reading:
            updated["reading"] = reading
        return updated

    def _compute_key(self, text: str, reading: RuleReading | None, parsed: Any) -> str:
        """Hash all that a parse depends on."""
        catalog = self._catalog
        parts: list[object] = [self._recipe, text, self._live_names.compute_digest(text)]
        if may_be_relative(text):
            parts.append(date.today().isoformat())
        if reading:  # a model may mean a value that the rule doesn't name
            parts += [reading, [len(catalog.rows_by_value[name]) for name in catalog.facet_columns]]
        # "Cheaper than the Luna" follows that item's price.
        if named_rows := [catalog.rows[item] for item in parsed["liked"] + parsed["disliked"] if item in catalog.rows]:
            for name in _list_numeric_fields(parsed):
                parts.append([str(catalog.read_state(row).cells.get(name)) for row in named_rows])
        return hash_json(parts)


def get_parsed(rule: StoredEntry) -> ParsedRequest:
    """Return what a rule enforces, given the entry that `RuleParser.update` returned."""
    return cast(ParsedRequest, rule["parse"]["parsed"])


def _keep_new_readings(changed: list[StoredEntry], rules: Sequence[StoredEntry]) -> list[StoredEntry]:
    readings = {rule["id"]: rule.get("reading") for rule in rules}
    return [rule for rule in changed if rule.get("reading") != readings[rule["id"]]]


def _list_numeric_fields(parsed: ParsedRequest) -> list[str]:
    parts = [part for constraint in parsed["constraints"] for part in flatten_constraint(constraint)]
    numeric = [part for part in parts if not all(isinstance(value, str) for value in constraint_values(part))]
    return [name for part in numeric for name in constraint_fields(part)]


@cache
def _get_release() -> str:
    return version("recgraph")
