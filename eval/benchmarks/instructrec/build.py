"""`recgraph data instruct`: builds a set like InstructRec from any data with reviews or descriptions."""

import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import polars as pl
from tqdm import tqdm  # type: ignore[import-untyped]

from ....core.errors import RecgraphError
from ....core.hashing import hash_text
from ....core.notes import note
from ....graphs.context import Context
from ....graphs.runtime.resources import Resources
from ....graphs.state import add_usage
from ....recsys.catalog.catalog import Catalog
from ....recsys.catalog.interactions import Interactions
from ....recsys.data.dataset import Dataset
from ....recsys.data.sources import DataSource
from ...spec.splits import hold_out_pairs
from .adverts import sample_catalog_advert
from .dataset import (
    INSTRUCTIONS_FILE,
    Entry,
    InstructionFile,
    Recipe,
    SetManifest,
    check_output_folder,
    read_set_manifest,
    write_instruction_set,
)
from .generator import DROP_REASONS, InstructionGenerator

MAX_INITIAL_DROPS = 30
"""The build gives up if the model's first instructions, this many, are all dropped."""


def build_instruction_set(
    context: Context, out: Path, limit: int | None = None, adverts: str | None = None
) -> SetManifest:
    """Have a model write an instruction for each user's last item, and save the set.

    Args:
        context: Names the data, the model and the seed.
        out: A new or empty folder. One that already holds this very set is left alone.
        limit: Users are tried in a seeded order until this many are kept. None tries them all.
        adverts: Data of another domain, from which each user's advert is drawn.

    Returns:
        The set's manifest.

    Raises:
        RecgraphError: If there is no model, the data is unsuitable, `out` is in use, or no
            instruction is kept.
    """
    resources = Resources(context)
    out = out.expanduser().resolve()
    if not resources.allows_model:
        raise RecgraphError("Writing instructions needs a model, and the model is 'none'. Name one with --model.")
    resources.check_model()
    source = resources.source
    advert_source = None
    if adverts:
        advert_source = Resources(replace(context, data=adverts)).source
        if advert_source.name == source.name:
            raise RecgraphError("--adverts names the data itself. Give data from another domain, or leave it out.")

    dataset = resources.engine.dataset
    held_out = _select_last_interactions(dataset, source)
    recipe = Recipe(
        data=source.name,
        fingerprint=hash_text(dataset.catalog.fingerprint + dataset.interactions.frame.write_csv()),
        model=resources.required_model_name,
        seed=context.seed,
        limit=limit,
        adverts=advert_source.name if advert_source else None,
    )
    if (out / INSTRUCTIONS_FILE).exists():
        return _read_matching_manifest(out, recipe)

    check_output_folder(out)
    advert_catalog = Resources(replace(context, data=adverts)).engine.catalog if advert_source else None
    contents = _generate_instructions(resources, dataset, held_out, recipe, advert_catalog)
    write_instruction_set(out, _build_training_data(dataset, held_out), contents)
    return contents.about


def _select_last_interactions(dataset: Dataset, source: DataSource) -> pl.DataFrame:
    """Return the `user`, `row` and `text` of the last interaction of each user with two items or more."""
    frame = dataset.interactions.frame
    if not (frame["text"].count() or dataset.catalog.prose_columns):
        raise RecgraphError(
            f"{source.name} has neither reviews nor descriptions to write instructions from. "
            "Add a review column to its interactions, or a description column to its items."
        )
    eligible = frame.filter(pl.col("row").n_unique().over("user") > 1)
    if eligible.is_empty():
        raise RecgraphError(
            f"{source.name} has no user with two items, one for a history and one to hold out. Add interactions."
        )
    ordered = eligible.sort(pl.col("time").fill_null(0), maintain_order=True)
    return ordered.unique("user", keep="last", maintain_order=True).select("user", "row", "text")


def _build_training_data(dataset: Dataset, held_out: pl.DataFrame) -> Dataset:
    frame = hold_out_pairs(dataset, held_out.select("user", "row")).interactions.frame
    interactions = Interactions(frame.drop("rating"), len(dataset.catalog))
    return Dataset(dataset.catalog, interactions, synthetic=dataset.synthetic)


def _read_matching_manifest(out: Path, recipe: Recipe) -> SetManifest:
    """Return the manifest of the set in `out`, or raise if another recipe made it."""
    manifest = read_set_manifest(out)
    for name, wanted in recipe:
        stored = getattr(manifest.recipe, name)
        if stored != wanted:
            raise RecgraphError(
                f"{out} holds another set, whose {name} is {stored} and not {wanted}. Give a new folder as --out."
            )
    return manifest


def _generate_instructions(
    resources: Resources,
    dataset: Dataset,
    held_out: pl.DataFrame,
    recipe: Recipe,
    advert_catalog: Catalog | None,
) -> InstructionFile:
    seed = recipe.seed
    generator = InstructionGenerator(dataset.catalog, seed)
    queue = sorted(held_out.iter_rows(), key=lambda last: random.Random(f"order {seed} {last[0]}").random())
    wanted = min(recipe.limit or len(queue), len(queue))
    entries: list[Entry] = []
    dropped: list[dict[str, str]] = []
    drop_counts = Counter[str]()
    notes = list(dataset.notes)
    usage: dict[str, float] = {}

    # Unlike rich, tqdm draws into a log file too, and a run can take hours.
    with tqdm(total=wanted, desc="Writing instructions", unit="user") as progress:
        for user, row, review in queue:
            model = resources.model(resources.memory(user).cache_owner, resources.guard_writes(user))
            target = dataset.catalog.ids[row]
            draft = generator.draft_instruction(model, user, row, review)
            usage = add_usage(usage, dict(model.usage))
            notes += [model_note for model_note in model.notes if model_note not in notes]
            if draft.drop_reason:
                drop_counts[draft.drop_reason] += 1
                dropped.append(
                    {"user": user, "target": target, "instruction": draft.instruction, "why": draft.drop_reason}
                )
                progress.set_postfix(dropped=len(dropped))
            else:
                advert = sample_catalog_advert(advert_catalog, user, seed) if advert_catalog else None
                entries.append(Entry(user, target, draft.instruction, draft.persona, advert=advert))
                progress.update()
            model_failures = len(dropped) - drop_counts["no_text"]
            if len(entries) == wanted or (not entries and model_failures >= MAX_INITIAL_DROPS):
                break

    if not entries:
        commonest_reason, _ = drop_counts.most_common(1)[0]
        raise RecgraphError(
            f"No instruction was kept of {len(dropped):,} tried; most often, {DROP_REASONS[commonest_reason]}. "
            "Try another model, or data with fuller reviews."
        )
    if recipe.limit and len(entries) < recipe.limit:
        message = f"The data ran out of users at {len(entries):,} of the {recipe.limit:,} asked."
        notes.append(note("few_users", message))
    manifest = SetManifest(
        recipe=recipe,
        users=len(queue),
        tried=len(entries) + len(dropped),
        kept=len(entries),
        dropped={reason: drop_counts[reason] for reason in DROP_REASONS},
        usage=usage,
        notes=notes,
    )
    return InstructionFile(about=manifest, entries=entries, dropped=dropped)
