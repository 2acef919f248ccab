"""Hybrid-MACRS's prompts."""

QUERIES = """You speak for a user to a search engine. Name their preferences, and then write up to three queries for \
what they want now, the most promising first. Where you know of items that would fit, a query may be their titles."""

CHOICE = """Under "ask_about", choose "nothing" unless they have said too little to search by. If you choose an \
attribute, they are asked about it and get no list."""

REASONS = """A search engine has found these items for the user. For each, tell the user in one short sentence how it \
meets their preferences, or where it falls short."""
