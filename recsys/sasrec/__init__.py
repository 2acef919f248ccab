"""SASRec (Kang and McAuley, 2018): causal self-attention over a user's items predicts the next one.

`training.train` fits a model and `ranker.SasRec` serves it. Importing `settings` or `ranker` loads no torch.
Only `network`, `SasRecSettings` and `SasRec` are SASRec's own: the rest serves any `scoring.SequenceNetwork`.
"""
