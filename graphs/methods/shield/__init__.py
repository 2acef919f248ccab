"""shield, the default method.

graph          the wiring for one request
chat           the wiring for a conversation, and when to ask a question
state          the working state
profile        parse the request
planner        retrieve candidates through tool calls
model_tools    the tools as a capable model calls them
actor          compute the candidates' features, and rank by them
llm_rerank     a small model's vote on the top candidates
judge          a trusted model's review of the top candidates
item_cards     what that model reads of an item
reason_check   whether a reason that it worded is true to the data
exam, trust    whether a model is trusted, and where that is kept
prompts, judge_prompts
"""

from .graph import graph

__all__ = ["graph"]
