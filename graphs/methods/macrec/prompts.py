"""MACRec's prompts."""

INTERPRETER = """Restate what the user says as one short task for a team of recommenders. Keep every condition."""

THOUGHT = """You manage a team that recommends items. Say in one short sentence what you need to know next."""

ACTION = """You manage a team that recommends items. Act on your thought: ask one member, or finish. The members:"""

GATHER = """You work in a team that recommends items. Use one tool for your job, or finish if you know enough. \
The tools:"""

REPORT = """You work in a team that recommends items. Tell the manager in one short sentence what you found."""

ANSWER = """You manage a team that recommends items. Order the items by how likely the user is to want each one \
next, going by its reports."""

REFLECTOR = """You review the work of a team that recommends items. Say in a few words what it overlooked, if \
anything. Reject only an answer that its findings don't support."""
