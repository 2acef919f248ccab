"""The LangChain tools that agents call. Each is made from a `ToolContext`, and none knows a graph.

    catalog        look_up, filter, details, fans
    retrieval      search (FAISS and BM25), similar
    ranking        rank (SASRec, or item-kNN), retrieve (by an attribute)
    generation     generate (IGD)
    user           history, tastes, reply
    candidate_bus  look_up, filter, search, similar and rank on a shrinking list of candidates (InteRecAgent)
    browser        open, search, similar, back (the search agent)
    toolkit        the six catalogue tools as a set
    agent_tool     the class of the tools that other people's agents get, which turns mistakes into messages

There are two calling conventions. A catalogue tool (`base.CatalogTool`) takes typed arguments and returns hits. A
planner tool (`base.make_planner_tool`) takes one short input and returns a line of text, which suits a small model; one
that searches or ranks does so through the catalogue tool's own function.

A tool that calls a model, such as ToolRec's `rerank` or a member of MACRec's team, stays with its method.
"""
