"""The nodes that two published methods share."""
