"""The `Dataset` class, and the steps that build one from tables of items and interactions."""

from dataclasses import dataclass, field

import polars as pl

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ..catalog.catalog import Catalog
from ..catalog.interactions import Interactions
from ..catalog.policy import Policy
from .catalog_builder import build_catalog
from .interaction_rows import parse_interactions
from .io.column_roles import ColumnMapper
from .io.ids import repair_decimal_ids
from .io.interaction_columns import map_interaction_columns
from .io.table import ROW_NUMBER, Table, cast_or_null


@dataclass(frozen=True, eq=False)
class Dataset:
    """A catalogue of items, and users' interactions with them."""

    catalog: Catalog
    interactions: Interactions
    notes: list[Note] = field(default_factory=list)
    """Notes about the data that every answer from it repeats."""
    synthetic: bool = False
    """Whether any interaction was made up, and is no real user's."""
    training_seed: int | None = None
    """Set for a benchmark's split, which trains its own SASRec with this seed."""
    policy: Policy = field(default_factory=Policy)
    """The owner's policy. `catalog` lacks its private columns."""
    unrestricted_catalog: Catalog | None = None
    """The same rows with the private columns too, if the policy has any. Read it as `full_catalog`."""
    origin: "Dataset | None" = None
    """The stored data set of which this is a live snapshot. Read it as `base`."""

    @property
    def base(self) -> "Dataset":
        """The data set as it is stored, without live writes. Costly values are cached on it."""
        # A copy with other interactions, such as a split, must not lead back to the rows that it holds out.
        if (
            self.origin
            and self.origin.catalog is self.catalog.base
            and self.origin.interactions is self.interactions.base
        ):
            return self.origin
        return self

    @property
    def full_catalog(self) -> Catalog:
        """The catalogue with its private columns, which only the owner's writes and policy may read."""
        return self.unrestricted_catalog or self.catalog


def build_dataset(items: Table, interactions: Table | None, as_listed: bool = False) -> Dataset:
    """Build a data set with the default column names and event weights.

    An import takes the same steps with its user's options. `as_listed` is as in `build_catalog`.
    """
    items, notes = repair_decimal_ids(ColumnMapper().map_item_columns(items), "id", is_key=True)
    catalog, catalog_notes = build_catalog(items, as_listed=as_listed)
    notes += catalog_notes
    if interactions is None:
        return assemble_dataset(catalog, None, notes, "", items.name)
    parsed = parse_interactions(map_interaction_columns(interactions, items), catalog)
    return assemble_dataset(catalog, parsed.frame, notes + parsed.notes, interactions.name, items.name)


def assemble_dataset(
    catalog: Catalog,
    interactions: pl.DataFrame | None,
    notes: list[Note],
    interactions_name: str,
    items_name: str,
) -> Dataset:
    """Join a catalogue and its interactions, leaving out those whose item it lacks.

    Args:
        catalog: The items.
        interactions: A frame from `parse_interactions`, or None if there are none.
        notes: The notes from reading both parts.
        interactions_name: What messages call the table of interactions.
        items_name: What messages call the table of items.
    """
    if interactions is None:
        interactions = empty_interactions_frame()
    matched, unmatched = match_interactions(interactions, catalog)
    unmatched_notes = check_unmatched_interactions(
        unmatched,
        len(matched),
        interactions_name,
        items_name,
    )
    return Dataset(catalog, matched, notes + unmatched_notes, has_synthetic_note(notes))


def has_synthetic_note(notes: list[Note]) -> bool:
    """Return whether any of the notes says that the data is synthetic."""
    return any(data_note["code"] == "synthetic_data" for data_note in notes)


def empty_interactions_frame() -> pl.DataFrame:
    """Return a frame with the columns `user` and `id`, and no rows."""
    return pl.DataFrame(schema={"user": pl.String, "id": pl.String})


def match_interactions(frame: pl.DataFrame, catalog: Catalog) -> tuple[Interactions, pl.DataFrame]:
    """Split interactions into those whose `id` the catalogue has, and a frame of the others."""
    frame = frame.with_columns(catalog.resolve_aliases(frame["id"]))
    ids = catalog.frame["id"]
    if frame.is_empty():
        ids = ids.head(0)  # with nothing to match, a large enum isn't worth building
    rows = cast_or_null(frame["id"], pl.Enum(ids)).to_physical().alias("row")
    with_rows = frame.with_columns(rows)
    if not rows.has_nulls():
        return Interactions(with_rows, len(catalog)), frame.clear()
    return Interactions(with_rows.drop_nulls("row"), len(catalog)), frame.filter(rows.is_null())


def check_unmatched_interactions(
    unmatched: pl.DataFrame, matched_count: int, interactions_name: str, items_name: str
) -> list[Note]:
    """Return a note on the interactions whose item the catalogue lacks, if there are any.

    Args:
        unmatched: Those interactions, with their row numbers.
        matched_count: How many others there are.
        interactions_name: What messages call the table of interactions.
        items_name: What messages call the table of items.

    Raises:
        RecgraphError: If there are interactions, and none of them matched.
    """
    if unmatched.is_empty():
        return []
    example = f"row {unmatched[ROW_NUMBER][0]} has the id {unmatched['id'][0]!r}"
    if not matched_count:
        raise RecgraphError(
            f"No item of {interactions_name} is in {items_name}: {example}. "
            "Use the same ids in both, or import them with --map id=COLUMN for each."
        )
    message = (
        f"{unmatched.height:,} rows of {interactions_name} are left out, as {items_name} lacks their item: {example}."
    )
    return [note("unknown_interactions", message)]
