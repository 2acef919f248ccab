"""Per-user memory on LangGraph's Store."""
