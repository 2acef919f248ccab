"""NARM (Li et al., 2017): a GRU, with attention over its states, predicts a user's next item.

`sasrec.training.train` fits a model, given `settings.NarmSettings`, and `ranker.Narm` serves it.
"""
