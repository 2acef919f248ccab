"""What an audit found, as figures, sentences and a page."""
