import numpy as np
import pytest

from recgraph.recsys.scoring.diversity import diversify_top_k
from recgraph.recsys.text.titles import TitleIndex

TITLES = [
    "Matrix, The (1999)",
    "Misérables, Les (1995)",
    "Hamlet (1948)",
    "Hamlet (1996)",
    "Seven (Se7en) (1995)",
    "Godfather: Part II, The (1974)",
    "Shawshank Redemption, The (1994)",
    "Toy Story 2 (1999)",
]


@pytest.mark.parametrize(
    ("typed", "rows"),
    [
        ("the matrix", [0]),
        ("MATRIX, THE (1999)", [0]),
        ("the matirx", [0]),
        ("les miserables", [1]),
        ("hamlet", [3, 2]),
        ("hamlet 1948", [2]),
        ("se7en", [4]),
        ("godfather 2", [5]),
        ("shawshank", [6]),
        ("toy story 3", []),
        ("the matrix (1950)", []),
        ("the", []),
        ("", []),
    ],
)
def test_titles_are_found_as_people_type_them(typed, rows):
    assert TitleIndex(TitleIndex.build(TITLES), None, popularity=np.arange(len(TITLES))).find(typed) == rows


ROCKY = ["Rocky", "Rocky II", "Rocky III", "Rocky IV", "Rocky V", "Raging Bull", "The Fighter", "Ali"]
SCORES = np.array([0.9, 0.89, 0.88, 0.87, 0.86, 0.7, 0.69, 0.68])


def test_sequels_do_not_fill_a_list():
    picked = diversify_top_k(ROCKY, SCORES, 5)
    assert [ROCKY[at] for at, _ in picked] == ["Rocky", "Rocky II", "Raging Bull", "The Fighter", "Ali"]
    assert [score for _, score in picked] == pytest.approx([0.9, 0.83, 0.7, 0.69, 0.68])


def test_a_series_that_is_asked_for_may():
    assert [at for at, _ in diversify_top_k(ROCKY, SCORES, 5, query="rocky films")] == [0, 1, 2, 3, 4]
