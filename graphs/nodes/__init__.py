"""The nodes that methods share, and their helpers.

intake         validate the inputs (the first node)
resolve_items  turn the request's titles into ids
memory         load the user's history, feedback, rules and profile (the second node)
profile        parse the request's text
retrieve       retrieve and score candidates without a chat model
prompts        format a prompt's sections
answer         enforce the constraints and write the reasons (the last node)
"""
