"""The nodes that methods share, and their helpers.

intake         validate the inputs (the first node)
resolve_items  turn the request's titles into ids
memory         load the user's history, feedback, rules and profile (the second node)
profile        parse the request's text
history        the user's items, as the grammar refers to them
language       parse a request or a rule in another language
diets          search for, verify and note a diet
retrieve       retrieve and score candidates without a chat model
request_log    look the request up in shield's log
named_items    the items that a request asks for by title or id
exact_order    put a looked-up item first, and read a sort from the request's words
matches        the items that fit a request
promotions     the boosts, pins and cap that a request leaves room for
page           sort or promote, cut the page, and count what fits
prompts        format a prompt's sections
answer         enforce the constraints and write the reasons (the last node)
"""
