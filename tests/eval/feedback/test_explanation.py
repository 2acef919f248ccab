import pytest

from recgraph.eval.feedback.explanation.claims import ClaimExtractor
from recgraph.eval.feedback.explanation.evidence import ClaimChecker
from recgraph.eval.feedback.metrics import compute_rouge
from recgraph.graphs import Context, register_data
from recgraph.graphs.runtime.resources import Resources
from tests.eval.feedback.reviews import (
    SECRET,
    TOPICS,
    get_shop,
    make_events,
    register_answerer,
    register_chat_model,
    register_shop,
)
from tests.evaluations import evaluate, get_mean, spell_id

FILMS = {
    "item_id": ["1", "2", "3", "4"],
    "title": ["Alien", "Heat", "Dr. No", "Blade Runner"],
    "year": [1979, 1995, 1962, 1982],
    "genres": ["Horror|Sci-Fi", "Crime|Drama", "Action|Spy", "Sci-Fi|Drama"],
    "director": ["Ridley Scott", "Michael Mann", "Terence Young", "Ridley Scott"],
    "description": ["A crew meets a deadly creature, with no weapons.", "A heist.", "An agent.", "Androids flee."],
}
RATINGS = {
    "user_id": ["ann", "ann", "ann", "bob", "cy"],
    "item_id": ["2", "3", "4", "1", "1"],
    "rating": [5, 1, 5, 5, 4],
    "review": ["Tense shootouts", "", "", "A claustrophobic ship", ""],
}


@pytest.fixture(scope="module")
def check():
    """From a reason why ann should see Alien to each claim's verdict."""
    register_data("claims-films", FILMS, RATINGS)
    dataset = Resources(Context(data="claims-films")).engine.dataset
    extractor = ClaimExtractor(dataset.catalog)
    checker = ClaimChecker(dataset)
    return lambda reason: checker.check(extractor.extract(reason, 0), "ann", 0)


@pytest.mark.parametrize(
    ("reason", "true", "false"),
    [
        ("A sci-fi {} film.", "horror", "drama"),
        ("Directed by {}.", "Ridley Scott", "Michael Mann"),
        ("Alien came out in {}.", "1979", "1997"),
        ("A classic of the {}.", "70s", "1980s"),
        ("It isn't a {}.", "drama", "horror"),
        ("A crew meets a deadly {}.", "creature", "vampire"),
        ("The crew has {}.", "no weapons", "weapons"),
        ("Reviewers find it {}.", "claustrophobic", "funny"),
        ("Liked by {} users.", "2", "20"),
        ("It is rated {} out of 5.", "4.5", "4.9"),
        ("Since you liked {}, you'll love this horror.", "Heat", "Dr. No"),
        ("You {} Dr. No (1962), but this is horror.", "didn't like", "loved"),
        ("It suits your taste for {}.", "crime", "horror"),
        ("You praised {} before.", "shootouts", "ships"),
        ("It has the same director as {}.", "Blade Runner", "Heat"),
    ],
)
def test_a_planted_false_claim_costs_one_claim(check, reason, true, false):
    assert set(check(reason.format(true))) == {True}
    assert check(reason.format(false)).count(False) == 1


def test_praise_is_no_claim(check):
    assert check("Alien is a great choice, and you will really love it!") == []


def test_rouge_is_the_f1_of_shared_words_pairs_and_subsequence():
    scores = compute_rouge("The cat sat, the end", "the cat the mat sat")
    assert scores == pytest.approx({"rouge_1": 4 / 5, "rouge_2": 1 / 4, "rouge_l": 3 / 5})


@pytest.fixture(scope="module")
def run():
    def personalize(inputs):
        return f"{TOPICS[int(inputs['candidates'][0]) % 3]} for {spell_id(inputs['user'][1:])}"

    methods = {
        "constant": register_answerer(lambda inputs: "A Horror with so many ghosts and horses."),
        "personal": register_answerer(personalize),
        "silent": register_answerer(lambda inputs: {"items": inputs["candidates"]}),
    }
    return *evaluate(get_shop(), [*methods.values(), "itemknn"], "explanation"), methods


def test_one_reason_for_all_gets_chance_whatever_its_overlap(run):
    summary, folder, methods = run
    for method in (methods["constant"], "generic"):
        assert get_mean(summary, method, "review_match") == pytest.approx(0.5)
        assert get_mean(summary, method, "claim_match") == pytest.approx(0.5, abs=0.03)
    assert get_mean(summary, "generic", "rouge_l") > 0.6
    assert "(chance) | 0.500 | - | - | 0.500" in (folder.path / "table.md").read_text()


def test_a_reason_that_knows_the_user_beats_chance(run):
    summary, _, methods = run
    assert summary["results"][methods["personal"]]["metrics"]["review_match"]["low"] > 0.5


def test_the_reasons_that_code_writes_are_borne_out(run):
    assert get_mean(run[0], "itemknn", "supported") == 1


def test_a_missing_reason_is_counted_and_earns_nothing(run):
    summary, _, methods = run
    assert summary["results"][methods["silent"]]["notes"] == {"no_answer": 12}
    assert get_mean(summary, methods["silent"], "supported") == 0


def test_no_held_out_review_reaches_a_prompt_or_the_training_data(one_epoch):
    model, name = register_chat_model()
    methods = ["recmind", "macrec", "iagent"]
    events = [event for event in make_events() if int(event[0][1:]) % 2 == 0]
    summary, folder = evaluate(register_shop(events), methods, "explanation", name, limit=1)
    assert [summary["results"][method]["notes"].get("no_answer") for method in methods] == [None] * 3
    assert "So many" in "".join(model.prompts)
    assert SECRET not in "".join(model.prompts)
    training = Resources(Context(data=folder.manifest.data)).engine.dataset
    assert not training.interactions.frame["text"].str.contains(SECRET).any()


def test_without_reviews_only_claims_are_scored_with_a_note():
    summary, _ = evaluate(register_shop(make_events(), ("user_id", "item_id")), ["generic"], "explanation", limit=3)
    assert summary["protocol"]["headline"] == ["claim_match", "supported", "claims"]
    assert any("reviews is left out" in caveat for caveat in summary["protocol"]["caveats"])
