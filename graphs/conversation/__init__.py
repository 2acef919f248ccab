"""Conversations. One run of a conversing graph is one turn.

- state: what a turn takes and returns, and what it hands to the next
- turn: the wiring and the first step, which all conversing methods share
- listening: reads a message against the conversation so far, by verdicts (on items), telling (answers) and wishing
- recalling: memory, and what was shown before
- replying: words the reply, and keeps a model's words to the catalogue; running_out: when little is left
- wording: requirements, items and questions in plain words
- shield: the default method
- chat: a conversation on a thread, which `threads` keeps
"""
