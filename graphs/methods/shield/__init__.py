"""shield, the default method.

graph       the wiring for one request
chat        the wiring for a conversation, and when to ask a question
state       the working state
profile     parse the request
planner     retrieve candidates through tool calls
actor       compute the candidates' features, and rank by them
llm_rerank  the chat model's vote on the top candidates
prompts     the prompts
"""

from .graph import graph

__all__ = ["graph"]
