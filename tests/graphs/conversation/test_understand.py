"""What a conversation makes of each kind of message."""

from dataclasses import replace

import pytest

from recgraph.graphs import Memory, RecgraphError, chat, shield
from recgraph.graphs.conversation.respond import is_grounded
from recgraph.recsys.text.titles import to_main_title
from tests.conftest import HEADPHONES, SMALL_MODEL
from tests.scripted import get_codes, get_ids
from tests.sheets import locate_sheet

COMEDY, NO_HORROR = ("genres", "all", "['Comedy']"), ("genres", "none", "['Horror']")


def cells(talk, field):
    assert talk.items
    return [item["attributes"][field] for item in talk.items]


def opinions(context):
    return {entry["item"]: entry["liked"] for entry in Memory("ann", context).entries() if entry["kind"] == "feedback"}


def rules(context):
    return [entry["text"] for entry in Memory("ann", context).entries() if entry["kind"] == "rule"]


def test_requirements_carry_over_until_lifted_and_nothing_is_repeated(talk):
    shown = []
    for message in ("animation, nothing before 1995", "more", "older is fine"):
        talk(message)
        assert len(talk.items) == 3 and all("Animation" in genres for genres in cells(talk, "genres"))
        assert any(field == "year" for field, _, _ in talk.required) == (message != "older is fine")
        assert message == "older is fine" or min(cells(talk, "year")) >= 1995
        shown += get_ids(talk.last)
    years = cells(talk, "year")
    while talk("more").items:
        shown, years = shown + get_ids(talk.last), years + cells(talk, "year")
    assert min(years) < 1995 and len(shown) == len(set(shown)) and "all that fits" in talk.text


def test_if_nothing_fits_it_says_so_and_offers_the_requirement_to_drop(talk):
    talk("a western", "with Bill Murray")
    assert not talk.items and "Nothing fits" in talk.text and "Without “Western”" in talk.text
    assert all("Bill Murray" in cast for cast in cells(talk("yes"), "cast"))


def test_what_was_shown_comes_again_only_if_nothing_else_meets_a_new_wish(talk):
    shown = set(get_ids(talk("with Bill Murray", "show me 50").last))
    assert shown and not talk("more").items
    assert "from before" in talk("a comedy").text and talk.items


def test_the_second_one_but_older_is_like_it_and_older_than_it(talk):
    second = talk("a comedy, no horror").items[1]
    talk("the second one, but older")
    assert talk.wishes["liked"] == [second["id"]] and {COMEDY, NO_HORROR} < talk.required
    assert max(cells(talk, "year")) < second["attributes"]["year"] and not opinions(talk.context)


def test_what_was_seen_stays_out_even_after_starting_over(talk):
    first = talk("a comedy").items[0]
    assert to_main_title(first["title"]) in talk("I've seen that").text
    assert first["id"] not in get_ids(talk("start over", "a comedy").last) and not opinions(talk.context)


def test_why_gives_the_reason_of_the_item_in_focus_and_no_new_list(talk):
    third = talk("a comedy").items[2]
    talk("tell me about the third", "why that one?")
    assert to_main_title(third["title"]) in talk.text and third["reason"] in talk.text and not talk.items


@pytest.mark.parametrize(
    "message", ["actually, horror is fine", "I don't mind horror", "ok, you can include horror", "bring horror back"]
)
def test_a_refusal_can_be_lifted_without_becoming_a_wish(talk, message):
    assert talk("a comedy, no horror", message).required == {COMEDY}


@pytest.mark.parametrize(
    ("message", "genres"),
    [
        ("show me a western", {"Western"}),
        ("how about crime instead?", {"Crime"}),
        ("an animated one", {"Comedy", "Animation"}),
        ("romance too", {"Comedy", "Romance"}),
    ],
)
def test_another_kind_replaces_the_first_unless_it_is_added(talk, message, genres):
    talk("a comedy, no horror", message)
    assert talk.required == {NO_HORROR, *(("genres", "all", f"[{genre!r}]") for genre in genres)}


