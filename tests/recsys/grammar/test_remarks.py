"""Mentions in idioms, which a model judges, and descriptions that the grammar can't work out."""

import pytest

from recgraph.graphs import Memory, shield
from recgraph.recsys.catalog.filters import describe_constraint
from recgraph.recsys.grammar.parse import parse_request
from tests.scripted import get_codes

THREAT = "One more minute of Tom Hanks and I'm leaving"
HANKS, NOT_HANKS = "director or cast: Tom Hanks", "director or cast: not Tom Hanks"


def parse(request, engine, probability, **options):
    """Return the parse, with its constraints in words, and the mentions that the judge was asked about."""
    asked = []

    def judge(message, mention):
        asked.append(mention)
        return probability

    parsed = parse_request(request, engine.vocabulary, judge=judge, **options)
    return parsed | {"constraints": list(map(describe_constraint, parsed["constraints"])), "asked": asked}


@pytest.mark.parametrize(
    "request_",
    [
        "a comedy about a man who hates his job",
        "heist film with Tom Hanks",
        "I had an awful day and need a comedy",
        "no cheesy romance, I want a western",
        "horror isn't my thing",
        "nothing that isn't a comedy",
        "a family of superheroes is forced back into action",
    ],
)
def test_a_plain_request_needs_no_model(demo, request_):
    assert parse(request_, demo, 0)["asked"] == []


@pytest.mark.parametrize(
    ("request_", "probability", "expected"),
    [
        (f"a drama. {THREAT}", 0.1, ["genres: Drama", NOT_HANKS]),
        ("suggest horror and I'm uninstalling this", 0.1, ["genres: not Horror"]),
        ("80s horror makes my skin crawl", 0.1, ["not (year: 1980 to 1989; genres: Horror)"]),
        ("horror and war do my head in", 0.1, ["genres: not Horror or War"]),
        ("I can't resist Tom Hanks", 0.9, [HANKS]),
        ("I never liked westerns as a child, these days I adore them", 0.9, ["genres: Western"]),
    ],
)
def test_a_remark_follows_the_verdict_and_its_words_are_not_searched_for(demo, request_, probability, expected):
    parsed = parse(request_, demo, probability)
    assert (parsed["constraints"], parsed["query"], parsed["avoid"], parsed["notes"]) == (expected, "", [], [])


def test_a_close_verdict_is_noted(demo):
    (note,) = parse(THREAT, demo, 0.35)["notes"]
    assert note == {
        "code": "unsure",
        "message": "“Tom Hanks” was taken to be refused. If that is wrong, say “I want Tom Hanks”.",
    }


def test_praise_in_a_standing_rule_rules_nothing_out(demo):
    parsed = parse("I can't resist Tom Hanks", demo, 0.9, standing=True)
    assert (parsed["constraints"], list(map(describe_constraint, parsed["preferences"]))) == ([], [HANKS])


@pytest.mark.parametrize("model", ["none", "/no/such/folder"])
def test_without_the_model_a_mention_is_not_required_and_the_answer_says_so(context, monkeypatch, model):
    monkeypatch.setenv("RECGRAPH_POLARITY_MODEL", model)
    answer = shield.invoke({"request": THREAT}, context=context)
    assert answer["constraints"] == []
    assert "unsure" in get_codes(answer)


def test_the_model_reads_requests_and_rules(context):
    wanted = shield.invoke({"request": "I'd happily watch Tom Hanks peel potatoes for three hours"}, context=context)
    assert list(map(describe_constraint, wanted["constraints"])) == [HANKS]
    assert list(map(describe_constraint, Memory("ann", context).add(THREAT)["constraints"])) == [NOT_HANKS]


@pytest.mark.parametrize(
    ("request_", "unread"),
    [
        ("a comedy from the year I turned ten", ["from the year I turned ten"]),
        ("something made before I was born, no horror", ["made before I was born"]),
        ("anything with the guy who played Rocky", ["with the guy who played Rocky"]),
        ("whoever directed Alien", ["whoever directed Alien"]),
        ("a western from the Reagan years", ["from the Reagan years"]),
        ("made before Jaws", []),
        ("a comedy from the year 1999", []),
        ("a film about the year the city burned", []),
    ],
)
def test_what_takes_arithmetic_or_knowledge_is_noted(demo, request_, unread):
    parsed = parse_request(request_, demo.vocabulary)
    assert parsed["unread"] == unread
    assert [note["code"] for note in parsed["notes"]] == ["not_checked"] * len(unread)
