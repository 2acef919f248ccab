"""Text retrieval over a catalogue's passages.

- `indexes`: all text indexes of one catalogue, built or loaded at first use.
- `dense`, `ann`: exact and approximate search of embeddings, with FAISS.
- `embedding_store`: the embeddings on disk.
- `bm25`: keyword retrieval.
- `keyword_features`: finer signals of keyword overlap, for ranking.
- `topk`: top-k selection under a mask.
"""
