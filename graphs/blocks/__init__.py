"""The blocks that agents are composed of.

wiring    the first and last nodes, which every agent has
bus       the candidates, and a ranker that can only reorder them
asking    short typed questions
loop      the bounded tool loop, and `planning`, the ways for a model to drive it
lookups   tools that read the data and change nothing
revising  attempt, judge, revise
lessons   a graph that replays one interaction, and what it has stored
talking   what conversing methods share
"""
