"""The steps that all conversational methods share. One run of a conversational graph is one turn.

- state: what a turn takes and returns, and what it hands to the next
- turn: the shared wiring, and the "intake" node
- understand: the "listen" node, which applies a message to the conversation so far. It uses
  - update_preferences: changes to the dialogue state
  - feedback: likes, dislikes and other acts on items
  - item_questions: answers to questions about items and about the user
  - controls: chips, facets and sorting, which come beside the message
  - turn_context: the working state that these share
- memory: the "memory" node, which loads the user's memory and rules out what was shown before
- respond: the "answer" node, which writes the reply and checks a model's words against the catalogue
- shortfall: what to say and to offer when too few items are left
- templates: preferences, items and questions in plain words
- shared: building blocks for a method's own nodes
- dual_mode: building blocks for an agent whose nodes also answer a single request
- threads: stores conversations between turns
"""
