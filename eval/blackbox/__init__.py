"""Recommenders that can only be called, for audits and simulations.

`protocol` says how they are called. `resolve` opens one by its name: a `builtin` method or chat model, or an `external`
function or server. `per_agent` makes a round's calls side by side.
"""
