"""Run folders, and resuming from them."""
