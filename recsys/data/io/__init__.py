"""Reading users' files into typed tables."""
