"""Parsing chat messages, and tracking the dialogue state."""
