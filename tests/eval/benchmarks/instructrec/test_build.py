import json
import re
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pytest
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from typer.testing import CliRunner

from recgraph.cli.data import app
from recgraph.core.errors import ModelError, RecgraphError
from recgraph.eval.benchmarks.instructrec.build import build_instruction_set
from recgraph.eval.metrics.leakage import TitleLeakDetector
from recgraph.graphs import Context, register_model
from tests.conftest import HEADPHONES
from tests.eval.benchmarks.instructrec.files import dump_visible_text, prepare_benchmark
from tests.scripted import Scripted

BRANDS = [f"{start}{end}" for start in ("Zor", "Quib", "Vel", "Wum", "Kro") for end in ("ax", "eth", "ino", "ump")]


class Writer(Scripted):
    """It reads from a review, such as "zanzibar3", whose turn it is."""

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        kind, prompt = "title" if "guess its exact" in messages[0].text else "request", messages[-1].text
        self.asked.append((kind, prompt))
        user = int(match[1]) if (match := re.search(r"(?:zanzibar|for )(\d+)", prompt)) else None
        reply = self.replies[kind](user)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(json.dumps({kind: reply})))])


def writer(data, request=lambda user: f"I want a quiet kettle for {user} cups.", title=lambda user: "A kettle"):
    model = Writer(replies={"request": request, "title": title}, asked=[])
    register_model(name := f"writer-{uuid4().hex}", model)
    return model, Context(data=str(data), model=name)


@pytest.fixture
def shop(tmp_path):
    """User n meets item n, item n + 10, item 19 with a copy of the last review, and item n again, the target."""
    (folder := tmp_path / "shop").mkdir()
    items = [f"i{index},{brand} Kettle,The {brand} boils water fast." for index, brand in enumerate(BRANDS)]
    (folder / "items.csv").write_text("\n".join(["item_id,title,description", *items]))
    rows = ["user_id,item_id,rating,timestamp,review", "loner,i0,5,1,alone"]
    for n in range(6):
        rows += [f"u{n},i{n},5,3,zanzibar{n}", f"u{n},i{n},4,1,zanzibar at first", f"u{n},i{n + 10},2,2,passable"]
        rows += [f"u{n},i19,3,2,zanzibar{n}"]
    (folder / "interactions.csv").write_text("\n".join(rows))
    return folder


def test_the_limit_counts_kept_users_and_every_history_stays(shop, tmp_path):
    model, context = writer(shop)
    manifest = build_instruction_set(context, tmp_path / "set", limit=2, adverts=HEADPHONES)
    benchmark, cases, training = prepare_benchmark(tmp_path / "set")
    assert (manifest.users, manifest.kept, len(cases), len(model.asked)) == (6, 2, 2, 4)
    assert len(training.interactions.users) == 7
    assert training.interactions.frame["rating"].count() == 0
    for name, case in cases.items():
        n = int(name[1])
        assert (case.targets, case.history) == ([f"i{n}"], [f"i{n + 10}", "i19"])
        assert len(set(case.ask["candidates"]) - set(case.history)) == 10
        assert f"i{n}" in case.ask["candidates"]
        assert case.advert["title"] in Path(HEADPHONES, "items.csv").read_text()
    assert f"model-written, by {context.model}" in benchmark.protocol["instructions"]
    assert "don't compare with the paper's" in benchmark.caveats[0]


def test_no_held_out_review_reaches_a_method_and_no_title_the_generator(shop, tmp_path):
    model, context = writer(shop)
    build_instruction_set(context, tmp_path / "set", limit=3)
    text = dump_visible_text(*prepare_benchmark(tmp_path / "set"))
    assert "passable" in text
    assert "zanzibar" not in text
    assert all("The ___ boils water fast" in prompt for prompt in model.prompts("request"))
    assert not any("zanzibar" in prompt or "boils" in prompt for prompt in model.prompts("title"))


def test_a_users_case_depends_on_the_seed_and_not_on_the_limit(shop, tmp_path):
    _, context = writer(shop)
    build_instruction_set(context, tmp_path / "few", limit=2)
    build_instruction_set(context, tmp_path / "all")
    few, whole, reseeded = (
        prepare_benchmark(tmp_path / "few"),
        prepare_benchmark(tmp_path / "all"),
        prepare_benchmark(tmp_path / "all", seed=1),
    )
    assert all(case == whole[1][name] for name, case in few[1].items())
    assert few[0].data == whole[0].data
    assert whole[1]["u0"].ask["candidates"] != reseeded[1]["u0"].ask["candidates"]