def test_a_detail_refines_a_topic_and_a_new_request_replaces_it(talk):
    assert talk("a red car", "in blue instead").wishes["topics"] == ["car", "blue"]
    assert talk("I want a film about sharks").wishes["topics"] == ["sharks"]


def test_a_later_wish_wins_over_an_earlier_and_undo_brings_that_back(talk):
    assert "That replaces" in talk("a comedy from the 90s", "from the 70s").text
    assert all(1970 <= year < 1980 for year in cells(talk, "year"))
    assert all(1990 <= year < 2000 for year in cells(talk("undo"), "year"))


@pytest.mark.parametrize("message", ["before 1950 and after 2000", "a western but not a western"])
def test_a_message_that_contradicts_itself_changes_nothing(talk, message):
    assert "can't be both" in talk("a comedy", message).text and talk.required == {COMEDY}


@pytest.mark.parametrize("message", ["", "  ", "?!", "hi", "what's the weather like?", "lol ok", "zxqvw", "thanks!"])
def test_small_talk_is_answered_and_loses_nothing(talk, message):
    before = talk("a comedy").last["conversation"]
    after = talk(message).last["conversation"]
    assert talk.text and not talk.items
    assert [after[part] for part in ("wishes", "listed")] == [before[part] for part in ("wishes", "listed")]


def test_likes_and_dislikes_go_to_memory_and_tonights_wish_does_not(talk, context):
    first, second, _ = get_ids(talk("no horror tonight, just a comedy").last)
    talk("I loved the first one but hated the second")
    assert opinions(context) == {first: True, second: False} and not rules(context)
    later = shield.invoke({"user": "ann", "k": 1000}, context=context)
    assert not later["constraints"] and not {first, second} & set(get_ids(later))


def test_an_opinion_of_no_clear_item_is_not_guessed(talk, context):
    second = talk("a comedy").items[1]
    assert "Which one?" in talk("I've seen that one and loved it").text and not opinions(context)
    talk("2")
    assert opinions(context) == {second["id"]: True}


def test_only_what_is_said_to_last_becomes_a_rule(talk, context):
    talk("I want a comedy, and never show me horror or war")
    assert rules(context) == ["never show me horror or war"]
    talk("I hate musicals")
    assert len(rules(context)) == 1
    talk("remember that")
    assert rules(context)[1:] == ["I hate musicals"]


def test_a_standing_rule_can_be_waived_for_one_chat(talk, talking, context):
    Memory("ann", context).add("never show me horror")
    assert not talk("a horror film").items and "never show me horror" in talk.text
    assert all("Horror" in genres for genres in cells(talk("horror is fine tonight"), "genres"))
    assert not talking(context, "ann")("a horror film").items


def test_questions_about_an_item_are_answered_from_the_catalogue(talk):
    assert "Steven Spielberg" in talk("who directed Jaws?").text
    assert "1975" in talk("when did it come out?").text
    assert talk("is it a comedy?").text.startswith("No.")
    assert "Liked by" in talk("is it any good?").text
    assert "doesn't say" in talk("how long is it?").text
    assert "can't find" in talk("something like Zorblax Nine").text and not talk.items


def test_it_follows_a_shop(talking, context):
    talk = talking(replace(context, data=HEADPHONES), k=2)("wireless ones")
    dearest = max(talk.items, key=lambda item: item["attributes"]["price"])
    talk(f"{dearest['title']} is too expensive")
    assert max(cells(talk, "price")) < dearest["attributes"]["price"]
    cheapest = min(talk.items, key=lambda item: item["attributes"]["price"])
    assert cheapest["title"] in talk("which is cheapest?").text
    talk("price doesn't matter", "from Larkwell", "another brand")
    assert {(field, op) for field, op, _ in talk.required if field != "wireless"} == {("brand", "none")}


def test_it_asks_when_much_is_open_and_not_when_little_is_or_nobody_answers(talk, talking, context):
    assert talk("recommend something").last["question"] and talk.text.endswith("?")
    asked = [bool(talk("more").last["question"]) for _ in range(6)]
    assert not asked[0] and sum(asked) <= 1
    assert not talking(context)("something with Bill Murray").last["question"]


