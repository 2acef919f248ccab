"""ToolRec's prompts."""

SURROGATE = """You stand in for a user, and gather items for them. Think briefly about which attribute the items so \
far cover badly for this user. Then use a tool on it, or finish. The tools:"""

RERANK = """You stand in for a user. Order the items by how much you would want each one next."""
