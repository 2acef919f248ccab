"""Tells which stored indexes a data set needs, by the digests of its parts that their recipes hold."""

from collections.abc import Mapping
from pathlib import Path

from ...core.hashing import hash_bytes
from ...recsys.catalog.catalog import Catalog, hash_frame
from ...recsys.data.dataset import Dataset
from ...recsys.index_store import Recipe, load_index
from ...recsys.retrieval.embedding_store import hash_passages


def find_needed_indexes(dataset: Dataset, recipes: Mapping[Path, Recipe]) -> set[Path]:
    """Return the indexes that were built from this data set, with any encoder or settings. None is built for it."""
    needed = _find_column_indexes(dataset.catalog, recipes)
    passage_digests = _hash_catalog_passages(dataset.catalog, needed)
    for path, recipe in recipes.items():
        has_its_passages = recipe.get("catalogue") in passage_digests
        if has_its_passages or recipe.get("interactions") == dataset.interactions.fingerprint:
            needed.add(path)
    return needed


def is_traceable(recipe: Recipe) -> bool:
    """Return whether `find_needed_indexes` can tell which data set an index of this recipe is for."""
    return any(key in recipe for key in ("catalogue", "interactions", "columns"))


def _find_column_indexes(catalog: Catalog, recipes: Mapping[Path, Recipe]) -> set[Path]:
    """Return the indexes of `Catalog.load_or_build_index`, which only a large catalogue stores."""
    if not catalog.is_large:
        return set()
    digests = {hash_frame(catalog.frame.select(column)) for column in catalog.frame.columns}
    return {
        path
        for path, recipe in recipes.items()
        if "columns" in recipe
        and recipe.get("items") == str(len(catalog))
        and set(recipe["columns"].split()) <= digests
    }


def _hash_catalog_passages(catalog: Catalog, column_indexes: set[Path]) -> set[str]:
    """Return what the recipes of the catalogue's embeddings have as `catalogue`."""
    if catalog.is_large:
        key_files = [path for path in column_indexes if path.name.startswith("keys-")]
        return {hash_bytes(load_index(path, {})["keys"].data) for path in key_files}
    passages = (catalog.format_passage(catalog.item(row)) for row in range(len(catalog)))
    return {hash_bytes(hash_passages(passages).data)}
