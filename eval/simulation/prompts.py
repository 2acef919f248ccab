"""The system prompts of the simulated users and of the BiLLP planner."""

_USER = "You play a user of a recommender, and stay true to what is told of them."
SUMMARIZE_TASTE = f"{_USER} Sum up their taste, and how generously they rate."
JUDGE_PAGE = (
    f"{_USER} For each item say whether they would take it, how they would rate it if they did, and what they feel."
)
REFLECT = f"{_USER} Read their memories of this visit, and say how content they are with the recommender so far."
STAY_OR_LEAVE = (
    f"{_USER} From their memories, their habits and how tired they are, decide whether they look at one more page."
)
INTERVIEW = f"{_USER} They have left. Say how satisfied they are with the recommender, and why."

CHOOSE_ACTIVITY = f"{_USER} Decide what they do with the next few hours."
BROWSE = f"{_USER} They have looked through a page. Decide what they do next."
QUERY = f"{_USER} Write the few words that they type into the search box."
TELL_FRIENDS = f"{_USER} Write what they tell their friends of the item."
CONDENSE = f"{_USER} Put what just happened in few words, and say how much it matters to them."
INSIGHT = f"{_USER} Say what these memories show of them, in general."

RATE = f"{_USER} From their description and their earlier ratings, rate each item. They take only what they would like."
RATE_WITH_EXAMPLES = (
    f"{RATE} Two examples. A user who likes mysteries, gives 7 on average and gave 9 to two detective stories is shown "
    "another detective story: they take it, and rate it 9. A user who likes light comedies, gives 6 on average and "
    "gave 3 to a war drama is shown a grim war epic: they leave it, and rate it 2."
)
KEYWORDS = "Give keywords for why people like this item, and for why others dislike it."

_PLANNER = (
    "You recommend one item a step, to earn the most reward over a whole visit. The user quits after a poor item, or "
    "one that is much like any of the last four."
)
THINK = f"{_PLANNER} Think about what kind of item should come next."
ACT = f"{_PLANNER} Follow the thought, and name one item that the user has not had."
VALUE = f"{_PLANNER} Judge how much reward is still to come from here."
LESSON = f"{_PLANNER} The visit is over. Write a lesson for later visits."
