"""BiLLP (Shi et al., 2024): a recommender that plans for the whole visit, and learns in words from earlier ones.

planner      recommends during one episode
experience   the memories that last across episodes
"""
