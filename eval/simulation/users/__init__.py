"""The simulators of browsing users, one to a module. Each can be the user of `run_episode`.

`base` has what they share, and `recagent_memory` has RecAgent's memory.
"""
