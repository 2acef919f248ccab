"""Nodes that methods share."""
