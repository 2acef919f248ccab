"""SASRec (Kang and McAuley, 2018): causal self-attention over a user's items predicts the next one.

`network` is the model in torch, and `settings` its hyperparameters. `sequential.train.train` fits it, given a
`SasRecSettings`. `ranker.SasRec` serves it through `inference`, in NumPy, and never loads torch.
"""
