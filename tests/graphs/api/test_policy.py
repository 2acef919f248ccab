"""The owner's policy: filters, private columns, boosts, pins and the cap."""

import json
import re
from collections import Counter

import polars as pl
import pytest
from typer.testing import CliRunner

from recgraph.cli.app import app
from recgraph.graphs import (
    Chat,
    Memory,
    RecgraphError,
    bought_together,
    catalog_tools,
    get_policy,
    import_data,
    set_policy,
    similar_items,
    upsert_items,
)
from tests.shop import ITEMS, Shop, get_codes, get_ids

SOLD_OUT = {item["id"] for item in ITEMS if not item["stock"]}
CAP = {"field": "brand", "max": 2}


@pytest.fixture(scope="module")
def shop(home):
    return Shop()


def list_promoted(answer):
    return [item["id"] for item in answer["items"] if item.get("promoted")]


def test_a_filter_holds_for_methods_chat_tools_and_related_items(shop):
    set_policy(shop.name, {"filters": ["stock>0"]})
    for name in ("shield", "search", "popular", "bm25"):
        assert set(shop.list_ids("kettle", name, k=36)) == {item["id"] for item in ITEMS} - SOLD_OUT
    assert "p0" not in shop.list_ids("Wireless Headphones Alto")
    assert not SOLD_OUT & set(get_ids(Chat(shop.context, k=12).say("headphones")))
    assert not SOLD_OUT & set(get_ids(similar_items(shop.name, "p0", 36)))
    search = next(tool for tool in catalog_tools(shop.context) if tool.name == "search")
    assert "Headphones Alto" not in str(search.invoke({"query": "Wireless Headphones Alto"}))


def test_a_filter_follows_live_stock():
    shop = Shop()
    set_policy(shop.name, {"filters": ["stock>0"], "private": ["stock"]})
    assert get_ids(bought_together(shop.name, "p1")) == ["p13", "p14"]
    upsert_items(shop.name, [{"id": "p13", "stock": 0}])
    assert get_ids(bought_together(shop.name, "p1")) == ["p14"]


def test_one_variant_must_meet_both_the_policy_and_the_request():
    rows = [("tee", "Plain Tee", "S", 0, 9), ("tee", "Plain Tee", "M", 4, 12), ("top", "Plain Top", "S", 2, 11)]
    columns = ["Handle", "Title", "Option1 Value", "Variant Inventory Qty", "Price"]
    shop = Shop(pl.DataFrame(rows, columns, orient="row").with_columns(pl.lit("Size").alias("Option1 Name")), None)
    stock = next(name for name in shop.ask()["items"][0]["attributes"] if "inventory" in name or "stock" in name)
    set_policy(shop.name, {"filters": [f"{stock}>0"], "private": [stock]})
    assert shop.list_ids(filters=[{"field": "size", "op": "any", "value": ["S"]}]) == ["top"]
    answer = shop.ask(sort=[{"field": "price"}], facets=["size"])
    assert [item["attributes"] for item in answer["items"]] == [
        {"size": ["S"], "price": 11},
        {"size": ["M"], "price": 12},
    ]
    assert answer["facets"] == {"size": {"M": 1, "S": 1}}


def test_nothing_reveals_a_private_column(shop):
    policy = {"filters": ["margin>0.1"], "boosts": [{"filter": "margin>0.5"}], "cap": {"field": "supplier", "max": 3}}
    set_policy(shop.name, {**policy, "private": ["margin", "supplier"]})
    said = [shop.ask("kettle", name, k=30) for name in ("shield", "search")]
    said += [similar_items(shop.name, "p5"), Chat(shop.context).say("a blanket")]
    for inputs in (
        {"sort": [{"field": "x"}]},
        {"facets": ["title"]},
        {"filters": [{"field": "x", "op": "min", "value": 1}]},
    ):
        with pytest.raises(RecgraphError) as error:
            shop.ask(**inputs)
        said.append(str(error.value))
    assert not re.search(r"margin|supplier|Zenith|Quasar|0\.91\b|0\.13\b", str(said), re.IGNORECASE)
    with pytest.raises(RecgraphError, match="no column 'margin'"):
        shop.ask(sort=[{"field": "margin"}])


def test_a_pinned_item_takes_its_place_and_says_so(shop):
    set_policy(shop.name, {"pins": [{"item": "p23", "position": 2}]})
    first, second = shop.ask(k=2)["items"]
    assert "promoted" not in first
    assert (second["id"], second["promoted"]) == ("p23", True)
    assert second["reason"].startswith("Promoted by the shop.")
    assert "Promoted by the shop." in Chat(shop.context).say("a kettle")["messages"][-1].text


