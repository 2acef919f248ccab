"""Loading and running pretrained models.

- `devices`: choosing a device, and recognising out-of-memory errors.
- `hub`: a model's files, from a folder or the Hugging Face Hub.
- `encoder` and `nli`: the sentence encoder, and the cross-encoder for natural language inference.
- `load_lm` and `upcast`: loading a causal language model, and making it fast on a CPU.
- `causal_lm` and `sparse_logits`: running one with a key-value cache, or for a few logits only.
"""
