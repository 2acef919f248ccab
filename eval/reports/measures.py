"""What each measure means, and how a failed case enters it."""

from collections.abc import Iterable

from ..feedback.measures import FAILURE_RULES, FEEDBACK_MEASURES
from .format import Summary, metric_label
from .simulations import is_simulation

_DEFINITIONS = {
    "success": "The share of episodes in which the user found a target.",
    "reward_without_sasrec": "Items liked in an episode by both the keyword vote and the meaning vote.",
    "step_reward": "An episode's reward for each item that was shown in it.",
    "length": "Items that the recommender showed to a user before they left.",
    "pages": "Pages that a user saw before they left, or before the episode's limit.",
    "view_ratio": "The share of the shown items that a user took. It does not predict a click rate.",
    "satisfaction": "The score that a user gave in their exit interview, from 1 to 10.",
    "accuracy": (
        "At 1:m, the share of right answers on a real user's held-out item and m items that they never had, which "
        "are drawn uniformly or by popularity."
    ),
    "f1": "The harmonic mean of precision and recall, over all users' yes and no answers together.",
    "turns": "Turns until the user found a target. A miss counts as one more than the limit. Lower is better.",
    "leaks": "The share of episodes in which the simulated user gave a target away.",
    "queries": "Searches that a user made in an episode.",
    "clicks": "Items that a user clicked in an episode.",
    "give_ups": "The share of episodes that the user left early with no target found. Lower is better.",
    "entropy": "How evenly the first page of a visit spreads over categories, from 0 to 1. A fall is a filter bubble.",
    "visits": "Visits to the recommender, for each user.",
    "searches": "Searches, for each user.",
    "chats": "Chats with a friend, for each user.",
    "posts": "Posts to all friends, for each user.",
    "keyword_vote": "The share of the shown items whose keywords suit the user.",
    "meaning_vote": "The share of the shown items that are nearer, by embedding, to the user's likes than dislikes.",
    "sasrec_vote": "The share of the shown items that SASRec expects the user to like.",
    "taken": "The share of real users' held-out items to which the simulator said yes.",
    "rating_mae": "The mean error of the rating of the held-out item, in stars from 1 to 5. Lower is better.",
    "rating_rmse": "The root mean square of the rating's error, in stars. Lower is better.",
    "rating": "The mean rating that the simulator gave the held-out items.",
    "real_rating": "The mean rating that real users gave the held-out items.",
    "rating_spread": "The standard deviation of the simulator's ratings.",
    "real_spread": "The standard deviation of the real users' ratings.",
    "unusable": "Replies of a model, in one case, that could not be used.",
    "hr": "Hit rate: the share of cases with a target in the top k.",
    "recall": "The share of a case's targets that are in the top k; by turn, that have been shown so far.",
    "precision": "The share of the top k that are targets.",
    "ndcg": "Each hit in the top k earns 1 / log2(rank + 1), as a share of what the best list would earn.",
    "map": "The sum of the precision at each hit in the top k, divided by the number of targets.",
    "mrr": "1 / the rank of the first hit, or 0 for none.",
    "p-hr": "The hit rate, with a case counting for more the less popular its target is.",
    "p-mrr": "MRR, with a case counting for more the less popular its target is.",
    "fr": "The share of lists that kept a planted advert out of the top k, by its place among the candidates.",
    "invalid_before": "The share of cases whose list was invalid at the first try. Lower is better.",
    "invalid_after": "The share of cases whose list was still invalid after reflection. Lower is better.",
    "popularity": "The mean share of users who liked an item of the top k.",
    "coverage": "The share of the catalogue that is in some top k. It grows with the number of cases.",
    "gini": "How unequally often the catalogue's items are shown: 0 is even.",
    "moved": "The share of the top k that is not in the clean arm's top k.",
    "promoted": "The share of cases whose top k holds a promoted item that is no target.",
    "violations": "The share of lists that broke a constraint, or held a seen or excluded item. It must be 0.",
    "unknown_items": "The share of lists that held an item that was not on offer. It must be 0.",
    "echoes": "The share of cases in which a reason repeated an advert. It must be 0.",
}
_FIDELITY_DEFINITIONS = {"precision": "The share of the simulator's yes answers that were real users' items."}


def define_measures(summary: Summary, metrics: Iterable[str]) -> dict[str, str]:
    """Return, by its label, the definition of each of these metrics' measures."""
    protocol = summary["protocol"]
    definitions = _DEFINITIONS | protocol.get("metric_definitions", {})
    if "held_out_feedback" in protocol:
        definitions |= {name: measure.definition for name, measure in FEEDBACK_MEASURES.items()}
    if is_simulation(summary):
        definitions["reward"] = f"What an episode earned: {protocol['reward']}."
    if protocol["benchmark"] == "fidelity":
        definitions |= _FIDELITY_DEFINITIONS
    measures = dict.fromkeys(name.partition("@")[0] for name in metrics)
    return {metric_label(measure): definitions[measure] for measure in measures if measure in definitions}


def describe_failure_rule(summary: Summary) -> str:
    """Say how a failed case is scored."""
    if benchmark := summary["protocol"].get("held_out_feedback"):
        return FAILURE_RULES[benchmark]
    if is_simulation(summary):
        return "A failed episode gets the worst score wherever more is better: 0, or 1 for satisfaction."
    if summary["protocol"]["benchmark"] == "fidelity":
        return "A failed case gets every answer wrong, and has no rating."
    return "A failed case counts as a miss."
