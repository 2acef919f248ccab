"""Recommender agents as LangGraph graphs."""
