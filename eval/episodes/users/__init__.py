"""The simulated users of the `dialogue` benchmark. None decides whether an episode has succeeded.

`simple` follows rules alone. `ievalm`, `cshi` and `search` extend it with a model, through `llm_base`
and `prompts`. `scripted` has the users that are harder to serve, and need no model.
"""
