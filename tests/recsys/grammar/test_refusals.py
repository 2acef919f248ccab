"""What a negation covers is never required, and nothing else is ruled out."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recgraph.recsys.catalog.filters import describe_constraint
from recgraph.recsys.grammar.parse import parse_request

COMEDY = "genres: Comedy"
NO_HORROR_OR_WAR = "genres: not Horror or War"
NO_NINETIES_COMEDY = "not (genres: Comedy; year: 1990 to 1999)"


def enforced(request, engine, **options):
    return list(map(describe_constraint, parse_request(request, engine.vocabulary, **options)["constraints"]))


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("no comedies from the 90s", [NO_NINETIES_COMEDY]),
        ("comedies from the 90s are out", [NO_NINETIES_COMEDY]),
        ("no comedy if it's from the 90s", [NO_NINETIES_COMEDY]),
        ("if it's a comedy from the 90s, forget it", [NO_NINETIES_COMEDY]),
        ("I love comedies, but no comedies from the 90s", [COMEDY, "not (year: 1990 to 1999)"]),
        ("no comedies or dramas from the 90s", ["not (genres: Comedy or Drama; year: 1990 to 1999)"]),
        ("no horror from the 70s or 90s", ["not (genres: Horror; (year: 1970 to 1979) or (year: 1990 to 1999))"]),
        ("no horror or romantic comedies", ["genres: not Horror", "not (genres: Romance; genres: Comedy)"]),
        ("no horror war westerns", ["genres: not Horror, War or Western"]),
        ("not (horror or war)", [NO_HORROR_OR_WAR]),
        ("not (horror, war), a comedy", [COMEDY, NO_HORROR_OR_WAR]),
        ("not (comedy and horror)", ["not (genres: Comedy; genres: Horror)"]),
        ("comedy or war, but not both", ["genres: Comedy or War", "not (genres: Comedy; genres: War)"]),
        ("please avoid:\n- horror\n- war", [NO_HORROR_OR_WAR]),
        ("Banned:\r\nhorror\r\nwar\r\n\r\na comedy", [COMEDY, NO_HORROR_OR_WAR]),
        ("I want:\n-comedy\nThings I don't like:\n1. horror\n2. war.", [COMEDY, NO_HORROR_OR_WAR]),
        ("avoid:\n\n* horror\n* anything before 1980", ["genres: not Horror", "year: at least 1980"]),
        ("do not include the following:\n• horror\n• war", [NO_HORROR_OR_WAR]),
        ("avoid\nhorror\nwar", [NO_HORROR_OR_WAR]),
        ("Exclude: horror; war", [NO_HORROR_OR_WAR]),
        ("comedy AND NOT (horror OR war)", [COMEDY, NO_HORROR_OR_WAR]),
        ("comedy -(horror or war)", [COMEDY, NO_HORROR_OR_WAR]),
        ("nothing that's both a comedy and a romance", ["not (genres: Comedy; genres: Romance)"]),
        ("no comedy that is also romance", ["not (genres: Comedy; genres: Romance)"]),
        ("stop showing me comedies from the 90s", [NO_NINETIES_COMEDY]),
        ("a comedy, but not if it's from before 1980", [COMEDY, "year: at least 1980"]),
        (
            "(comedy and war) or (horror and sci-fi)",
            ["(genres: Comedy; genres: War) or (genres: Horror; genres: Sci-Fi)"],
        ),
        ("a comedy\n-horror", [COMEDY, "genres: not Horror"]),
        ("what my son can't stand: horror", ["genres: not Horror"]),
        ("no horror, unless it's funny", ["not (genres: Horror; genres: not Comedy)"]),
        ("no horror except Alien", ["not (genres: Horror; title: not Alien)"]),
        ("no comedies without Bill Murray", ["not (genres: Comedy; director or cast: not Bill Murray)"]),
        ("a war film that is not about the cold war", ["genres: War", "title or description: not cold war"]),
        ("anything but horror from 1999", ["year: 1999", "genres: not Horror"]),
        (
            "a thriller without war with Tom Hanks",
            ["genres: Thriller", "director or cast: Tom Hanks", "genres: not War"],
        ),
        ("no horror at bedtime", ["genres: not Horror"]),
        ("no zorblats from the 90s", []),
        ("a comedy but no cheesy comedies", [COMEDY]),
    ],
)
def test_refusals_of_films(demo, request_, expected):
    assert enforced(request_, demo) == expected


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("never show me headphones over $100", ["price: at most 100"]),
        ("never show me earbuds over $20", ["not (style: Earbuds; price: above 20)"]),
        ("no pink or red headphones", ["colours: not Pink or Red"]),
        ("no earbuds that aren't wireless", ["not (style: Earbuds; wireless: not yes)"]),
        ("no earbuds with a microphone", ["not (style: Earbuds; title or description: microphone)"]),
        ("I don't want a headphone that lasts under 10 hours", ["battery_hours: at least 10"]),
        ("no wooden earbuds", []),
        ("I don't want expensive earbuds", []),
        ("not Larkwell under $100", ["price: below 100", "brand: not Larkwell"]),
    ],
)
@pytest.mark.parametrize("standing", [False, True])
def test_refusals_of_goods(headphones, request_, expected, standing):
    assert enforced(request_, headphones, standing=standing) == expected


def test_a_refusal_that_is_widened_says_so(demo):
    parsed = parse_request("no zorblat horror", demo.vocabulary)
    assert [describe_constraint(constraint) for constraint in parsed["constraints"]] == ["genres: not Horror"]
    assert "assumed" in [note["code"] for note in parsed["notes"]]


@pytest.mark.parametrize("rule", ["never show me any Toy Story movies", "no Toy Story"])
def test_a_refused_series_is_left_out_whole(demo, rule):
    allowed = demo.allowed_mask(parse_request(rule, demo.vocabulary, standing=True)["constraints"])
    series = [title for title in demo.catalog.titles if "Toy Story" in title]
    assert len(series) > 1
    assert demo.get_titles(np.flatnonzero(~allowed)) == series


def test_ranges_stay_ranges_however_many_prices_there_are(headphones):
    assert enforced("under $20 or over $100", headphones) == ["(price: below 20) or (price: above 100)"]


GENRES = {"comedies": "Comedy", "westerns": "Western", "thrillers": "Thriller", "war films": "War", "dramas": "Drama"}
MODIFIERS = {
    "{}": lambda film: True,
    "{} from the 90s": lambda film: 1990 <= film["year"] <= 1999,
    "80s {}": lambda film: 1980 <= film["year"] <= 1989,
    "{} made before 1985": lambda film: film["year"] < 1985,
    "{} that came out after 2005": lambda film: film["year"] > 2005,
    "{} with Tom Hanks": lambda film: "Tom Hanks" in film["cast"],
    "{} directed by Steven Spielberg": lambda film: "Steven Spielberg" in film["director"],
    "romantic {}": lambda film: "Romance" in film["genres"],
}
FRAMES = [
    ("no {}", " or "),
    ("no {}", " and no "),
    ("never show me {}", " or "),
    ("I don't want any {}", " or "),
    ("I hate {}", " and "),
    ("please exclude {}", " and "),
    ("not ({})", " or "),
    ("please avoid:\n- {}", "\n- "),
    ("Things I don't like:\n{}", "\n"),
]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(FRAMES),
    st.lists(st.tuples(st.sampled_from(list(GENRES)), st.sampled_from(list(MODIFIERS))), min_size=1, max_size=3),
    st.booleans(),
)
def test_what_a_negation_covers_is_never_required(demo, frame, refused, standing):
    """Whatever is refused is left out, and a film of none of the genres stays, whatever its year and cast."""
    template, separator = frame
    refused.sort(key=lambda phrase: phrase[1] == "{}")  # a bare genre before a modified one shares its modifier
    *others, last = [modifier.format(genre) for genre, modifier in refused]
    comma = ", " if separator in (" or ", " and ") else separator
    request = template.format(separator.join(filter(None, [comma.join(others), last])))
    allowed = demo.allowed_mask(parse_request(request, demo.vocabulary, standing=standing)["constraints"])
    for row, is_allowed in enumerate(allowed):
        film = {"cast": [], "director": []} | demo.item(row).attributes
        is_refused = any(GENRES[genre] in film["genres"] and MODIFIERS[modifier](film) for genre, modifier in refused)
        assert is_allowed != is_refused, (request, demo.item(row).title)


def test_a_word_before_free_is_ruled_out_and_still_searched_for(headphones):
    parsed = parse_request("leather free pads", headphones.vocabulary)
    left_out = headphones.ids(np.flatnonzero(~headphones.allowed_mask(parsed["constraints"])))
    assert (left_out, parsed["query"]) == (["h3", "h7"], "leather free pads")


def test_what_the_user_cannot_do_is_a_need_and_no_refusal(headphones):
    parsed = parse_request("I can't concentrate", headphones.vocabulary)
    assert (parsed["query"], parsed["avoid"]) == ("can't concentrate", [])
