"""The blocks that agents are composed of. `recgraph.extend` exports those that are public.

builder            the first and last nodes, which every method has
candidates         the candidate list, prompt sections about the user, and LLM reranking
baseline_users     the made-up users against whom a local model's likelihoods are measured
likelihood_ranking a local model's order by a request and a history
query_search       queries that a model writes, and the search that runs them
structured_output  short typed replies
tool_loop          the bounded planner ⇄ tools loop, and its trace
planners           the ways for a model to drive that loop
tool_calls         how a LangChain tool is offered to a model, and called
toolbox            the tools of `tools/`, bound to a run
reflection         attempt, judge, retry
experience_replay  a graph that replays one interaction, and what it has stored
ranker_graph       a ranker of one's own as a method
"""
