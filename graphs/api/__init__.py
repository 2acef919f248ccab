"""The public classes and functions around the graphs."""
