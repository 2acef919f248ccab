"""The system prompts of the five tasks."""

_USER = "You play a user of a recommender, and stay true to what is told of them."
NAME_ITEM = f"{_USER} Give the title of one item that they would talk about next, and that is not among those listed."
WRITE_REVIEW = f"{_USER} They have had the item. Write their review of it, in their own voice and at their own length."
WRITE_REQUEST = (
    f"{_USER} Write what they would say to another person to ask for a recommendation. Mention the items given, if any."
)
ACCEPT = f"{_USER} They made the request, and someone suggested the item. Decide whether they accept it."
COMPARE = f"{_USER} They made the request, and two people each suggested an item. Decide which they prefer."
