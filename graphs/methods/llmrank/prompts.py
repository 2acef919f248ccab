"""LLMRank's prompts."""

RANK = """Order the items by how likely this user is to want each one next, given what they liked and what they ask."""

EXAMPLE = """For a user who liked {earlier}, the right first item was {last}. This is that user, who has now had it."""
