"""The simulators. Each is a user of the episode runner."""
