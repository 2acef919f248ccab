"""The built-in data set: well-known films, and synthetic users who rate them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from ....core.notes import note
from ...catalog.catalog import Catalog
from ...catalog.interactions import Interactions
from ..dataset import ITEM_COLUMNS, Dataset, build_dataset
from ..io.table import read_csv

NUM_USERS = 1500
SEED = 0


def read_demo() -> Dataset:
    films = read_csv(Path(__file__).with_name("demo.csv"), ITEM_COLUMNS)
    fame = films.frame["fame"].cast(pl.Float64).to_numpy()
    catalog = build_dataset(replace(films, frame=films.frame.drop("fame")), None).catalog
    label = note("synthetic_data", "The demo's films are real; its users and their ratings are synthetic.")
    return Dataset(catalog, Interactions(_ratings(catalog, fame), len(catalog)), [label], synthetic=True)


def _ratings(catalog: Catalog, fame: np.ndarray) -> pl.DataFrame:
    """Each user has two favourite films, and watches and likes what shares their genres, people and era."""
    generator = np.random.RandomState(SEED)  # its stream, unlike Generator's, is the same in every NumPy release
    year = catalog.number_columns["year"]
    likeness = 0.5 * np.exp(-np.abs(year[:, None] - year) / 15)
    for name, weight in (("genres", 1.5), ("director", 0.5), ("cast", 0.7)):
        has = np.array([np.isin(np.arange(len(catalog)), rows) for rows in catalog.rows_by_value[name].values()], float)
        has /= np.sqrt(has.sum(axis=0).clip(min=1))
        likeness += weight * has.T @ has
    users = []
    for user in range(1, NUM_USERS + 1):
        taste = likeness[generator.choice(len(catalog), 2, p=fame / fame.sum())].max(axis=0)
        odds = np.exp(2.5 * taste + 0.7 * fame)
        rows = generator.choice(len(catalog), generator.randint(10, 40), replace=False, p=odds / odds.sum())
        ratings = np.rint(2.4 + taste[rows] + generator.normal(0, 0.7, len(rows))).clip(1, 5)
        users.append(pl.DataFrame({"user": str(user), "row": rows, "rating": ratings}))
    return pl.concat(users)
