"""Finding titles, people and column values in a request."""
