"""Rankers, which score every item for a user's history.

- `base`: the `Ranker` protocol.
- `popular`, `itemknn`, `ease`: the rankers that are fitted at first use.
- `custom`, `arguments`: a user's own ranker, and the settings that its constructor takes.
- `registry`: the rankers of one data set, its trained sequence models included.
"""
