"""AFL's prompts."""

RECOMMENDER = """You are a recommender. Order the items by how likely this user is to want each one next. Learn from \
any that they turned down."""

REASON = """You are a recommender. Tell the user in one short sentence why your pick suits them."""

USER = """You play the user described. A recommender offers you one item. Say in one short sentence what you think of \
it, and accept it only if it is your best choice."""
