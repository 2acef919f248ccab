"""The classes and functions around the graphs.

- chat: `Chat`, a conversation on a stored thread
- memory: `Memory`, a user's access to their own memory
- candidates: `read_candidates`, a platform's list from a file
- train: `AgentTrainer`, which trains the agents that have textual memory
"""
