"""The `implicit` library's ALS as a ranker: recgraph eval next-item --methods examples.implicit_als:Als,ease"""

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix


class Als:
    def __init__(self, factors=32, regularization=1.0, seed=0):
        self.model = AlternatingLeastSquares(factors, regularization, random_state=seed)

    def fit(self, interactions, items):
        self.columns = {item: column for column, item in enumerate(items["id"])}
        histories = interactions.group_by("user", maintain_order=True).agg("item")["item"].to_list()
        self.model.fit(self.to_matrix(histories), show_progress=False)

    def score(self, history):
        return self.model.item_factors @ self.model.recalculate_user(0, self.to_matrix([history]))

    def to_matrix(self, histories):
        starts = np.cumsum([0, *map(len, histories)])
        columns = [self.columns[item] for history in histories for item in history]
        return csr_matrix((np.ones(len(columns)), columns, starts), shape=(len(histories), len(self.columns)))
