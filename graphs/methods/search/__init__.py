"""The search agent.

graph       the wiring
state       its options, input, working state and output
decompose   rewrite the request, and split it into parts
execute     search for each part, and merge the results
synthesize  draft the comparison, and check its claims
table       the comparison table, and the rules for claims about it
prompts     the prompts
"""

from .graph import graph
from .state import Options

__all__ = ["Options", "graph"]
