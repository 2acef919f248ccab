"""Simulated users who browse what a recommender shows them, and a benchmark of how realistic they are.

users/             the simulators: Agent4Rec, RecAgent, SUBER, LUSIM and BiLLP's environment
user_backends      answers a user's questions by rule, with a hosted model or with a local one
prompts            the system prompts of the users and of the planner
personas           each user's history, ratings and traits, from the training data
preference_model   the statistical model behind the rules
world              what all the users of a run share
community          RecAgent's social network
billp/             the BiLLP planner, a recommender that learns from rewards
sessions           plays one case and builds its result row
fidelity/          compares the simulators' verdicts with held-out interactions

The other modules configure and run a simulation, or offer a simulator as a Gymnasium environment.
"""
