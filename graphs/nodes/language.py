"""Parse a request or a standing rule that is not in English."""

import shlex
from pathlib import Path

from ...recsys.data.import_store import ImportStore
from ...recsys.grammar.parse import ParsedRequest, parse_request
from ...recsys.multilingual.detect import detect_language
from ...recsys.multilingual.engine import MAX_ITEMS_EMBEDDED_ON_DEMAND
from ...recsys.multilingual.parse import parse_foreign_request
from ..runtime.resources import Resources


def parse_if_foreign(request: str, resources: Resources) -> ParsedRequest | None:
    """Return the parse of a request in another language, or None if it is in English.

    If there is text to match, the parse has the `languages` by which later steps get the multilingual engine.

    Raises:
        RecgraphError: The multilingual encoder can't be loaded.
    """
    engine = resources.engine
    language = detect_language(request, engine)
    if not language:
        return None
    parsed = parse_foreign_request(request, language, engine.vocabulary, resources.multilingual_encoder)
    if not parsed["query"] and not parsed["avoid"]:
        return parsed
    if resources.find_multilingual_engine([language.code]):
        parsed["languages"] = [language.code]
    else:
        parsed["notes"][-1]["message"] += (
            f" Its other words were matched as if they were English, since a catalogue of over "
            f"{MAX_ITEMS_EMBEDDED_ON_DEMAND:,} items is not embedded on demand. To embed it, run: "
            f"{_format_import_command(resources)}"
        )
    return parsed


def parse_rule(rule: str, resources: Resources) -> ParsedRequest:
    """Parse a standing rule in any language."""
    engine = resources.engine
    if language := detect_language(rule, engine):
        return parse_foreign_request(rule, language, engine.vocabulary, resources.multilingual_encoder, standing=True)
    return parse_request(rule, engine.vocabulary, standing=True, judge=resources.judge_polarity)


def _format_import_command(resources: Resources) -> str:
    name = resources.source.name
    if ImportStore.find(resources.settings.home, name):
        return f"recgraph data import --name {name} --multilingual"
    path = shlex.quote(name) if Path(name).exists() else "PATH"
    return f"recgraph data import {path} --name NAME --multilingual"
