"""A data set with its indexes and rankers, as the tools use it."""
