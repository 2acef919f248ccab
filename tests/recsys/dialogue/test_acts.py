"""How a message is taken apart. The last list is Jaws, Alien and Groundhog Day."""

import numpy as np
import pytest

from recgraph.recsys.dialogue.acts import parse_message
from recgraph.recsys.dialogue.questions import choose_question

TITLES = ("Jaws", "Alien", "Groundhog Day")


@pytest.fixture(scope="module")
def parse(demo):
    listed = [demo.ids(demo.look_up_item(title))[0] for title in TITLES]
    return lambda message: (parse_message(message, listed, demo.vocabulary), listed)


ACTS = {
    "more": "more | what else you got? | any other suggestions? | Show me some more please | next | only 2"
    " | another one",
    "rejection": "none of those | not quite what I'm looking for | they all look boring",
    "thanks": "Thank you for the great suggestions! | thanks a lot for your help | perfect",
    "bye": "Have a good night! | ok that will be all for now | good bye and thanks",
    "indifferent": "I don't mind | no preference | not sure",
    "restart": "let's start over | forget everything",
    "pick": "which one would you recommend? | you choose",
    "chat": "who won the world cup? | tell me a joke",
    "remark": "haha | I've heard good things about it | he was my favourite | I'm a bit sad today",
}
VERDICTS = {
    ("seen", 1): "I've seen the second one | already watched Alien | seen 2 | I saw #2 last week",
    ("seen",): "I've seen that | yes I have seen that one | I've seen them all",
    ("unseen",): "I haven't seen that one | never heard of it | I don't think I have seen that",
    (
        "liked",
        0,
    ): "I loved Jaws | the first was great | Jaws is one of my all time favourites | I've seen Jaws and loved it",
    ("liked", 0, 1): "I liked the first two | Jaws and Alien were excellent",
    ("disliked", 2): "I hated the last one | I wasn't a big fan of Groundhog Day | didn't really enjoy the third",
    ("refused", 0): "not the first one | Jaws looks boring",
    ("why", 1): "why the second one? | why did you suggest Alien? | why 2",
    ("details",): "what's it about? | who is in that one? | Is it scary?",
    ("details", 0): "what was the first one you showed?",
    ("compared", 0, 1): "what's the difference between 1 and 2? | compare the first two",
    ("similar", 2): "more like the third | anything similar to Groundhog Day?",
    ("chosen", 0): "I'll take the first | I will have to check out Jaws | Jaws sounds great",
}


@pytest.mark.parametrize(
    ("act", "message"), [(act, message) for act, messages in ACTS.items() for message in messages.split(" | ")]
)
def test_an_act_leaves_no_wish(parse, act, message):
    parsed, _ = parse(message)
    assert act in parsed.acts and not parsed.request_text and not parsed.item_acts


@pytest.mark.parametrize(
    ("verdict", "message"), [(v, message) for v, messages in VERDICTS.items() for message in messages.split(" | ")]
)
def test_a_verdict_finds_its_items_and_leaves_no_wish(parse, verdict, message):
    (parsed, listed), (kind, *places) = parse(message), verdict
    assert (parsed.item_acts[-1].kind, parsed.item_acts[-1].mention.items) == (kind, [listed[at] for at in places])
    assert not parsed.request_text


def test_two_opinions_in_one_sentence_each_keep_their_item(parse):
    parsed, (first, second, _) = parse("I loved the first and the second was dull")
    assert [(act.kind, act.mention.items) for act in parsed.item_acts] == [("liked", [first]), ("disliked", [second])]


@pytest.mark.parametrize(
    "message",
    ["I'd like Jaws", "I think I would love Jaws", "my son loved Jaws", "was Jaws good?", "I never liked Jaws much"],
)
def test_only_ones_own_past_liking_is_a_like(parse, message):
    assert "liked" not in [act.kind for act in parse(message)[0].item_acts]


@pytest.mark.parametrize(
    "message",
    [
        "it's about love and time",
        "the first world war",
        "my daughter loves horses",
        "I'm going camping",
        "a watch",
        "a comedy, scratch that, a western",
        "one where they say goodbye at a station",
        "I'll watch a western",
    ],
)
def test_a_wish_is_left_whole(parse, message):
    parsed, _ = parse(message)
    assert parsed.request_text == message and not parsed.item_acts


@pytest.mark.parametrize(
    ("message", "wish"),
    [
        ("too old", "newer"),
        ("those are way too scary", "not too scary"),
        ("Thanks! Any westerns from the 60s?", "Any westerns from the 60s?"),
    ],
)
def test_a_complaint_or_a_courtesy_leaves_its_wish(parse, message, wish):
    assert parse(message)[0].request_text == wish


@pytest.mark.parametrize(
    ("message", "rule"),
    [
        ("from now on, no horror", "no horror"),
        ("never show me horror, war or crime. I want a comedy", "never show me horror, war or crime"),
        ("a comedy, no horror from now on", "no horror"),
        ("remember that I love westerns", "I love westerns"),
        ("never show me horror tonight", ""),
        ("no horror", ""),
    ],
)
def test_a_rule_is_only_the_part_that_is_said_to_last(parse, message, rule):
    assert parse(message)[0].rule_text == rule


def test_the_best_yes_or_no_question_halves_the_score_that_is_left(demo):
    """Of four films with 0.4, 0.3, 0.2 and 0.1, two sides of 0.5 remove 2 x 0.5 x 0.5 of it."""
    rows = [demo.look_up_item(title)[0] for title in ("Jaws", "Groundhog Day", "Toy Story", "Alien")]
    scores = np.bincount(rows, [0.4, 0.3, 0.2, 0.1], len(demo))
    choice = choose_question(demo, scores, settled=["genres", "cast", "director"], open_ended=False)
    assert choice.question["values"][0] in ("1970s", "1990s") and choice.certainty_gain == pytest.approx(0.5)
    assert choose_question(demo, scores * (np.arange(len(demo)) == rows[0])) is None


@pytest.mark.parametrize("message", ["anything but drama", "show me everything but horror", "nothing but westerns"])
def test_a_but_that_means_except_stays_in_the_request(parse, message):
    parsed, _ = parse(message)
    assert (parsed.request_text, parsed.acts & {"more"}) == (message, set())
