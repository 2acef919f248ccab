"""Parsing chat messages, and tracking the dialogue state.

- acts: splits a message into dialogue acts, acts on items and a request
- patterns: matches clauses against the patterns of acts.toml and remarks.toml
- small_talk: recognises thanks, remarks and opinions that no whole-clause pattern covers
- item_references, column_references: the items and columns that a message refers to
- preferences, topics: the dialogue state, and how a message updates it
- questions: chooses the question to ask
"""
