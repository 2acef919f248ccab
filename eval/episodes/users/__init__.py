"""The simulated users. None decides whether an episode has succeeded."""
