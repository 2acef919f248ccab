"""Training and serving shared by the sequence models, SASRec and NARM."""
