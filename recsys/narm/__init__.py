"""NARM (Li et al., 2017): a GRU, with attention over its states, predicts a user's next item.

`network` is the model, and `settings` its hyperparameters. `sequential.train.train` fits it, given
a `NarmSettings`, and `ranker.Narm` serves it. Importing `settings` or `ranker` loads no torch.
"""
