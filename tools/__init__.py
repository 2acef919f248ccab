"""LangChain tools over a catalogue."""
