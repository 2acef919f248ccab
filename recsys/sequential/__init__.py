"""Training and serving shared by the sequence models, SASRec and NARM.

- `settings`: the hyperparameters, and the defaults that depend on the data.
- `network`: the base class of a network, with the item embeddings.
- `batches`, `loss` and `muon`: training batches, the next-item loss and the Muon optimiser.
- `trainer` runs one epoch. `train` runs them all, with `validation` for early stopping.
- `checkpoints`: the file format of a model.
- `ranker`: a trained model, for serving.

Importing `settings` or `ranker` does not load torch.
"""
