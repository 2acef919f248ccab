"""AutoConcierge's prompts."""

PREDICATES = """Turn a user's message into predicates. For each category that it clearly asks for, copy the words that \
ask for it. Often there is none."""
