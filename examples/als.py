"""The `implicit` library's ALS as a black box. RATINGS names MovieLens's ratings.csv, or a file like it.

RATINGS=DIR/ratings.csv recgraph audit --recommender examples.als:recommend --data DIR
"""

import os

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix

ratings = np.loadtxt(os.environ["RATINGS"], int, delimiter=",", skiprows=1, usecols=(0, 1))
users = ratings[:, 0]
item_ids, item_columns = np.unique(ratings[:, 1], return_inverse=True)
user_items = csr_matrix((np.ones(len(users)), (users, item_columns)))
model = AlternatingLeastSquares(factors=32, random_state=0)
model.fit(user_items, show_progress=False)


def recommend(history: list[str], shown: list[str], k: int) -> np.ndarray:
    """Return the ids of the k best items for a user who liked `history`, leaving out `shown`."""
    is_liked = np.isin(item_ids, [int(item) for item in history])
    is_shown = np.isin(item_ids, [int(item) for item in shown])
    columns, _ = model.recommend(
        userid=0,  # unused, since the user's factors are worked out from the history
        user_items=csr_matrix(is_liked.astype(float)),
        N=k,
        filter_items=np.flatnonzero(is_shown),
        recalculate_user=True,
    )
    return item_ids[columns]
