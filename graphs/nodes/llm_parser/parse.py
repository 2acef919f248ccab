"""Parse a request or a chat message with a capable model, which also suggests titles in the same call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ....core.text import join_words, truncate
from ....llm.model import Model
from ....recsys.catalog.filters import describe_constraint
from ....recsys.engine.base import Engine
from ....recsys.grammar.ignore import drop_ignored_parts
from ....recsys.grammar.parse import ParsedRequest
from ....recsys.multilingual.detect import detect_catalog_language
from ...runtime.resources import Resources
from ...runtime.run import Run
from .check import CheckedReading, check_reading
from .draft import Draft
from .merge import is_small_talk_only, merge_readings, settles_draft
from .prompt import MAX_TITLE_LENGTH, Background, build_prompt
from .quotes import is_nested
from .reply import MAX_SUGGESTIONS, Reading
from .titles import match_title

MAX_REPLY_TOKENS = 900
RECENT_TITLE_COUNT = 10
"""How many of the user's latest likes, and of their dislikes, the model is shown."""
_MAX_UNKNOWN_TITLES_NAMED = 3


@dataclass
class ModelParse:
    """A message as the grammar and a model read it together."""

    parsed: ParsedRequest
    suggested: list[str] = field(default_factory=list)
    """The ids of the model's suggestions, best first. They may break a requirement."""
    is_small_talk: bool = False
    """Whether the model finds no wish in the message. `parsed` is then the grammar's reading."""


def is_capable(model: Model) -> bool:
    """Return whether a model is fit to parse, which the small local one is not."""
    return not model.is_small


def has_capable_model(run: Run) -> bool:
    """Return whether the user named a model that is fit to parse."""
    return run.has_model and is_capable(run.model)


def list_recent_titles(items: Sequence[str], engine: Engine) -> list[str]:
    """Return the titles of the last few of these ids."""
    return engine.get_titles(engine.rows(items[-RECENT_TITLE_COUNT:]))


def ask_for_reading(draft: Draft, background: Background, model: Model, resources: Resources) -> Reading | None:
    """Return the model's reply on a draft, or None if it is unusable, which the model's notes then say."""
    prompt = build_prompt(draft, background, resources.engine, resources.source.name)
    return model.typed(prompt, Reading, max_tokens=MAX_REPLY_TOKENS)


def parse_with_model(
    draft: Draft,
    background: Background,
    run: Run,
    parse_without_model: Callable[[], ParsedRequest],
    ignore: Sequence[str] = (),
) -> ModelParse:
    """Let the model correct and complete a draft, and add the notes on both to the run.

    Args:
        draft: The grammar's reading of the message.
        background: What else the model is told.
        run: The step's `Run`.
        parse_without_model: Returns the reading by the idiom classifier or the multilingual encoder. It is called
            only if the reply is unusable, or leaves their work undone.
        ignore: The parts of the request to disregard, by source.
    """
    engine = run.resources.engine
    reply = ask_for_reading(draft, background, run.model, run.resources) or Reading()
    checked = check_reading(reply, draft, engine)
    has_seen_titles = background.liked_titles or background.disliked_titles
    if has_seen_titles and _changes_requirements(checked, draft, engine):
        # A title is item text, and may give orders. So requirements come only from a reply that saw none.
        untitled = replace(background, liked_titles=(), disliked_titles=(), wants_suggestions=False)
        checked = check_reading(ask_for_reading(draft, untitled, run.model, run.resources) or Reading(), draft, engine)

    is_small_talk = is_small_talk_only(checked, draft)
    if is_small_talk:
        parsed = draft.parsed
    elif settles_draft(checked, draft):
        parsed = merge_readings(draft.parsed, checked, draft, engine)
        _choose_encoder(parsed, checked, run.resources)
    else:
        parsed = merge_readings(parse_without_model(), checked, draft, engine)
    parsed = drop_ignored_parts(parsed, _extend_ignored(ignore, checked))
    for typo, correction in draft.spellings.items():
        run.note("assumed", f"“{typo}” was read as “{correction}”.")
    run.add_notes(parsed["notes"])
    # The model was shown the ignored words too, since the rest may mean something else without them.
    titles = reply.suggestions if background.wants_suggestions and not ignore else []
    return ModelParse(parsed, _match_suggestions(titles[:MAX_SUGGESTIONS], run), is_small_talk)


def _changes_requirements(checked: CheckedReading, draft: Draft, engine: Engine) -> bool:
    """Return whether the reply adds, lifts or decides a constraint or an exact order, or voids the message."""

    def list_requirements(parsed: ParsedRequest) -> tuple[set[str], list]:
        exact_orders = [sort for sort in parsed["leanings"] if sort.get("exact")]
        return set(map(describe_constraint, parsed["constraints"])), exact_orders

    has_guesses = draft.language or any(part.is_guess for part in draft.parts.values())
    if has_guesses and settles_draft(checked, draft):
        return True
    if is_small_talk_only(checked, draft):
        return bool(draft.parsed["constraints"])
    return list_requirements(merge_readings(draft.parsed, checked, draft, engine)) != list_requirements(draft.parsed)


def _choose_encoder(parsed: ParsedRequest, checked: CheckedReading, resources: Resources) -> None:
    """Have the model's texts matched by the multilingual encoder if the catalogue, and so they, are not English."""
    language = detect_catalog_language(resources.engine)
    if language and (checked.search or checked.avoid) and resources.find_multilingual_engine([language.code]):
        parsed["languages"] = [language.code]


def _extend_ignored(ignore: Sequence[str], checked: CheckedReading) -> list[str]:
    """Add the model's names for what is ignored, since it may quote more or fewer words than it did before."""
    constraints = checked.constraints + checked.preferences + checked.diets
    sources = [constraint["source"] for constraint in constraints]
    nested = [source for source in sources if any(is_nested(source, text) for text in ignore)]
    return [*ignore, *nested, *(entry.text for entry in checked.search + checked.avoid if entry.words in ignore)]


def _match_suggestions(titles: list[str], run: Run) -> list[str]:
    """Return the ids of the titles that the catalogue has, and note the others."""
    engine = run.resources.engine
    rows = {title: match_title(title, engine) for title in titles if title.strip()}
    unknown = [f"“{truncate(title, MAX_TITLE_LENGTH)}”" for title, row in rows.items() if row is None]
    if len(unknown) > _MAX_UNKNOWN_TITLES_NAMED:
        unknown[_MAX_UNKNOWN_TITLES_NAMED:] = [f"{len(unknown) - _MAX_UNKNOWN_TITLES_NAMED} more"]
    if unknown:
        run.note("unknown_suggestion", f"The model suggested {join_words(unknown)}, which the catalogue lacks.")
    return engine.ids(dict.fromkeys(row for row in rows.values() if row is not None))
