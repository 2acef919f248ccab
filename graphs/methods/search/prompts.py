"""The search agent's prompts."""

REWRITE = """You prepare a search of a catalogue. Where there is a dialogue, restate the request so that it stands \
alone, with every requirement that still holds and no other. Then describe the ideal item, as a catalogue would. The \
request outranks what the user said at other times."""

DECOMPOSE = """Say which separate things the request asks for, each as an exact quote of it. "a tent under 100 and a \
stove, no blue" asks for "a tent under 100" and "a stove". Leave out words that hold for all of them. The aspects of \
one thing, as in "a light and warm tent", are one quote."""

EXECUTE = """You search a catalogue for one thing. Take one action, or finish if the results fit. The actions:"""

SELECT = "Order the search results by how well they fit the request, the best first."

SYNTHESIZE = """Compare the items for the user, by what matters to the request. Each claim is about one field of one \
item: quote its value exactly as the table has it, and write one short sentence that holds that value."""
