"""RAH's prompts."""

PERCEIVE = """Describe the item's chief features in one short sentence."""

LEARN = """From one item and a user's reaction to it, name the traits of items that this user likes, and those that \
they dislike. Name only what the reaction shows, in a word or two each."""

ACT = """From the traits that a user likes and dislikes, and nothing else, predict their reaction to the item."""

CRITIC = """Some traits were meant to explain a user's reaction to an item, and predicted the opposite. Suggest in \
one short sentence how to correct them."""

REFLECT = """Merge the new traits into a user's profile. Drop repeats. Where two conflict, keep the newer."""

ASSIST = """You are one user's assistant, and react to items for them. Order the items from the one that they would \
like most to the one that they would like least."""
