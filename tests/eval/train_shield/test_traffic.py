from uuid import uuid4

import pytest

from recgraph.eval.train_shield.traffic import hide_targets, read_traffic_cases
from recgraph.eval.train_shield.train import train_shield_weights
from recgraph.graphs import Context, Memory, RecgraphError, add_events, popular, shield
from recgraph.graphs.api.request_log import invoke_and_log
from recgraph.graphs.runtime.resources import Resources
from tests.scripted import get_ids
from tests.serve.shops import import_shop


@pytest.fixture
def shop():
    return Context(data=import_shop(), model="none", memory=uuid4().hex)


def visit(shop, inputs, *events):
    """Log a request, and send events, each a user, an item and a kind, with its id."""
    request_id = invoke_and_log(popular, inputs, shop)["request_id"]
    rows = [{"user": user, "item": item, "event": event, "request_id": request_id} for user, item, event in events]
    add_events(shop.data, rows)


def test_a_case_is_a_request_with_what_its_own_user_chose_and_kept(shop):
    visit(shop, {"request": "tea", "user": "ida"}, ("ida", "1", "impression"), ("ida", "2", "click"))
    visit(shop, {"request": "only shown", "user": "joe"}, ("joe", "1", "impression"))
    visit(shop, {"request": "not theirs", "user": "cy"}, ("di", "1", "click"))
    visit(shop, {"request": "regretted", "user": "ed"}, ("ed", "1", "click"), ("ed", "1", "dislike"))
    visit(shop, {"request": "sorted", "user": "flo", "sort": [{"field": "price"}]}, ("flo", "1", "click"))
    visit(shop, {"request": "anonymous"}, ("gil", "3", "purchase"))
    cases, _ = read_traffic_cases(Resources(shop))
    assert [(case.ask["request"], case.user, case.targets) for case in cases] == [
        ("tea", "ida", ["2"]),
        ("anonymous", "gil", ["3"]),
    ]


def test_a_case_is_run_on_data_that_lacks_its_choice(shop):
    add_events(shop.data, [{"user": "ida", "item": "1", "event": "purchase"}])
    visit(shop, {"user": "ida"}, ("ida", "2", "click"))
    add_events(shop.data, [{"user": "ida", "item": "2", "event": "purchase"}])
    resources = Resources(shop)
    with hide_targets(read_traffic_cases(resources)[0], resources) as context:
        assert Resources(context).engine.dataset.interactions.history("ida").rows == [0]


def test_the_shop_learns_from_its_traffic_and_can_still_erase_a_user(shop):
    wishes = {"a present for grandma": "4", "a treat for the office": "3"}
    for number in range(12):
        for wish, item in wishes.items():
            visit(shop, {"request": wish}, (f"{number}-{item}", item, "click"))
    assert train_shield_weights(None, shop)["log"]["cases"] == 24
    assert {wish: get_ids(shield.invoke({"request": wish}, context=shop))[0] for wish in wishes} == wishes
    assert Memory("0-4", shop).export()["logged_requests"]
    Memory("0-4", shop).forget()
    assert not Memory("0-4", shop).export().get("logged_requests")


def test_too_little_traffic_is_refused_with_the_remedy(shop):
    with pytest.raises(RecgraphError, match="--log-requests"):
        train_shield_weights(None, shop)
    visit(shop, {"user": "ida"}, ("ida", "2", "click"))
    with pytest.raises(RecgraphError, match="1 of the 1 logged requests"):
        train_shield_weights(None, shop)
