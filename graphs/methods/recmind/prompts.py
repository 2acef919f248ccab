"""RecMind's prompts. Those of the planner follow a goal."""

RANKING_GOAL = """You find out what a user would want next."""

ITEM_GOAL = """You find out what a user makes of an item."""

PLANNER = """Think briefly, then use one tool, or finish if you know enough. You see the steps of every path so far. \
The tools:"""

INSPIRE = """Look at the last step. If another tool call would have been worth trying in its place, make it. Otherwise \
choose none. The tools:"""

ANSWER = """Order the items by how likely this user is to want each one next. Use what was found on every path."""
