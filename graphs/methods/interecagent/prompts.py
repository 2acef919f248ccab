"""InteRecAgent's prompts."""

PLANNER = """Plan the tool calls that find items for a user. The candidates start as everything, and each tool works \
on what the one before it left. Narrow first, and rank last. The tools:"""

CRITIC = """You check a recommender's work. Given the request, its tool calls and its answer, say in a few words \
what is amiss, if anything. Reject only a plan that missed or misread what the user wants."""

DEFAULT_REQUEST = "Recommend something for me."

EXAMPLE_PLANS = {
    DEFAULT_REQUEST: "rank",
    "What should I try next?": "similar(their latest like), rank",
    "More like Blue Harbour, please": "similar(Blue Harbour), rank",
    "Something like Blue Harbour, but from after 2010": "filter(after 2010), similar(Blue Harbour), rank",
    "Anything under 25 dollars": "filter(under 25 dollars), rank",
    "A comedy, and no romance": "filter(comedy), filter(no romance), rank",
    "Something gentle for a rainy afternoon": "search(gentle, cosy, calm), rank",
    "Waterproof boots for the mountains, under 100": "filter(under 100), search(waterproof hiking boots)",
    "What is Blue Harbour about, and what else is like it?": "look_up(Blue Harbour), similar(Blue Harbour)",
}
"""Requests and their plans. The planner is shown those that are nearest to the request at hand."""
