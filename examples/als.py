"""The `implicit` library's ALS as a black box. RATINGS names MovieLens's ratings.csv, or a file like it.

RATINGS=DIR/ratings.csv recgraph audit --recommender examples.als:recommend --data DIR --model none
"""

import os

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix

users, items = np.loadtxt(os.environ["RATINGS"], int, delimiter=",", skiprows=1, usecols=(0, 1), unpack=True)
ids, columns = np.unique(items, return_inverse=True)
model = AlternatingLeastSquares(factors=32, random_state=0)
model.fit(csr_matrix((np.ones(len(users)), (users, columns))), show_progress=False)


def recommend(history: list[str], shown: list[str], k: int) -> np.ndarray:
    liked, left_out = (np.isin(ids, list(map(int, own))) for own in (history, shown))
    best, _ = model.recommend(0, csr_matrix(liked * 1.0), k, filter_items=left_out.nonzero()[0], recalculate_user=True)
    return ids[best]