def test_a_boost_divides_the_rank(shop):
    set_policy(shop.name, None)
    plain = shop.list_ids(using="popular", k=9)
    title = next(item["title"] for item in ITEMS if item["id"] == plain[8])
    set_policy(shop.name, {"boosts": [{"filter": f"title={title}", "factor": 3}]})
    answer = shop.ask(using="popular", k=4)
    assert get_ids(answer) == [*plain[:2], plain[8], plain[2]]
    assert list_promoted(answer) == [plain[8]]


@pytest.mark.parametrize(
    "inputs",
    [
        {"request": "headphones"},
        {"request": "like Wool Blanket Alto"},
        {"request": "a kettle, not Dune"},
        {"request": "the cheapest kettle"},
        {"request": "kettle", "sort": [{"field": "price"}]},
        {"exclude": ["p23"]},
        {"user": "ed"},
    ],
)
def test_relevance_and_the_users_wishes_beat_a_promotion(shop, inputs):
    set_policy(shop.name, {"pins": [{"item": "p23"}], "boosts": [{"filter": "title=Kettle Luna", "factor": 50}]})
    Memory("ed", shop.context).add("no Dune")
    assert list_promoted(shop.ask(k=36, **inputs)) == []


def test_a_pin_for_a_query_holds_only_there(shop):
    set_policy(shop.name, {"pins": [{"item": "p23", "query": "gifts"}]})
    assert shop.list_ids("a gift")[0] == "p23"
    assert list_promoted(shop.ask("kettle")) == []


@pytest.mark.parametrize("inputs", [{}, {"using": "popular"}, {"request": "kettle"}, {"sort": [{"field": "price"}]}])
def test_the_cap_holds_across_pages(shop, inputs):
    set_policy(shop.name, {"cap": CAP, "pins": [{"item": "p23", "position": 4}]})
    whole = shop.ask(k=36, **inputs)
    assert set(Counter(item["attributes"]["brand"] for item in whole["items"]).values()) == {2}
    assert (whole["total"], get_codes(whole)) == (8, ["capped"])
    assert [item for offset in (0, 3, 6) for item in shop.list_ids(offset=offset, k=3, **inputs)] == get_ids(whole)


def test_asking_for_a_brand_lifts_its_cap(shop):
    set_policy(shop.name, {"cap": CAP})
    assert len(shop.list_ids("something from Acme")) == 9


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"filter": []}, "no part 'filter'"),
        ({"filters": ["stok>0"]}, "no column 'stok'"),
        ({"private": ["title"]}, "private"),
        ({"pins": [{"item": "nope"}]}, "no item with the id"),
        ({"boosts": [{"filter": "stock>0", "factor": 0}]}, "malformed at boosts.0.factor"),
        ({"cap": {"field": "price", "max": 1}}, "can't be capped"),
    ],
)
def test_a_bad_policy_is_refused_and_the_earlier_one_stays(shop, policy, message):
    earlier = set_policy(shop.name, {"cap": CAP})
    with pytest.raises(RecgraphError, match=message):
        set_policy(shop.name, policy)
    assert get_policy(shop.name) == earlier


def test_a_policy_whose_column_an_import_dropped_does_not_lapse_in_silence():
    shop = Shop()
    set_policy(shop.name, {"boosts": [{"filter": "margin>0.5"}], "filters": ["stock>0"], "private": ["margin"]})
    import_data(shop.name, pl.DataFrame(ITEMS).drop("margin"), embed=False)
    answer = shop.ask()
    assert "stale_policy" in get_codes(answer)
    assert "margin" not in str(answer)
    import_data(shop.name, pl.DataFrame(ITEMS).drop("stock"), embed=False)
    with pytest.raises(RecgraphError, match="policy filters on"):
        shop.ask()
    assert "stock is gone" in CliRunner().invoke(app, ["policy", "show", "--data", shop.name]).output


def test_the_command_sets_parts_and_takes_its_own_output(shop):
    def run(*arguments, stdin=None):
        result = CliRunner().invoke(app, ["policy", *arguments, "--data", shop.name, "--json"], input=stdin)
        return json.loads(result.stdout)

    run("clear")
    run("set", "--filter", "stock>0", "--boost", "margin>=0.4*3")
    policy = run("set", "--cap", "brand=2", "--pin", "p1=kettle")
    assert (policy["filters"][0]["value"], policy["boosts"][0]["factor"], policy["cap"]) == (0, 3, CAP)
    assert run("clear")["filters"] == []
    assert run("set", "-", stdin=json.dumps(policy)) == policy