def test_a_models_words_may_name_only_the_list(demo):
    jaws = demo.ids(demo.look_up_item("Jaws")[:1])
    assert is_grounded("You may enjoy Jaws, by Steven Spielberg.", jaws, demo)
    assert not any(is_grounded(text, jaws, demo) for text in ("Try Groundhog Day.", "Try Jaws 7.", "See Moon Sharks."))


def test_a_real_model_takes_part_and_the_requirements_hold(talking, context, demo):
    talk = talking(replace(context, model=SMALL_MODEL))("a comedy from the 90s")
    assert talk.last["usage"]["calls"] and len(demo.rows(get_ids(talk.last))) == 3
    assert all(1990 <= year < 2000 for year in cells(talk, "year"))


def test_a_conversation_outlives_a_column_of_its_catalogue(talk):
    kept = talk("a comedy").last["conversation"]
    kept["wishes"]["constraints"][0]["field"] = "gone"
    assert "changed_catalogue" in get_codes(talk("more").last) and talk.items


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "Upgrade"),
        ({"wishes": 3}, "malformed"),
        ({"user": "bob"}, "not 'ann'"),
        ({"data": "x"}, "about x"),
    ],
)
def test_a_conversation_that_is_not_this_ones_is_refused(talk, context, change, message):
    given = {"messages": [("user", "more")], "user": "ann", "conversation": talk("hi").last["conversation"] | change}
    with pytest.raises(RecgraphError, match=message):
        chat.invoke(given, context=context)


def test_a_bound_on_a_column_whose_unit_holds_a_digit_is_put_in_words(talking, context):
    talk = talking(replace(context, data=locate_sheet("flats")))
    assert "(area at least 70 m2)" in talk("at least 70 m²").text


def test_a_refusal_of_two_things_at_once_lasts_until_one_of_them_is_allowed(talk):
    talk("a comedy", "no comedies with Tom Hanks", "from the 90s")
    assert "not (Comedy and with Tom Hanks)" in talk("what did I ask for?").text
    talk("Tom Hanks is fine")
    assert [op for _, op, _ in talk.required if op == "not"] == []


def test_a_later_period_replaces_a_choice_of_periods(talk):
    assert "1970s or 1990s" in talk("a drama from the 70s or the 90s", "what did I ask for?").text
    assert min(cells(talk("after 2005"), "year")) > 2005


def test_the_alternatives_of_a_format_1_conversation_still_hold(talk, context):
    conversation = talk("something good").last["conversation"]
    old_drama = [
        {"field": "genres", "op": "all", "value": ["Drama"], "source": "drama"},
        {"field": "year", "op": "below", "value": 1960, "source": "before 1960"},
    ]
    western = [{"field": "genres", "op": "all", "value": ["Western"], "source": "western"}]
    conversation |= {
        "format": 1,
        "before": None,
        "wishes": conversation["wishes"] | {"alternatives": [old_drama, western]},
    }
    reply = chat.invoke({"messages": [("user", "more")], "conversation": conversation, "k": 20}, context=context)
    films = [item["attributes"] for item in reply["items"]]
    assert len(films) == 20
    assert all("Western" in film["genres"] or ("Drama" in film["genres"] and film["year"] < 1960) for film in films)


def test_a_wish_that_is_quoted_and_revised_gives_way(talk):
    talk("a comedy", "It has Will Smith in it. I know I said comedy, but now I feel like action.")
    assert COMEDY not in talk.required and ("genres", "all", "['Action']") in talk.required
    talk("no horror", "I know I said no horror, but horror is fine")
    assert NO_HORROR not in talk.required


@pytest.mark.parametrize("message", ["Sorry, I liked my first idea better.", "Thanks, but back to what I said before"])
def test_a_return_to_a_wish_that_is_not_named_is_said_not_to_be_understood(talk, message):
    wishes = talk("a comedy", "a western").wishes
    assert "didn't understand" in talk(message).text and talk.wishes == wishes


@pytest.mark.parametrize("message", ["horror? I don't think so", "I said no horror, and any year is fine"])
def test_a_refusal_is_not_lost_among_other_clauses(talk, message):
    assert talk("a comedy", message).required == {COMEDY, NO_HORROR}
