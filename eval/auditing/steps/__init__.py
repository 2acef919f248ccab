"""The audit's subgraphs."""
