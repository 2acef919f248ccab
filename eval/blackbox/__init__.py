"""Recommenders that can only be called."""
