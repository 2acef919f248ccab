"""Calling methods.

`scheduler` runs jobs side by side, within a `budget` and until too many `failures`, and `ray` sends them to a cluster.
`invoke` puts one case to a method, and `batched` many. `trained_baselines` trains what a baseline needs first.
"""
