"""Answering a file of requests into a file of answers."""
