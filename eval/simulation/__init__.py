"""Simulated users who browse what a recommender shows them, and the measure of how far to believe them."""
