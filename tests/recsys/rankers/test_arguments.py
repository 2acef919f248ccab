"""From the command line's texts to the arguments of a user's ranker."""

import pytest

from recgraph.graphs import RecgraphError
from recgraph.recsys.rankers.arguments import ConstructorArguments


def create(size: int, rate=1, name="a", bias=True, depth: int | None = 2, seed=0, **others):
    pass


ARGUMENTS = ConstructorArguments("Mine", create)


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("size", "3", 3),
        ("rate", "1e-3", 0.001),
        ("name", "7", "7"),
        ("bias", "false", False),
        ("depth", "None", None),
        ("other", "2", 2),
        ("other", "bpr", "bpr"),
    ],
)
def test_a_text_takes_the_type_of_its_annotation_or_else_of_what_it_spells(key, text, value):
    assert repr(ARGUMENTS.parse({key: text})) == repr({key: value})


def test_a_value_that_breaks_the_annotation_is_refused():
    with pytest.raises(RecgraphError, match=r"Mine can't take size='1.5'.*integer"):
        ARGUMENTS.parse({"size": "1.5"})


def test_the_runs_seed_is_given_unless_one_is_set():
    assert [ARGUMENTS.bind({"size": 1} | given, seed=4)["seed"] for given in ({}, {"seed": "9"})] == [4, 9]


def test_an_argument_without_a_default_must_be_set():
    with pytest.raises(RecgraphError, match=r"--set Mine.size=VALUE"):
        ARGUMENTS.bind({}, seed=0)
