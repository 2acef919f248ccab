"""Scoring candidates, fusing the scores into a ranking, and explaining it.

- `fusion`: shield's signals for each candidate, and their weighted sum.
- `text_features`: the signals that come from a request's free text.
- `weights`: the weight of each signal, as shipped or as fitted.
- `request_log`: the signals that are learned from a log of requests and choices.
- `diversity`: the penalty on several items of one series.
- `baselines`, `igd`: the baselines and IGD, as batch ranking methods.
- `attribute_affinity`: what a history and an item share, by attribute.
- `explanations`, `shortfall`: why an item is on a list, and why a list is short.
"""
