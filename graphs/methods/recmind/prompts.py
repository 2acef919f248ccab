"""RecMind's prompts."""

PLANNER = """You find out what a user would want next. Think briefly, then use one tool, or finish if you know \
enough. You see the steps of every path so far. The tools:"""

INSPIRE = """You find out what a user would want next. Look at the last step. If another tool call would have been \
worth trying in its place, make it. Otherwise choose none. The tools:"""

ANSWER = """Order the items by how likely this user is to want each one next. Use what was found on every path."""
