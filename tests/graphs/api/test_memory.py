from dataclasses import replace

from recgraph.graphs import Memory, i2agent
from tests.conftest import HEADPHONES
from tests.scripted import script_model


def test_forgetting_leaves_no_trace_on_disk_and_spares_other_users(context, home):
    _, context = script_model(
        replace(context, cache=True), revise=lambda prompt: {"liked_kinds": [prompt.split("review: ")[1][:9]]}
    )
    for user, secret in (("ann", "zugzwangs"), ("bob", "quagmires")):
        Memory(user, context).feedback("Jaws", True, secret)
        i2agent.invoke({"request": "a trial", "user": user}, context=context)

    def holding(secret):
        return sorted(file.name for file in home.iterdir() if file.is_file() and secret.encode() in file.read_bytes())

    assert holding("zugzwangs") == ["memory.sqlite", "replies.sqlite"]
    assert Memory("ann", context).forget() == {"entries": 2, "replies": 5, "threads": 0}
    assert holding("zugzwangs") == []
    assert i2agent.invoke({"request": "a trial", "user": "bob"}, context=context)["usage"]["calls"] == 0


def test_memory_is_per_catalogue_unless_all_is_forgotten(context, database):
    user = context.memory  # a name of its own: lessons belong to the home, which other tests share
    films, shop = Memory(user, context), Memory(user, replace(context, data=HEADPHONES))
    films.add("no horror")
    shop.add("never Larkwell")
    assert [entry["text"] for entry in shop.export()["entries"]] == ["never Larkwell"]
    assert shop.entries()[0]["constraints"][0]["value"] == ["Larkwell"]
    assert films.forget()["entries"] == 1
    assert films.data_sets() == [HEADPHONES]
    assert films.forget(everywhere=True)["entries"] == 1
    assert shop.entries() == []


def test_a_run_under_way_does_not_undo_erasing(context, database):
    memory = Memory("ann", context)
    memory.feedback("Jaws", True, "a secret")
    _, context = script_model(
        replace(context, cache=True), revise=lambda _: memory.forget() and {"liked_kinds": ["secret"]}
    )
    i2agent.invoke({"request": "a trial", "user": "ann"}, context=context)
    assert memory.forget() == {"entries": 0, "replies": 0, "threads": 0}


def test_a_run_under_way_does_not_undo_a_correction(context, database):
    memory = Memory("7", context)
    _, context = script_model(
        context, revise=lambda _: memory.correct_profile("My words.") and {"liked_kinds": ["a guess"]}
    )
    i2agent.invoke({"user": "7"}, context=context)
    assert [entry["text"] for entry in memory.entries()] == ["My words."]
