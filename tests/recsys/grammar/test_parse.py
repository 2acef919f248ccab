from collections import Counter

import pytest

from recgraph.recsys.catalog.filters import describe_constraint
from recgraph.recsys.grammar import lexicon
from recgraph.recsys.grammar.parse import parse_request

COMEDY, NO_HORROR = "genres: Comedy", "genres: not Horror"
NINETIES = "year: at least 1990; year: at most 1999"


@pytest.mark.parametrize(
    "request_", ["The cast should include Tom Hanks", "Tom Hanks in the cast", "oops I meant somthing with Tom Hanks"]
)
def test_the_words_around_a_name_are_not_searched_for(request_, demo):
    assert "Tom Hanks" in required(request_, demo) and not parse_request(request_, demo.vocabulary)["query"]


def required(request, engine, **options):
    return "; ".join(
        describe_constraint(c) for c in parse_request(request, engine.vocabulary, **options)["constraints"]
    )


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("a hilarious film", COMEDY),
        ("commedies pls", COMEDY),
        ("a romcom", "genres: Romance and Comedy"),
        ("something for my 6 year old", "genres: Family"),
        ("a western or a musical", "genres: Western or Musical"),
        ("comedy, drama or war", "genres: Comedy, Drama or War"),
        ("a romantic comedy or a thriller", "genres: Romance or Thriller; genres: Comedy or Thriller"),
        ("a thriller that is also sci-fi or horror", "genres: Thriller; genres: Sci-Fi or Horror"),
        ("I enjoy comedy and action", "genres: Comedy or Action"),
        ("both comedy and action", "genres: Comedy; genres: Action"),
        ("a western or anything with Tom Hanks", "genres, director or cast: Western or Tom Hanks"),
        ("no horror, war or westerns", "genres: not Horror, War or Western"),
        ("no horror, comedy please", f"{COMEDY}; {NO_HORROR}"),
        ("horror isn\u2019t my thing", NO_HORROR),
        ("horror? no thanks", NO_HORROR),
        ("keep the horror out of it", NO_HORROR),
        ("a horror-free comedy", f"{COMEDY}; {NO_HORROR}"),
        ("I'd rather have a comedy than a horror film", f"{COMEDY}; {NO_HORROR}"),
        ("if it's horror, forget it", NO_HORROR),
        ("nothing but comedies", COMEDY),
        ("I don't want anything that isn't funny", COMEDY),
        ("a comedy, but not a romantic comedy", f"{COMEDY}; genres: not Romance"),
        ("no comedies with Tom Hanks", "not (genres: Comedy; director or cast: Tom Hanks)"),
        ("a comedy with no romance from the 90s", f"{COMEDY}; {NINETIES}; genres: not Romance"),
        ("a comedy; horror is fine", COMEDY),
        ("I usually watch horror but tonight a comedy", COMEDY),
        ("A western. No wait, a comedy", COMEDY),
        ("I was born in 1975 and want a comedy", COMEDY),
        ("the nineties", NINETIES),
        ("1990-99", NINETIES),
        ("between 1990 and 1999", NINETIES),
        ("late '90s", "year: at least 1996; year: at most 1999"),
        ("after the 80s", "year: above 1989"),
        ("nothing older than 1990", "year: at least 1990"),
        ("1990 or later", "year: at least 1990"),
        ("the 70s or the 90s", "(year: 1970 to 1979) or (year: 1990 to 1999)"),
        ("not from the 80s", "not (year: 1980 to 1989)"),
        ("like Alien but newer", "year: above 1979"),
        ("directed by spielberg", "director: Steven Spielberg"),
        ("tom hnaks or meg ryan", "director or cast: Tom Hanks or Meg Ryan"),
        ("De Niro but not Scorsese", "director or cast: Robert De Niro; director or cast: not Martin Scorsese"),
        ("a Star Wars film", ""),
        ("an Indiana Jones movie", ""),
        ("I loved 1917", ""),
        ("a comedy but no slapstick", f"{COMEDY}; title or description: not slapstick"),
        ("I'm scared of horror films", NO_HORROR),
        ("horror is too scary for me", NO_HORROR),
        ("horror scares me", NO_HORROR),
        ("a war between two kingdoms", ""),
        ("a boy and his dog solve a mystery", ""),
        ("a murder on a cruise ship", ""),
        ("a film set in the 1920s", ""),
        ("like 2001: A Space Odyssey", ""),
        ("a thriller with no sharks", "genres: Thriller; title or description: not sharks"),
    ],
)
def test_requirements_of_films(demo, request_, expected):
    assert required(request_, demo) == expected


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("headphones below 25, anything but Larkwell", "price: below 25; brand: not Larkwell"),
        ("wireless earbuds under $30", "wireless: yes; style: Earbuds; price: below 30"),
        ("$20-$50 in blue or red", "price: at least 20; price: at most 50; colours: Blue or Red"),
        ("no more than 1,000", "price: at most 1000"),
        ("at least 20 hours of battery", "battery_hours: at least 20"),
        ("4 stars and up, from tolliver", "rating: at least 4; brand: Tolliver Audio"),
        ("Quenby and Larkwell", "brand: Quenby or Larkwell"),
        ("like the Larkwell Hush but cheaper", "price: below 149"),
        ("a funny comedy from the 90s", ""),
    ],
)
def test_the_same_grammar_serves_another_catalogue(headphones, request_, expected):
    assert required(request_, headphones) == expected


