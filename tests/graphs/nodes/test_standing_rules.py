"""Standing rules as the catalogue changes: their parse is kept, and a lapse is told."""

import polars as pl
import pytest

from recgraph.graphs import Chat, Memory, RecgraphError, import_data, remove_items, set_policy, upsert_items
from recgraph.graphs.nodes import standing_rules
from recgraph.graphs.runtime.resources import Resources
from recgraph.memory.user import MAX_RULES
from tests.shop import ITEMS, Shop

FRAME = pl.DataFrame(ITEMS).with_columns(wireless=pl.Series(["yes", "no", "no"] * 12))
FRAME = FRAME.with_columns(pl.col("title").str.replace("Wireless", "Studio"))


def reimport(change):
    return lambda shop: import_data(shop.name, change(FRAME), embed=False)


def hide(column):
    return lambda shop: set_policy(shop.name, {"private": [column]})


def list_messages(result, code="not_checked"):
    return [note["message"] for note in result["notes"] if note["code"] == code and "standing rule" in note["message"]]


@pytest.fixture
def shop():
    shop = Shop(FRAME, events=None)
    shop.memory = Memory("ann", shop.context)
    return shop


@pytest.fixture
def parsed_rules(monkeypatch):
    texts = []
    parse = standing_rules.apply_rule_reading
    monkeypatch.setattr(
        standing_rules, "apply_rule_reading", lambda text, *rest: texts.append(text) or parse(text, *rest)
    )
    return texts


@pytest.mark.parametrize(
    ("rule", "change"),
    [
        ("only wireless", reimport(lambda frame: frame.rename({"wireless": "radio"}))),
        ("only wireless", hide("wireless")),
        ("never Acme", reimport(lambda frame: frame.drop("brand"))),
        ("never Acme", hide("brand")),
        ("no Acme or Bolt", reimport(lambda frame: frame.with_columns(pl.col("brand").replace("Bolt", "Volt")))),
        ("only Acme", reimport(lambda frame: frame.filter(pl.col("brand") != "Acme"))),
        ("nothing over $30", hide("price")),
        ("never Steel Kettle Alto", reimport(lambda frame: frame.with_columns(title=pl.lit("Thing ") + pl.col("id")))),
    ],
)
def test_a_lapsed_rule_is_told_of_until_it_holds_again(shop, rule, change):
    assert not list_messages(shop.memory.add(rule))
    change(shop)
    for result in (shop.ask(user="ann"), shop.ask(using="popular", user="ann"), *shop.memory.entries()):
        assert len(list_messages(result)) == 1
    import_data(shop.name, FRAME, embed=False)
    set_policy(shop.name, {})
    assert not list_messages(shop.ask(user="ann"))


def test_a_rule_from_a_chat_lapses_too(shop):
    chat = Chat(shop.context, user="ann")
    chat.say("from now on, never show me Acme")
    hide("brand")(shop)
    assert list_messages(Chat(shop.context, user="ann").say("a kettle"))
    assert "brand" not in str(shop.memory.export())


def test_a_rule_that_follows_its_renamed_column_says_so(shop):
    shop.memory.add("never Acme")
    reimport(lambda frame: frame.rename({"brand": "label"}))(shop)
    answer = shop.ask(user="ann")
    assert answer["constraints"][0]["field"] == "label"
    assert "applied to label" in list_messages(answer, "assumed")[0]


def test_a_strict_rule_without_a_stored_parse_is_told_of_and_a_liking_is_not(shop):
    stored = Resources(shop.context).memory("ann")
    stored.add_rule("only wireless")
    stored.add_rule("I love wool")
    hide("wireless")(shop)
    (message,) = list_messages(shop.ask(user="ann"))
    assert "only wireless" in message


def test_a_parse_survives_live_writes_that_do_not_concern_it(shop, parsed_rules):
    for rule in ("never Acme", "nothing over $30", "never Zorblat"):
        shop.memory.add(rule)
    upsert_items(shop.name, [{"id": "p1", "price": 3, "stock": 0}, {"id": "new", "title": "Oak Table", "brand": "Elm"}])
    remove_items(shop.name, ["p2"])
    parsed_rules.clear()
    shop.ask(user="ann")
    assert parsed_rules == []

    upsert_items(shop.name, [{"id": "z", "title": "Pine Chair", "brand": "Zorblat", "price": 5}])
    assert "z" not in shop.list_ids("a pine chair", user="ann")
    assert parsed_rules == ["never Zorblat"]


def test_a_parse_follows_a_new_title_and_a_compared_price(shop):
    shop.memory.add('never show me "Copper Pan Deluxe"')
    shop.memory.add("only things cheaper than Steel Kettle Alto")
    upsert_items(shop.name, [{"id": "pan", "title": "Copper Pan Deluxe", "price": 1}, {"id": "p12", "price": 33}])
    pan_rule, price_rule = shop.memory.entries()
    assert pan_rule["excludes"] == ["Copper Pan Deluxe"]
    assert price_rule["constraints"][0]["value"] == 33


def test_the_limit_binds_only_new_rules(shop, parsed_rules):
    texts = [f"nothing over ${price}" for price in range(20, 21 + MAX_RULES)]
    rules = [{"id": f"r-{text}", "kind": "rule", "time": "2020", "text": text} for text in texts[1:]]
    Resources(shop.context).memory("ann").add_rule(texts[0])
    Resources(shop.context).memory("ann").copy_entries(rules)
    for _ in range(2):
        assert len(shop.ask(user="ann")["constraints"]) == MAX_RULES + 1
    assert len(parsed_rules) == MAX_RULES + 1
    shop.memory.add(texts[0])
    with pytest.raises(RecgraphError, match="101 standing rules, and the limit is 100"):
        shop.memory.add("never Acme")
