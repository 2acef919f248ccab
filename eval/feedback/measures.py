"""The measures of `rating`, `explanation` and `user-tasks`, as the reports name, define and group them."""

from collections.abc import Mapping
from typing import NamedTuple


class Measure(NamedTuple):
    label: str
    definition: str
    direction: int = 0
    """1 if more is better, -1 if less is, and 0 if it is to be read beside another."""


_MATCH = "A tie counts half, and chance is 0.5."
_OWN_MEASURES = {
    "rmse": Measure("RMSE", "The root mean square of the rating's error, over all cases. Lower is better.", -1),
    "mae": Measure("MAE", "The mean absolute error of the rating. Lower is better.", -1),
    "concordance": Measure(
        "Concordance", f"The share of pairs of cases with unequal ratings that are predicted in that order. {_MATCH}", 1
    ),
    "prediction": Measure("Mean prediction", "The mean of the predicted ratings."),
    "held_out_rating": Measure("Mean rating", "The mean of the held-out ratings."),
    "item_match": Measure(
        "Item match",
        f"ItemsTalk: the share of others' held-out items that are less like the named one than the user's. {_MATCH}",
        1,
    ),
    "like_accuracy": Measure(
        "Like accuracy", "BinPref: the mean of the accuracies on real likes and on the rest. Chance is 0.5.", 1
    ),
    "review_match": Measure(
        "Review match",
        f"The share of other users' held-out reviews that are less like the text than this user's, by TF-IDF. {_MATCH}",
        1,
    ),
    "user_match": Measure("User match", "Review match among the reviews of the same item alone.", 1),
    "request_match": Measure(
        "Request match",
        f"RecRequest: the share of other requests that are less like the written one than this person's. {_MATCH}",
        1,
    ),
    "accept_accuracy": Measure(
        "Accept accuracy", "Feedback: how often a request's own target is accepted, and another's is rejected.", 1
    ),
    "choice_accuracy": Measure("Choice accuracy", "Feedback: how often a request's own target is preferred.", 1),
    "rouge_1": Measure("ROUGE-1", "The F1 of the words that the reason shares with the user's review.", 1),
    "rouge_2": Measure("ROUGE-2", "The F1 of the pairs of words that the reason shares with the user's review.", 1),
    "rouge_l": Measure("ROUGE-L", "The F1 of the longest common subsequence of the reason and the user's review.", 1),
    "rouge_l_elsewhere": Measure("ROUGE-L elsewhere", "ROUGE-L of the same reason with other users' reviews."),
    "supported": Measure(
        "Supported", "The share of a reason's claims that the training data bears out, if it makes any.", 1
    ),
    "supported_elsewhere": Measure("Supported elsewhere", "The same for other cases' users and items."),
    "claim_match": Measure(
        "Claim match",
        f"The share of other cases for which fewer of the reason's claims hold than for its own. {_MATCH}",
        1,
    ),
    "claims": Measure("Claims", "The titles, values, numbers and phrases of a reason that data could bear out."),
    "accept_rate": Measure("Accept rate", "The share of suggestions that were accepted. Half were the real one."),
}
_BESIDE_REAL_PEOPLE = {
    "item_entropy": Measure("Item entropy", "The entropy, in bits, of the items that were named."),
    "item_popularity": Measure("Item popularity", "The share of the catalogue with fewer users than the named item."),
    "like_rate": Measure("Like rate", "The share of the items that were liked."),
    "conformity": Measure(
        "Conformity", "How often, of a liked item and another, the liked has the higher mean rating."
    ),
    "review_entropy": Measure("Review entropy", "The entropy, in bits, of the terms of all the reviews."),
    "sentiment": Measure(
        "Sentiment", "The chance that a review came with a like, by a classifier of training reviews."
    ),
    "request_entropy": Measure("Request entropy", "The entropy, in bits, of the terms of all the requests."),
    "request_diversity": Measure("Request diversity", "1 less the mean cosine of two requests' counts of terms."),
}
_OF_REAL_PEOPLE = {
    f"real_{name}": Measure(f"Real {measure.label.lower()}", f"{measure.label} of the real people's answers.")
    for name, measure in _BESIDE_REAL_PEOPLE.items()
}
FEEDBACK_MEASURES = _OWN_MEASURES | _BESIDE_REAL_PEOPLE | _OF_REAL_PEOPLE
"""In the order of the reports."""

DETAIL_TABLES = {
    "Overlap with the user's review": ["rouge_1", "rouge_2", "rouge_l_elsewhere", "user_match"],
    "The reasons' claims": ["claims", "supported_elsewhere"],
    "ItemsTalk, beside the real people": [
        "item_entropy",
        "real_item_entropy",
        "item_popularity",
        "real_item_popularity",
    ],
    "BinPref, beside the real people": ["like_rate", "real_like_rate", "conformity", "real_conformity"],
    "OpenPref, beside the real people": ["review_entropy", "real_review_entropy", "sentiment", "real_sentiment"],
    "RecRequest, beside the real people": [
        "request_entropy",
        "real_request_entropy",
        "request_diversity",
        "real_request_diversity",
    ],
}
"""By caption, the metrics of each table that follows the headline's, if the run has them."""
FAILURE_RULES = {
    "rating": "A failed case or an unusable answer is scored as the global mean.",
    "explanation": "A failed case or a missing reason is scored as an empty reason, none of which is borne out.",
    "user-tasks": "A failed case or an unusable answer gets chance.",
}
NOTE_DESCRIPTIONS = {
    "no_answer": "there was no answer that could be used",
    "off_scale": "the rating was off the scale, and was scored as its nearer end",
    "unknown_title": "the named item is not in the catalogue",
    "task_left_out": "the question is of a task that it leaves out",
}


def measure_gain(metrics: Mapping[str, float]) -> float:
    """Return one case's first metric that has a direction, signed so that more is better. With none, it is 0."""
    for name, measure in FEEDBACK_MEASURES.items():
        if measure.direction and name in metrics:
            return measure.direction * metrics[name]
    return 0.0
