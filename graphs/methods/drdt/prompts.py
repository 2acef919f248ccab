"""DRDT's prompts."""

DIVERGE = """From what a user liked, describe their taste under several unlike aspects, such as kind, mood, period \
or maker. Give a few words for each aspect, and no titles."""

RANK = """Order the items by how likely this user is to want each one next. Go by the analysis of their taste, and \
by the example of another user."""

REVISE = """You predicted a user's next item from an analysis of their taste, and now you learn what really came. \
Criticise the analysis in a few words. Then give its aspects again, corrected."""

DEMONSTRATION = "Another user had {earlier}, and next chose {answer}."
