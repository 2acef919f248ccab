"""The `explanation` benchmark.

`benchmark` makes and grades the cases, `claims` splits a reason into claims, and `evidence` checks them.
"""
