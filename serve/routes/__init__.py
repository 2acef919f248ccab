"""The HTTP routes: `recommend`, `chat` and `memory`, with what they share in `base`."""