@pytest.mark.parametrize(
    ("request_", "liked", "disliked"),
    [
        ("something like the matrix", ["the-matrix-1999"], []),
        ("I saw Up yesterday", ["up-2009"], []),
        ("similar to shawshank or the godfahter", ["the-shawshank-redemption-1994", "the-godfather-1972"], []),
        ("Jaws was great. I hated Titanic", ["jaws-1975"], ["titanic-1997"]),
        ("like ET", ["et-the-extra-terrestrial-1982"], []),
        ("cheer me up", [], []),
        ("I like heat waves", [], []),
        ("Toy Story", [], []),
    ],
)
def test_named_items(demo, request_, liked, disliked):
    parsed = parse_request(request_, demo.vocabulary)
    assert (parsed["liked"], parsed["disliked"]) == (liked, disliked)


def test_a_hedge_is_a_preference_and_a_mood_is_not_searched_for(demo):
    parsed = parse_request("a tense courtroom drama for a rainy sunday, preferably with Paul Newman", demo.vocabulary)
    assert [describe_constraint(c) for c in parsed["constraints"]] == ["genres: Drama"]
    assert [describe_constraint(c) for c in parsed["preferences"]] == ["director or cast: Paul Newman"]
    assert [describe_constraint(c) for c in parsed["moods"]] == ["genres: Thriller", "genres: not Comedy"]
    assert parsed["query"] == "courtroom drama"


@pytest.mark.parametrize(
    ("request_", "query"),
    [
        ("I need a clip-on 1080p camera", "clip-on 1080p camera"),
        ("Hey, how's it going? I'm currently looking for a comedy, help me choose", ""),
    ],
)
def test_the_query_keeps_the_users_spelling_and_drops_small_talk(demo, request_, query):
    assert parse_request(request_, demo.vocabulary)["query"] == query


def test_the_year_after_a_title_that_ends_in_a_mark_is_no_requirement(demo):
    parsed = parse_request("something like Airplane! (1980)", demo.vocabulary)
    assert (parsed["liked"], parsed["constraints"]) == (["airplane-1980"], [])


def test_a_constraint_quotes_its_words(demo):
    constraints = parse_request("A comedy from the 90s, no romance", demo.vocabulary)["constraints"]
    assert constraints[-1] == {"field": "genres", "op": "none", "value": ["Romance"], "source": "no romance"}


@pytest.mark.parametrize("words", ["under two hours", "below $5", "Netflix", "Zorblat Quindle"])
def test_what_no_column_can_check_is_reported(demo, words):
    parsed = parse_request(f"a comedy with {words}", demo.vocabulary)
    assert [note["code"] for note in parsed["notes"]] == ["not_checked"]
    assert words in parsed["notes"][0]["message"]
    assert [describe_constraint(c) for c in parsed["constraints"]] == [COMEDY]


def test_an_unknown_title_is_reported_and_its_year_is_no_requirement(demo):
    parsed = parse_request("like Zorblat Returns (1987)", demo.vocabulary)
    assert ([note["code"] for note in parsed["notes"]], parsed["constraints"]) == (["unknown_item"], [])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("never show me horror", NO_HORROR), ("I love comedies", ""), ("only comedies", COMEDY)],
)
def test_a_standing_liking_rules_nothing_out(demo, rule, expected):
    assert required(rule, demo, standing=True) == expected


def test_no_cue_is_in_two_classes():
    keys = Counter(key for entries in lexicon._SECTIONS["cues"].values() for key in lexicon._expand_entries(entries))
    assert [key for key, count in keys.items() if count > 1] == []
