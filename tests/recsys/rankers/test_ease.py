import numpy as np
import polars as pl
from sklearn.linear_model import Ridge

from recgraph.recsys.catalog.interactions import Interactions
from recgraph.recsys.rankers import ease


def interactions(liked):
    users, rows = np.nonzero(liked)
    return Interactions(pl.DataFrame({"user": users, "row": rows}), liked.shape[1])


def test_each_items_weights_are_a_ridge_regression_on_the_others():
    liked = np.random.RandomState(0).random((80, 6)) < 0.4
    fitted = ease.fit(interactions(liked))
    ridge = Ridge(alpha=fitted["penalty"][0], fit_intercept=False).fit(liked[:, 1:], liked[:, 0])
    assert np.allclose(fitted["weights"][:, 0], [0, *ridge.coef_], atol=1e-5)


def test_a_given_penalty_is_used():
    liked = np.random.RandomState(0).random((80, 6)) < 0.4
    fitted = ease.fit(interactions(liked), ease.EaseSettings(penalty=3))
    ridge = Ridge(alpha=3, fit_intercept=False).fit(liked[:, 1:], liked[:, 0])
    assert np.allclose(fitted["weights"][:, 0], [0, *ridge.coef_], atol=1e-5)


def test_only_the_most_liked_take_part_and_the_rest_come_last():
    liked = np.array([[0, 1, 1, 0]] * 5 + [[0, 0, 1, 1]] * 2 + [[1, 1, 0, 0]])
    scores = ease.Ease(ease.fit(interactions(liked), ease.EaseSettings(items=3)), 4).scores([0, 1])
    assert scores.argmax() == 2 and scores[0] == scores.min()
