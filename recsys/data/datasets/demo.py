"""The built-in data set: well-known films, and synthetic users who rate them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from ....core.notes import note
from ...catalog.catalog import Catalog
from ...catalog.interactions import Interactions
from ..dataset import Dataset, build_dataset
from ..io.column_roles import ITEM_COLUMNS
from ..io.table import read_csv

NUM_USERS = 1500
SEED = 0


def read_demo() -> Dataset:
    """Load the demo's films, and generate their ratings, which are the same every time."""
    films = read_csv(Path(__file__).with_name("demo.csv"), ITEM_COLUMNS)
    fame = films.frame["fame"].cast(pl.Float64).to_numpy()
    catalog = build_dataset(replace(films, frame=films.frame.drop("fame")), None).catalog
    interactions = Interactions(_generate_ratings(catalog, fame), len(catalog))
    message = "The demo's films are real; its users and their ratings are synthetic."
    return Dataset(catalog, interactions, [note("synthetic_data", message)], synthetic=True)


def _generate_ratings(catalog: Catalog, fame: np.ndarray) -> pl.DataFrame:
    """Give each user two favourite films. They watch and like the films that are similar to those."""
    # RandomState's stream, unlike Generator's, is the same in every NumPy release.
    rng = np.random.RandomState(SEED)
    item_count = len(catalog)
    similarity = _compute_similarity(catalog)
    histories = []
    ratings = []
    for _ in range(NUM_USERS):
        favorites = rng.choice(item_count, 2, p=fame / fame.sum())
        affinity = similarity[favorites].max(axis=0)
        odds = np.exp(2.5 * affinity + 0.7 * fame)
        history_length = rng.randint(10, 40)
        rows = rng.choice(item_count, history_length, replace=False, p=odds / odds.sum())
        histories.append(rows)
        ratings.append(2.4 + affinity[rows] + rng.normal(0, 0.7, len(rows)))
    users = np.repeat(np.arange(1, NUM_USERS + 1), [len(rows) for rows in histories])
    stars = np.rint(np.concatenate(ratings)).clip(1, 5)
    return pl.DataFrame({"user": users, "row": np.concatenate(histories), "rating": stars})


def _compute_similarity(catalog: Catalog) -> np.ndarray:
    """Return an (items, items) array: nearness in years, plus cosines of genres and of people."""
    year = catalog.number_columns["year"]
    similarity = 0.5 * np.exp(-np.abs(year[:, None] - year) / 15)
    all_rows = np.arange(len(catalog))
    for column, weight in (("genres", 1.5), ("director", 0.5), ("cast", 0.7)):
        rows_by_value = catalog.rows_by_value[column]
        # Shape (values, items), with each item's vector scaled to unit length.
        features = np.array([np.isin(all_rows, rows) for rows in rows_by_value.values()], float)
        features /= np.sqrt(features.sum(axis=0).clip(min=1))
        similarity += weight * features.T @ features
    return similarity
