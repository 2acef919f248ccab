"""Items, interactions and filters, in row numbers."""
