"""Finding amounts, bounds and sort preferences in a request."""
