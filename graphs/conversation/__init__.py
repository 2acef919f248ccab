"""Conversations. One run of a conversing graph is one turn.

state      what a turn takes and returns, and what it hands to the next
turn       the wiring and the first step, which all conversing methods share
listening  reads a message against the conversation so far
replying   words the reply, and keeps a model's words to the catalogue
wording    requirements, items and questions in plain words
shield     the default method
chat       a thread that is kept under home
"""
