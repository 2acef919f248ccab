"""A data set with its indexes and rankers, as tools and methods use it through `run.engine`.

- `base`: `Engine`, with search, item similarity and ranking.
- `large`: the engine of a large catalogue, which avoids scoring every item.
- `candidate_list`: the engine of a request whose candidates are the whole catalogue.
- `record_linkage`: matching the rows of a user's file to items.
- `spellcheck`: correcting typos in a request.
"""
