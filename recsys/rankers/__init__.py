"""Rankers, which score every item for a history."""
