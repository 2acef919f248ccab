"""Text retrieval: dense (FAISS), BM25 and keyword features."""
