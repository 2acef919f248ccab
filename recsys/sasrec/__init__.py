"""SASRec (Kang and McAuley, 2018): causal self-attention over a user's items predicts the next one.

`network` is the model, and `settings` its hyperparameters. `sequential.train.train` fits it, given
a `SasRecSettings`, and `ranker.SasRec` serves it. Importing `settings` or `ranker` loads no torch.
"""
