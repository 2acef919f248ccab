"""The mark on interactions that no real user made."""

import pytest

from recgraph.graphs import Context, RecgraphError, import_data, popular
from recgraph.graphs.runtime.resources import Resources
from tests.scripted import get_codes

ITEMS = {"id": ["a", "b"], "title": ["Apple", "Banana"]}


def log(*marks):
    return {"user": ["ann"] * len(marks), "item_id": ["a"] * len(marks), "Synthetic": list(marks)}


def is_marked(data):
    context = Context(data=data, model="none")
    noted = "synthetic_data" in get_codes(popular.invoke({}, context=context))
    assert noted == Resources(context).engine.dataset.synthetic
    return noted


def test_the_mark_stays_with_the_interactions_through_updates():
    report = import_data("made-up", ITEMS, log("TRUE", None, "no"), embed=False)
    assert is_marked("made-up") and "1 of the data's 3" in report["notes"][0]["message"]
    import_data("made-up", ITEMS, embed=False)
    assert is_marked("made-up")
    import_data("made-up", interactions=log(False, False), embed=False)
    assert not is_marked("made-up")


def test_a_folder_that_is_not_imported_is_marked_too(tmp_path):
    (tmp_path / "items.csv").write_text("id,title\na,Apple\nb,Banana\n")
    (tmp_path / "interactions.csv").write_text("user,item_id,synthetic\nann,a,1\n")
    assert is_marked(str(tmp_path))


def test_an_unclear_mark_is_refused():
    with pytest.raises(RecgraphError, match="Synthetic is 'partly', which is neither true nor false"):
        import_data("unclear", ITEMS, log("yes", "partly"), embed=False)
