"""What each trained model of a data set has not learned, and whether it is time to train it again."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from typing_extensions import TypedDict

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ...memory.lesson_store import LessonStore
from ...recsys.engine.base import Engine
from ...recsys.rankers.registry import SEQUENCE_MODELS
from ..blocks.experience_replay import are_lessons_of_this_data
from ..registry import TRAINABLE_AGENTS

DUE_SHARE = 0.1
"""Training is due once this share of the items, or of the interactions, is new to a model."""


class TrainedModel(TypedDict):
    name: str
    """What `recgraph train` calls it."""
    serves: bool
    """False if it is of other data, and so is set aside."""
    new_items: int | None
    """None where the model's record doesn't tell."""
    new_interactions: int | None
    """The same. It is a net count, so interactions that were removed since hide as many new ones."""
    is_due: bool


def describe_trained_models(engine: Engine) -> tuple[list[TrainedModel], list[Note]]:
    """Compare the data set's trained models with its data. No network or index is loaded.

    Returns:
        Each model that is trained, and a note on each that is due or can't be read.
    """
    describers: dict[str, Any] = {
        **dict.fromkeys(SEQUENCE_MODELS, _describe_sequence_model),
        "igd": _describe_igd,
        **dict.fromkeys(TRAINABLE_AGENTS, _describe_agent),
    }
    models = []
    notes = []
    for name, describe in describers.items():
        try:
            model = describe(name, engine)
        except RecgraphError as error:
            notes.append(note("training_due", str(error)))
            continue
        if model:
            models.append(model)
            if model["is_due"]:
                notes.append(note("training_due", format_trained_model(model)))
    return models, notes


def format_trained_model(model: TrainedModel) -> str:
    """Return a sentence on what a model has not learned, and the command to run if training is due."""
    name = model["name"]
    if not model["serves"]:
        reset = " --reset" if name in TRAINABLE_AGENTS else ""
        return f"{name} was trained on other data, and is not used. Run `recgraph train {name}{reset}`."
    counts = " and ".join(_format_counts(model))
    if model["is_due"]:
        return f"{name} has not learned {counts or 'the latest data'}. Run `recgraph train {name}` again."
    if counts:
        return f"{name} has not learned {counts}. Training is not due yet."
    return f"{name} is up to date."


def _format_counts(model: TrainedModel) -> Iterator[str]:
    for count, noun in ((model["new_interactions"], "interaction"), (model["new_items"], "item")):
        if count:
            yield f"{count:,} new {noun}{'' if count == 1 else 's'}"


def _describe_sequence_model(name: str, engine: Engine) -> TrainedModel | None:
    model = engine.rankers.read_model(name)
    if model is None:
        return None
    rows = engine.dataset.interactions.source_frame["row"].to_numpy()
    counts = np.bincount(rows, minlength=len(engine.catalog))
    is_added = model.added_mask
    is_added[engine.catalog.hidden_rows] = False
    new_interactions = int((counts - model.training_counts).clip(min=0).sum())
    return _summarize(name, engine, model.is_of_this_data, int(is_added.sum()), new_interactions)


def _describe_igd(name: str, engine: Engine) -> TrainedModel | None:
    folder = engine.igd_models.default_folder
    if not folder.record_path.exists():
        return None
    record = folder.read_record()
    new_items = max(len(engine.catalog.rows) - record.trie.titles - record.trie.left_out, 0)
    learned_count = record.interactions
    if record.data == engine.igd_models.fingerprint:
        learned_count = len(engine.dataset.base.interactions)
    if learned_count is None:
        return TrainedModel(name=name, serves=True, new_items=new_items, new_interactions=None, is_due=True)
    return _summarize(name, engine, True, new_items, max(len(engine.dataset.interactions) - learned_count, 0))


def _describe_agent(name: str, engine: Engine) -> TrainedModel | None:
    """Count what the users that an agent has learned from did after their last lesson."""
    store = LessonStore(engine.models_dir / f"{name}.sqlite")
    pairs = store.trained_pairs()
    if not pairs:
        return None
    new_count = 0
    for user in {user for user, _ in pairs}:
        for item in reversed(engine.ids(engine.dataset.interactions.history(user).rows)):
            if (user, item) in pairs:
                break
            new_count += 1
    serves = are_lessons_of_this_data(store, engine)
    is_due = not serves or new_count >= DUE_SHARE * (len(pairs) + new_count)
    return TrainedModel(name=name, serves=serves, new_items=None, new_interactions=new_count, is_due=is_due)


def _summarize(name: str, engine: Engine, serves: bool, new_items: int, new_interactions: int) -> TrainedModel:
    item_share = new_items / len(engine.catalog)
    interaction_share = new_interactions / max(len(engine.dataset.interactions), 1)
    is_due = not serves or max(item_share, interaction_share) >= DUE_SHARE
    return TrainedModel(name=name, serves=serves, new_items=new_items, new_interactions=new_interactions, is_due=is_due)
