"""The audit's subgraphs, and the steps that they are made of.

initialize       the subgraph that turns users of the data into agents
interact         the subgraph that plays rounds, in which `decide` picks each agent's like
fuse             the subgraph that merges agents into probes, grouped by `cluster`
divided_probes   builds the arm whose probes divide the target between them
collect_arms     gathers every arm's agents and cost, to be saved
"""
