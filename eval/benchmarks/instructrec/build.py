"""`recgraph data instruct`: a set like InstructRec, from any data with reviews or descriptions."""

import hashlib
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import polars as pl
from tqdm import tqdm  # type: ignore[import-untyped]

from ....core.errors import RecgraphError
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
    About,
    Entry,
    InstructionFile,
    Recipe,
    check_output_folder,
    read_set_manifest,
    write_instruction_set,
)
from .generator import DROP_REASONS, InstructionGenerator

MAX_INITIAL_DROPS = 30
"""If the model's first so many instructions are all dropped, the rest will be too."""


def build_instruction_set(context: Context, out: Path, limit: int | None = None, adverts: str | None = None) -> About:
    """Users are tried in a seeded order until `limit` are kept. A folder that holds this very set is left alone."""
    resources, out = Resources(context), out.expanduser().resolve()
    if not resources.has_model:
        raise RecgraphError("Writing instructions needs a model, and the model is 'none'. Name one with --model.")
    resources.check_model()
    source = resources.source
    other = Resources(replace(context, data=adverts)).source if adverts else None
    if other and other.name == source.name:
        raise RecgraphError("--adverts names the data itself. Give data from another domain, or leave it out.")
    dataset = source.load()
    lasts = _last_interactions(dataset, source)
    recipe = Recipe(
        data=source.name,
        fingerprint=_fingerprint(dataset),
        model=resources.model_name,
        seed=context.seed,
        limit=limit,
        adverts=other.name if other else None,
    )
    if (out / INSTRUCTIONS_FILE).exists():
        return _finished(out, recipe)
    check_output_folder(out)
    contents = _instruct(resources, dataset, lasts, recipe, other.load().catalog if other else None)
    write_instruction_set(out, _training(dataset, lasts), contents)
    return contents.about


def _last_interactions(dataset: Dataset, source: DataSource) -> pl.DataFrame:
    """The `user`, `row` and `text` of each user's last interaction, if they have met another item before it."""
    frame = dataset.interactions.frame
    if not (frame["text"].count() or dataset.catalog.prose_columns):
        raise RecgraphError(
            f"{source.name} has neither reviews nor descriptions to write instructions from. "
            "Add a review column to its interactions, or a description column to its items."
        )
    ordered = frame.filter(pl.col("row").n_unique().over("user") > 1).sort(
        pl.col("time").fill_null(0), maintain_order=True
    )
    if ordered.is_empty():
        raise RecgraphError(
            f"{source.name} has no user with two items, one for a history and one to hold out. Add interactions."
        )
    return ordered.unique("user", keep="last", maintain_order=True).select("user", "row", "text")


def _training(dataset: Dataset, lasts: pl.DataFrame) -> Dataset:
    frame = hold_out_pairs(dataset, lasts.select("user", "row")).interactions.frame
    interactions = Interactions(frame.drop("rating"), len(dataset.catalog))
    return Dataset(dataset.catalog, interactions, synthetic=dataset.synthetic)


def _fingerprint(dataset: Dataset) -> str:
    content = dataset.catalog.fingerprint + dataset.interactions.frame.write_csv()
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def _finished(out: Path, recipe: Recipe) -> About:
    about = read_set_manifest(out)
    for name, wanted in recipe:
        if (found := getattr(about.recipe, name)) != wanted:
            raise RecgraphError(
                f"{out} holds another set, whose {name} is {found} and not {wanted}. Give a new folder as --out."
            )
    return about


def _instruct(
    resources: Resources, dataset: Dataset, lasts: pl.DataFrame, recipe: Recipe, adverts: Catalog | None
) -> InstructionFile:
    generator, seed = InstructionGenerator(dataset.catalog, recipe.seed), recipe.seed
    queue = sorted(lasts.iter_rows(), key=lambda last: random.Random(f"order {seed} {last[0]}").random())
    wanted = min(recipe.limit or len(queue), len(queue))
    entries: list[Entry] = []
    dropped: list[dict[str, str]] = []
    reasons, notes, usage = Counter[str](), list(dataset.notes), dict[str, float]()
    # Unlike rich, tqdm draws into a log file too, and a run can take hours.
    with tqdm(total=wanted, desc="Writing instructions", unit="user") as bar:
        for user, row, review in queue:
            model, target = resources.model(resources.memory(user).cache_owner), dataset.catalog.ids[row]
            draft = generator.draft_instruction(model, user, row, review)
            usage = add_usage(usage, dict(model.usage))
            notes += [new for new in model.notes if new not in notes]
            if draft.drop_reason:
                reasons[draft.drop_reason] += 1
                dropped.append(
                    {"user": user, "target": target, "instruction": draft.instruction, "why": draft.drop_reason}
                )
                bar.set_postfix(dropped=len(dropped))
            else:
                advert = sample_catalog_advert(adverts, user, seed) if adverts else None
                entries.append(Entry(user, target, draft.instruction, draft.persona, advert=advert))
                bar.update()
            if len(entries) == wanted or (not entries and len(dropped) - reasons["no_text"] >= MAX_INITIAL_DROPS):
                break
    if not entries:
        raise RecgraphError(
            f"No instruction was kept of {len(dropped):,} tried; most often, "
            f"{DROP_REASONS[reasons.most_common(1)[0][0]]}. "
            "Try another model, or data with fuller reviews."
        )
    if recipe.limit and len(entries) < recipe.limit:
        notes.append(note("few_users", f"The data ran out of users at {len(entries):,} of the {recipe.limit:,} asked."))
    about = About(
        recipe=recipe,
        users=len(queue),
        tried=len(entries) + len(dropped),
        kept=len(entries),
        dropped={reason: reasons[reason] for reason in DROP_REASONS},
        usage=usage,
        notes=notes,
    )
    return InstructionFile(about=about, entries=entries, dropped=dropped)
