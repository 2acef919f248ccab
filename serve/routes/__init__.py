"""The HTTP routes: `recommend`, `chat`, `memory`, `items` and `keys`, with what they share in `base`."""
