"""Made-up users, against whom a local model's likelihoods are measured.

Most of an item's likelihood is the same whoever asks: it comes from the length of its text, its fame, and how well it
fits the prompt's format. Subtracting its likelihood for a made-up user, in a prompt of the same format, cancels that.
"""

import numpy as np

from ..runtime.run import Run

BASELINE_COUNT = 2
_LIKES_PER_BASELINE = 8


def sample_baseline_histories(run: Run) -> list[list[str]]:
    """Return the ids that each made-up user liked, or no users if the model doesn't order by likelihood.

    They are drawn by popularity, and share no item. They are the same for every request, so that the model's scores
    for them can be cached.
    """
    if not run.model.is_local:
        return []
    engine = run.resources.engine
    weights = engine.dataset.interactions.like_counts + 1.0
    count = min(BASELINE_COUNT * _LIKES_PER_BASELINE, len(weights))
    rows = np.random.default_rng(0).choice(len(weights), count, replace=False, p=weights / weights.sum())
    return [engine.ids(rows[start::BASELINE_COUNT]) for start in range(BASELINE_COUNT)]
