"""Chat models, hosted and local, behind one interface.

- `model`: `Model`, the four calls that graphs make.
- `registry`: from a model's name to its backend.
- `backend`: the protocol of a backend, with its call and reply types.
- `chat`, `hosted`, `local`: the backends for any LangChain model, for hosted APIs and for
  transformers.
- `ordering`: listwise ranking prompts, the repair of their replies, and Borda merging.
- `parsing`, `schemas`: JSON in replies, and JSON schemas in requests.
- `cache`: stored replies.
- `usage`: sums of calls, tokens and cost, and how much of them is unknown.
- `failures`: retries, the deadline and providers' errors.
"""
