"""The constants of SASRec's architecture, which training and inference share."""

SHORTCUT_WEIGHT = 0.375
"""The norm of the history's own embeddings in the output, relative to that of the blocks' part."""
RECENCY_DECAY = 0.9
"""In that shortcut, each item's weight relative to the weight of the item after it."""
MAX_DECAY_DISTANCE = 200
"""The decay stops here, short of subnormal floats, which are slow."""
BUCKETS_PER_DOUBLING = 3
"""How many buckets of attention bias there are each time that the distance doubles."""
