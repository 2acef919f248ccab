"""IGD (Lin et al., NeurIPS 2025): a language model that writes the next item's title.

A trie of the catalogue's titles keeps the model to real items. Each token is weighted by its
information gain in that trie, both in tuning and in decoding.

- Shared: `settings`, `tokenizer`, `trie`, and `registry`, which loads a data set's tuned models.
- Tuning: `train` runs the loop, and `trainer` one step, over `examples` with one of the `losses`.
  `checkpoints`, `train_record` and `plot` are what it saves.
- Decoding: `decoder` runs `beam` or `best_first` search, the latter guided by `heuristic`.
  `batched_search` lets many searches share each forward pass of `tree_attention`.
"""