def test_the_cleaner_says_why_it_dropped_each(shop, tmp_path):
    special = {
        0: "I want the Zorax for 0 cups.",
        1: "",
        2: "I want the ___ kettle for 2 cups.",
        5: "I want" + " hot" * 9,
    }
    _, context = writer(
        shop,
        request=lambda user: special.get(user, f"I want a quiet kettle for {user} cups. And it sho"),
        title=lambda user: "The Zorump",
    )
    options = ["--data", str(shop), "--model", context.model, "--out", str(tmp_path / "set"), "--limit", "5", "--json"]
    printed = json.loads(CliRunner().invoke(app, ["instruct", *options]).stdout)
    assert printed["dropped"] == {"no_text": 0, "unusable": 3, "title_leaked": 1, "guessed": 1}
    assert printed["notes"][-1]["code"] == "few_users"
    assert prepare_benchmark(tmp_path / "set")[1]["u4"].ask["request"] == "I want a quiet kettle for 4 cups."


def test_a_stopped_run_leaves_nothing_and_pays_for_nothing_twice(shop, tmp_path):
    def request(user):
        if len(model.asked) == 5:
            raise ModelError("No credit.")
        return f"I want a quiet kettle for {user} cups."

    model, context = writer(shop, request)
    with pytest.raises(ModelError):
        build_instruction_set(context, tmp_path / "set")
    assert list(tmp_path.iterdir()) == [shop]
    assert build_instruction_set(context, tmp_path / "set").usage["calls"] == 8


def test_a_folder_in_use_is_left_as_it_is(shop, tmp_path):
    model, context = writer(shop)
    manifest = build_instruction_set(context, out := tmp_path / "set", limit=1)
    before = {file: file.read_bytes() for file in out.iterdir()}
    assert build_instruction_set(context, out, limit=1) == manifest
    with pytest.raises(RecgraphError, match="another set, whose seed is 0 and not 1"):
        build_instruction_set(replace(context, seed=1), out, limit=1)
    with pytest.raises(RecgraphError, match="is in use"):
        build_instruction_set(context, shop)
    assert {file: file.read_bytes() for file in out.iterdir()} == before
    assert len(model.asked) == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"format": 1', '"format": 2', "Upgrade"), ('"target"', '"goal"', r"damaged at entries\.0\.target")],
)
def test_a_later_or_damaged_set_is_refused(shop, tmp_path, old, new, message):
    build_instruction_set(writer(shop)[1], tmp_path / "set", limit=1)
    file = tmp_path / "set" / "instructions.json"
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(RecgraphError, match=message):
        prepare_benchmark(tmp_path / "set")


def test_what_cannot_make_a_set_says_why(shop, tmp_path):
    _, context = writer(shop, request=lambda user: "")
    for changed, adverts, message in (
        (context, None, "No instruction was kept of 6 tried"),
        (context, str(shop), "another domain"),
        (replace(context, model="none"), None, "needs a model"),
        (replace(context, data=HEADPHONES), None, "no user with two items"),
    ):
        with pytest.raises(RecgraphError, match=message):
            build_instruction_set(changed, tmp_path / "set", adverts=adverts)
    (shop / "items.csv").write_text("item_id,title\na,A\nb,B")
    (shop / "interactions.csv").write_text("user_id,item_id\nu,a\nu,b")
    with pytest.raises(RecgraphError, match="neither reviews nor descriptions"):
        build_instruction_set(context, tmp_path / "set")


TITLES = [
    "Olive Garden Gift Card",
    "Domino's Pizza Gift Card - E-mail Delivery",
    "Amazon Gift Card in a Snowflake Tin",
    "Matrix, The (1999)",
    "It (2017)",
    "Dune: The Graphic Novel",
    "Red Lobster",
    *(f"Amazon Gift Card in a Box {n} - E-mail Delivery" for n in range(9)),
]


@pytest.mark.parametrize(
    ("row", "text", "leaked"),
    [
        (0, "an olive garden gift card, please", True),
        (0, "I like the Olive Garden.", True),
        (0, "A gift card for an Italian restaurant with olive oil.", False),
        (1, "A gift card for Domino's.", True),
        (1, "Pizza, by e-mail delivery.", False),
        (2, "An Amazon gift card in a winter tin.", False),
        (2, "A card in a snowflake tin.", True),
        (3, "Like the matrix.", True),
        (4, "It should be scary, and I want it long.", False),
        (4, 'The film "It".', True),
        (5, "something like dune", True),
        (6, "Seafood, as at www.redlobster.com.", True),
        (6, "A place with lobster.", False),
    ],
)
def test_a_title_leaks_by_its_names_and_not_by_its_kind(row, text, leaked):
    assert TitleLeakDetector(TITLES).has_leak(text, row) == leaked


def test_a_guess_must_set_the_item_apart():
    titles = TitleLeakDetector(TITLES)
    assert titles.is_correct_guess("Olive Garden", 0)
    assert not titles.is_correct_guess("Garden Centre Gift Card", 0)
    assert not titles.is_correct_guess("Amazon Gift Card", 2)
