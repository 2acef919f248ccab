"""The HTTP routes: `recommend`, `chat`, `memory`, `items`, `keys` and `page`, with what they share in `base`."""
